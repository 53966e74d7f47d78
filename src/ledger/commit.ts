// The ledger's one transaction: from queued batches to pieces, runs, totals and the cursor.
import type { RunChange } from '../actions/change.js';
import { linkReport, reportsIn } from '../actions/digest.js';
import { append } from '../actions/merge.js';
import { PlainSpans } from '../actions/plain-spans.js';
import { type Report, SOURCE, type Trace, writeReports } from '../actions/report.js';
import type { QueuedBatch } from '../otlp/batch.js';
import { Writer } from '../otlp/wire.js';
import { type Place, shelve } from './content.js';
import { assemblePieces, type Dossier, familyOf, type Piece, packNumbers, reportsOf } from './dossiers.js';
import type { Review } from './ledger.js';
import { periodFor } from './periods.js';
import { Rewrite } from './rewrite.js';
import type { Sql, SqlValue } from './sql.js';
import type { Store } from './store.js';
import { findTwins, groupCalls, storeCalls } from './twins.js';

/** What a commit brought for one trace. */
interface Arrival {
  readonly trace: Trace;
  readonly reports: Report[];
  readonly receivedAt: number;
}

interface NewPiece extends Piece {
  readonly trace: Trace;
  readonly bills: number[];
  parcel: Place | undefined;
}

export interface Committed {
  readonly changes: readonly RunChange[];
  readonly stored: number;
  readonly resent: number;
  readonly erased: number;
}

const PIECE_COLUMNS = ['seq', 'trace', 'received_at', 'digest', 'bills', 'shelf', 'shelf_at'];
/** The disk cap drops content a shelf at a time. */
const SHELVES_IN_CAP = 16;
const NO_PIECES: readonly Piece[] = [];

function readArrivals(batches: readonly QueuedBatch[], plain: PlainSpans): Map<string, Arrival> {
  const arrivals = new Map<string, Arrival>();
  for (const batch of batches) {
    let arrival: Arrival | undefined;
    for (const report of reportsIn(batch, plain)) {
      const { trace } = report;
      if (arrival?.trace.id !== trace.id) {
        arrival = arrivals.get(trace.id) ?? { trace, reports: [], receivedAt: batch.receivedAt };
        arrivals.set(trace.id, arrival);
      }
      arrival.reports.push(report);
    }
  }
  return arrivals;
}

/** Takes the erased traces out, and says how many reports they had. */
async function dropErased(sql: Sql, arrivals: Map<string, Arrival>): Promise<number> {
  if ((await sql.all('SELECT 1 FROM erased LIMIT 1')).length === 0) return 0;
  const rows = await sql.all<{ trace_id: string }>('SELECT trace_id FROM erased WHERE trace_id IN (?)', [
    [...arrivals.keys()],
  ]);
  let reports = 0;
  for (const { trace_id } of rows) {
    reports += arrivals.get(trace_id)?.reports.length ?? 0;
    arrivals.delete(trace_id);
  }
  return reports;
}

/** The reports that the trace does not have yet, and then the plain spans that are missing between them. */
function newReports(trace: Trace, arrived: readonly Report[], stored: readonly Report[], plain: PlainSpans): Report[] {
  const own = stored.filter((report) => report.trace.id === trace.id);
  const ids = new Set<string>();
  for (const { id } of own) ids.add(id);
  const fresh = arrived.filter(({ id }) => ids.size < ids.add(id).size);
  const spans = plain.of(trace.hash);
  if (!spans) return fresh;
  const wanted = [...own, ...fresh].map((report) => report.parentId);
  for (const id of wanted) {
    const link = !ids.has(id) && spans.get(id);
    if (!link) continue;
    const report = linkReport(trace, link);
    ids.add(id);
    fresh.push(report);
    wanted.push(report.parentId);
  }
  return fresh;
}

/** Gathers the rows of one commit. */
class Commit {
  readonly rewrite = new Rewrite();
  readonly pieces: NewPiece[] = [];
  readonly dossiers: Dossier[] = [];
  private readonly links: number[][] = [];

