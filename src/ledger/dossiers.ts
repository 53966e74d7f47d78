// A dossier is all that is stored of one trace, or of a few traces that report the same call. It is what is assembled.
import { type AssembledRun, assemble, type Bill } from '../actions/assemble.js';
import { readReports } from '../actions/digest/read.js';
import { append } from '../actions/multimap.js';
import type { Pricer } from '../actions/price.js';
import type { Report } from '../actions/report.js';
import type { Place } from './content.js';
import { unpackNumbers } from './numbers.js';
import { ALL_ENTRIES, type Entry, type Sql } from './sql.js';

export interface Piece {
  /** That of its first report. */
  readonly seq: number;
  readonly receivedAt: number;
  readonly digest: Buffer;
  readonly reports: readonly Report[];
  /** The prices that its commit set, as triples of a report's `seq`, the usage that was priced, and USD or NaN. */
  readonly bills: readonly number[];
  readonly parcel: Place | undefined;
}

export interface Dossier {
  /** Oldest first. */
  readonly pieces: readonly Piece[];
  readonly runs: readonly AssembledRun[];
}

export interface PieceRow {
  readonly seq: number;
  readonly trace: number;
  readonly received_at: number;
  readonly digest: Buffer;
  readonly bills: Buffer | null;
  readonly shelf: number | null;
  readonly shelf_at: number | null;
  readonly shelf_size: number | null;
}

/** Smaller dossiers are read again more quickly than they are worth keeping. */
export const MIN_CACHED_REPORTS = 200;
const MAX_CACHED_REPORTS = 60_000;

export function toPiece(row: PieceRow): Piece {
  const reports = readReports(row.digest, 0, row.digest.length, row.trace);
  for (const [index, report] of reports.entries()) report.seq = row.seq + index;
  return {
    seq: row.seq,
    receivedAt: row.received_at,
    digest: row.digest,
    reports,
    bills: row.bills ? unpackNumbers(row.bills) : [],
    parcel: row.shelf === null ? undefined : { shelf: row.shelf, at: row.shelf_at ?? 0, size: row.shelf_size ?? 0 },
  };
}

export function reportsOf(pieces: readonly Piece[]): readonly Report[] {
  if (pieces.length === 1) return (pieces[0] as Piece).reports;
  const reports: Report[] = [];
  for (const piece of pieces) for (const report of piece.reports) reports.push(report);
  return reports;
}

/** A call keeps the price that it was given, whatever the price list says later. New prices go to `newBills`. */
export function assemblePieces(pieces: readonly Piece[], price: Pricer, newBills: number[] = []): AssembledRun[] {
  let billed: Map<number, { usage: number; usd: number }> | undefined;
  for (const { bills } of pieces) {
    for (let at = 0; at < bills.length; at += 3) {
      billed = (billed ?? new Map()).set(bills[at], { usage: bills[at + 1], usd: bills[at + 2] });
    }
  }
  const bill: Bill = (call, requestedModel, { report, group }) => {
    // A further report of the call can add to its usage or name its model.
    const usage = ((call.input_tokens ?? 0) + (call.output_tokens ?? 0)) * 16 + (group?.length ?? 1);
    const then = billed?.get(report.seq);
    if (then?.usage === usage) return Number.isNaN(then.usd) ? undefined : then.usd;
    const usd = price(call) ?? (requestedModel === call.model ? undefined : price({ ...call, model: requestedModel }));
    newBills.push(report.seq, usage, usd ?? Number.NaN);
    return usd;
  };
  return assemble(reportsOf(pieces), bill);
}

const sizeOf = ({ pieces }: Dossier): number => pieces.reduce((size, piece) => size + piece.reports.length, 0);

/** Of those that are still there. */
async function tracesOfPieces(sql: Sql, entries: readonly Entry[]): Promise<Map<number, number>> {
  const seqs = entries.map(({ seq }) => seq);
  const text = 'SELECT seq, trace FROM pieces WHERE seq IN (?)';
  const rows = seqs.length > 0 ? await sql.all<{ seq: number; trace: number }>(text, [seqs]) : [];
  return new Map(rows.map(({ seq, trace }) => [seq, trace]));
}