  constructor(
    private readonly store: Store,
    private readonly plain: PlainSpans,
    readonly firstSeq: number,
    private readonly receivedAt: number,
    public nextSeq = firstSeq,
  ) {}

  /** Adds to some dossiers that belong together, or begins one. */
  add(arrivals: readonly Arrival[], old: readonly Dossier[]): void {
    const stored = old.length === 0 ? NO_PIECES : old.flatMap(({ pieces }) => pieces).sort((a, b) => a.seq - b.seq);
    const storedReports = reportsOf(stored);
    const added: NewPiece[] = [];
    for (const { trace, reports: arrived, receivedAt } of arrivals) {
      const reports = newReports(trace, arrived, storedReports, this.plain);
      if (reports.length === 0) continue;
      added.push({ seq: this.nextSeq, trace, receivedAt, reports, bills: [], parcel: undefined });
      for (const report of reports) report.seq = this.nextSeq++;
    }
    const last = added.at(-1);
    if (!last) return;
    const pieces = [...stored, ...added];
    const bills: number[] = [];
    const runs = assemblePieces(pieces, this.store.price, bills);
    for (const number of bills) last.bills.push(number);
    const before = old.flatMap((dossier) => dossier.runs);
    this.rewrite.replace(before, runs, this.receivedAt);
    for (const piece of added) {
      this.rewrite.indexOtherNames(piece.reports, runs);
      this.pieces.push(piece);
    }
    if (old.length + added.length > 1) this.link(last, [...old.map((dossier) => dossier.pieces[0] as Piece), ...added]);
    if (old.length > 0) this.dossiers.push({ pieces, runs });
  }

  async save(sql: Sql): Promise<void> {
    await this.shelveContent(sql);
    const out = new Writer(1 << 16);
    const ends = this.pieces.map(({ trace, reports }) => {
      writeReports(out, trace, reports);
      return out.length;
    });
    const rows = this.pieces.map(({ seq, trace, receivedAt, bills, parcel }, index): SqlValue[] => [
      seq,
      trace.hash,
      Math.floor(receivedAt),
      out.bytes.subarray(ends[index - 1] ?? 0, ends[index]),
      bills.length > 0 ? packNumbers(bills) : null,
      parcel?.shelf ?? null,
      parcel?.at ?? null,
    ]);
    await sql.insert('pieces', PIECE_COLUMNS, rows);
    const traces = this.pieces.map(({ trace, seq }) => [trace.hash, seq]).concat(this.links);
    await sql.insert('traces', ['hash', 'seq'], traces, 'ON CONFLICT DO NOTHING');
    await this.rewrite.save(sql, this.firstSeq, this.store.storage.final_steps);
  }

  /** A trace that is listed with a piece of another belongs to the same dossier. */
  private link(piece: NewPiece, others: readonly Piece[]): void {
    for (const other of others) {
      const { hash } = (other.reports[0] as Report).trace;
      if (hash !== piece.trace.hash) this.links.push([hash, piece.seq], [piece.trace.hash, other.seq]);
    }
  }

  private async shelveContent(sql: Sql): Promise<void> {
    const { storage, shelves, now } = this.store;
    const parcels: { piece: NewPiece; seq: number; receivedAt: number; records: Buffer[] }[] = [];
    const expired = now() - storage.retention.content;
    for (const piece of this.pieces) {
      const { seq, receivedAt, reports } = piece;
      if (!reports.some((report) => report.content)) continue;
      const records = reports.flatMap((report) => report.content ?? []);
      for (const report of reports) report.content = undefined;
      if (receivedAt > expired) parcels.push({ piece, seq, receivedAt, records });
    }
    if (parcels.length === 0) return;
    const limits = { retentionMs: storage.retention.content, shelfBytes: Math.ceil(storage.max_size / SHELVES_IN_CAP) };
    for (const [index, { shelf, at }] of (await shelve(sql, shelves, parcels, limits)).entries()) {
      (parcels[index] as (typeof parcels)[number]).piece.parcel = { shelf, at };
    }
  }
}