/** For each of the hashes that is stored, the numbers of its dossier's pieces. Traces of one dossier share the list. */
async function findPieces(sql: Sql, hashes: readonly number[]): Promise<Map<number, number[]>> {
  const own = new Map<number, number[]>();
  const linked = new Map<number, number[]>();
  const asked = new Set(hashes);
  for (let wanted = [...asked]; wanted.length > 0; ) {
    const entries = await sql.lookUp('traces', wanted, ALL_ENTRIES);
    const traces = await tracesOfPieces(sql, entries);
    const further: number[] = [];
    for (const { hash, seq } of entries) {
      const trace = traces.get(seq);
      if (trace === undefined) continue;
      if (hash === trace) append(own, hash, seq);
      else {
        append(linked, hash, trace);
        append(linked, trace, hash);
        if (!asked.has(trace)) further.push(trace);
        asked.add(trace);
      }
    }
    wanted = further;
  }
  const found = new Map<number, number[]>();
  for (const hash of own.keys()) {
    if (found.has(hash)) continue;
    const family = [...familyOf(hash, linked)];
    const seqs = family.flatMap((member) => own.get(member) ?? []).sort((left, right) => left - right);
    for (const member of family) found.set(member, seqs);
  }
  return found;
}

/** All that can be reached from `first`. */
export function familyOf(first: number, linked: ReadonlyMap<number, readonly number[]>): Set<number> {
  const family = new Set([first]);
  for (const member of family) for (const next of linked.get(member) ?? []) family.add(next);
  return family;
}

/** Reads dossiers, and keeps the large ones that were used last, since a long run comes back with every commit. */
export class Dossiers {
  /** By the first piece's number. Pieces never change, so an entry holds while the database lists the same ones. */
  private readonly cache = new Map<number, Dossier>();
  private cachedReports = 0;

  constructor(private readonly price: Pricer) {}

  /** By the hash of each trace that is stored, and of the traces that it is linked with. */
  async load(sql: Sql, hashes: readonly number[]): Promise<Map<number, Dossier>> {
    const found = await findPieces(sql, hashes);
    const dossiers = new Map<readonly number[], Dossier>();
    const pieces = new Map<number, Piece>();
    const lists = new Set(found.values());
    for (const seqs of lists) {
      const cached = this.cache.get(seqs[0] as number);
      if (cached?.pieces.length === seqs.length && cached.pieces.at(-1)?.seq === seqs.at(-1))
        dossiers.set(seqs, cached);
      else for (const piece of cached?.pieces ?? []) pieces.set(piece.seq, piece);
    }
    const missing = [...lists].flatMap((seqs) => (dossiers.has(seqs) ? [] : seqs.filter((seq) => !pieces.has(seq))));
    if (missing.length > 0) {
      for (const row of await sql.all<PieceRow>('SELECT * FROM pieces WHERE seq IN (?)', [missing])) {
        pieces.set(row.seq, toPiece(row));
      }
    }
    for (const seqs of lists) {
      if (dossiers.has(seqs)) continue;
      const held = seqs.flatMap((seq) => pieces.get(seq) ?? []);
      const dossier = { pieces: held, runs: assemblePieces(held, this.price) };
      dossiers.set(seqs, dossier);
      this.keep(dossier);
    }
    return new Map([...found].map(([hash, seqs]) => [hash, dossiers.get(seqs) as Dossier]));
  }

  /** Only for what is committed. */
  keep(dossier: Dossier): void {
    const size = sizeOf(dossier);
    if (size < MIN_CACHED_REPORTS) return;
    const key = (dossier.pieces[0] as Piece).seq;
    this.forget(key);
    for (const oldest of this.cache.keys()) if (this.cachedReports + size > MAX_CACHED_REPORTS) this.forget(oldest);
    this.cache.set(key, dossier);
    this.cachedReports += size;
  }

  clear(): void {
    this.cache.clear();
    this.cachedReports = 0;
  }

  private forget(key: number): void {
    const dossier = this.cache.get(key);
    if (dossier) this.cachedReports -= sizeOf(dossier);
    this.cache.delete(key);
  }
}