/** Calls `add` once for each set of traces that is assembled together. */
function forEachFamily(
  arrivals: ReadonlyMap<string, Arrival>,
  stored: ReadonlyMap<number, Dossier>,
  linked: Map<number, number[]>,
  add: (arrivals: Arrival[], old: Dossier[]) => void,
): void {
  const byHash = new Map<number, Arrival[]>();
  for (const arrival of arrivals.values()) append(byHash, arrival.trace.hash, arrival);
  const firstHashes = new Map<Dossier, number>();
  for (const [hash, dossier] of stored) {
    const first = firstHashes.get(dossier);
    if (first === undefined) firstHashes.set(dossier, hash);
    else {
      append(linked, first, hash);
      append(linked, hash, first);
    }
  }
  for (const [hash, own] of byHash) {
    if (!linked.has(hash)) {
      const dossier = stored.get(hash);
      add(own, dossier ? [dossier] : []);
      continue;
    }
    const family = [...familyOf(hash, linked)];
    const together = family.flatMap((member) => byHash.get(member) ?? []);
    for (const member of family) byHash.delete(member);
    add(together, [...new Set(family.flatMap((member) => stored.get(member) ?? []))]);
  }
}

export function createCommitter(store: Store, reviews: readonly Review[]) {
  const { database, storage, dossiers } = store;
  const plain = new PlainSpans();

  return async (source: string, batches: readonly QueuedBatch[]): Promise<Committed> => {
    const plainBefore = plain.count;
    const arrivals = readArrivals(batches, plain);
    const plainTraces = plain.tracesSince(plainBefore);
    const receivedAt = Math.max(0, ...batches.map((batch) => batch.receivedAt));

    const { commit, erased } = await database.transaction(async (sql) => {
      const erased = await dropErased(sql, arrivals);
      const calls = groupCalls([...arrivals.values()].map(({ reports }) => reports));
      const twins = await findTwins(sql, calls);
      const hashes = [...arrivals.values()].map(({ trace }) => trace.hash);
      const stored = await dossiers.load(sql, [...hashes, ...twins.keys(), ...plainTraces]);
      // A plain span may be the parent that a stored report is waiting for.
      for (const hash of plainTraces) {
        const trace = stored.get(hash)?.pieces.find(({ reports }) => reports[0]?.trace.hash === hash)
          ?.reports[0]?.trace;
        if (trace && !arrivals.has(trace.id)) arrivals.set(trace.id, { trace, reports: [], receivedAt });
      }

      let commit: Commit | undefined;
      if (arrivals.size > 0) {
        const { period, next_seq } = await periodFor(sql, database.dialect, storage, receivedAt);
        const begun = new Commit(store, plain, next_seq, receivedAt);
        forEachFamily(arrivals, stored, twins, (together, old) => begun.add(together, old));
        await begun.save(sql);
        await storeCalls(sql, calls);
        await sql.run('UPDATE periods SET next_seq = ? WHERE period = ?', [begun.nextSeq, period]);
        commit = begun;
      }
      for (const review of reviews) await review(commit?.rewrite.changes ?? [], sql);
      await sql.insert(
        'cursors',
        ['source', 'position'],
        batches.slice(-1).map(({ position }) => [source, position]),
        'ON CONFLICT (source) DO UPDATE SET position = excluded.position',
      );
      return { commit, erased };
    });

    for (const dossier of commit?.dossiers ?? []) dossiers.keep(dossier);
    let [stored, resent] = [0, 0];
    for (const { reports } of arrivals.values()) {
      for (const { seq, source } of reports) {
        if (source === SOURCE.handoff) continue;
        if (seq > 0) stored++;
        else resent++;
      }
    }
    return { changes: commit?.rewrite.changes ?? [], stored, resent, erased };
  };
}
