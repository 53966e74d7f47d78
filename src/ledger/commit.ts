// The ledger's one transaction: from queued batches to pieces, runs, totals and the cursor.
import type { RunChange } from '../actions/change.js';
import { Digester } from '../actions/digest/digest.js';
import { PlainSpans } from '../actions/digest/plain-spans.js';
import { endOf } from '../actions/merge.js';
import type { QueuedBatch } from '../otlp/batch.js';
import { Writer } from '../otlp/wire.js';
import {
  type Arrival,
  arrivalsOfPlain,
  byVolume,
  countReports,
  readArrivals,
  whatIsNew,
  withoutErased,
} from './arrivals.js';
import { type Place, shelve } from './content.js';
import { assemblePieces, type Dossier, type Folder, MIN_CACHED_REPORTS } from './dossiers.js';
import { forEachFamily } from './families.js';
import type { Review } from './ledger.js';
import { periodFor } from './periods.js';
import { createPieceSaver, type Piece, reportsOf, traceOf } from './pieces.js';
import { Rewrite } from './rewrite.js';
import type { Sql } from './sql.js';
import type { Store } from './store.js';
import { createTwinFinder, groupCalls, storeCalls } from './twins.js';
import { ownHash, VOLUME_COLUMNS, VOLUME_REPORTS } from './volumes.js';

interface NewPiece extends Piece {
  digest: Buffer;
  readonly bills: number[];
  parcel: Place | undefined;
}

export interface Committed {
  readonly changes: readonly RunChange[];
  readonly stored: number;
  readonly resent: number;
  readonly erased: number;
}

/** The disk cap drops content a shelf at a time. */
const SHELVES_IN_CAP = 16;
const MOVE_CURSOR = 'ON CONFLICT (source) DO UPDATE SET position = excluded.position';
const NO_DOSSIER: Dossier = { pieces: [], runs: [] };

function together(dossiers: readonly Dossier[]): Dossier {
  if (dossiers.length <= 1) return dossiers[0] ?? NO_DOSSIER;
  const pieces = dossiers.flatMap((dossier) => dossier.pieces).sort((left, right) => left.seq - right.seq);
  return { pieces, runs: dossiers.flatMap((dossier) => dossier.runs) };
}

/** Memory that each commit uses again. */
interface Scratch {
  readonly parcels: Writer;
  readonly savePieces: ReturnType<typeof createPieceSaver>;
}

/** Gathers the rows of one commit. */
class Commit {
  readonly rewrite = new Rewrite();
  readonly pieces: NewPiece[] = [];
  readonly dossiers: Dossier[] = [];
  /** For the index of traces: a hash and a piece's `seq` in turn. */
  private readonly entries: number[] = [];
  private readonly fullVolumes: number[][] = [];

  constructor(
    private readonly store: Store,
    private readonly plain: PlainSpans,
    readonly firstSeq: number,
    private readonly receivedAt: number,
    public nextSeq = firstSeq,
  ) {}

  /** Adds to some dossiers that belong together, or begins one. */
  add(arrivals: readonly Arrival[], folders: readonly Folder[]): void {
    const old = folders.map((folder) => this.store.dossiers.open(folder));
    const { pieces: stored, runs: before } = together(old);
    const storedReports = reportsOf(stored);
    const added: NewPiece[] = [];
    for (const arrival of arrivals) {
      const { trace, receivedAt, digest, reports } = whatIsNew(arrival, storedReports, this.plain);
      if (reports.length === 0) continue;
      added.push({ seq: this.nextSeq, receivedAt, digest, reports, bills: [], parcel: undefined });
      this.entries.push(trace.hash, this.nextSeq);
      for (const report of reports) report.seq = this.nextSeq++;
    }
    const last = added.at(-1);
    if (!last) return;
    const pieces = stored.length === 0 ? added : stored.concat(added);
    const runs = assemblePieces(pieces, this.store.price, last.bills);
    this.rewrite.replace(before, runs, this.receivedAt);
    for (const piece of added) {
      this.rewrite.indexOtherNames(piece.reports, runs);
      this.pieces.push(piece);
    }
    if (old.length + added.length > 1) this.link(last, [...old.map((dossier) => dossier.pieces[0] as Piece), ...added]);
    const size = storedReports.length + this.nextSeq - (added[0] as Piece).seq;
    if (size >= VOLUME_REPORTS && storedReports.length < VOLUME_REPORTS) {
      const end = reportsOf(pieces).reduce((latest, report) => Math.max(latest, endOf(report)), 0);
      this.fullVolumes.push([ownHash(traceOf(last)), end]);
    }
    if (old.length > 0 && size >= MIN_CACHED_REPORTS) {
      // A piece that is kept needs memory of its own.
      for (const piece of added) piece.digest = Buffer.from(new Uint8Array(piece.digest).buffer);
      this.dossiers.push({ pieces, runs });
    }
  }

  async save(sql: Sql, { parcels, savePieces }: Scratch): Promise<void> {
    await this.shelveContent(sql, parcels);
    await savePieces(sql, this.pieces);
    await sql.file('traces', this.entries);
    await sql.insert('volumes', VOLUME_COLUMNS, this.fullVolumes, 'ON CONFLICT DO NOTHING');
    await this.rewrite.save(sql, this.firstSeq, this.store.storage.final_steps);
  }

  /** A trace that is listed with a piece of another belongs to the same dossier. */
  private link(piece: NewPiece, others: readonly Piece[]): void {
    const own = traceOf(piece).hash;
    for (const other of others) {
      const { hash } = traceOf(other);
      if (hash !== own) this.entries.push(hash, piece.seq, own, other.seq);
    }
  }

  private async shelveContent(sql: Sql, out: Writer): Promise<void> {
    const { storage, shelves, now } = this.store;
    const holders = this.pieces.filter(({ reports }) => reports.some((report) => report.content));
    const unexpired = holders.filter(({ receivedAt }) => receivedAt > now() - storage.retention.content);
    const limits = { retentionMs: storage.retention.content, shelfBytes: Math.ceil(storage.max_size / SHELVES_IN_CAP) };
    await shelve(sql, shelves, unexpired, limits, out);
    for (const { reports } of holders) for (const report of reports) report.content = undefined;
  }
}

export function createCommitter(store: Store, reviews: readonly Review[]) {
  const { database, storage, dossiers } = store;
  const plain = new PlainSpans();
  const findTwins = createTwinFinder();
  const scratch: Scratch = { parcels: new Writer(), savePieces: createPieceSaver() };
  /** Its memory is used again, but not by a commit that begins before the last has ended. */
  let spare: Digester | undefined;

  async function record(sql: Sql, read: Arrival[], plainTraces: Set<number>, receivedAt: number) {
    const arrivals = await byVolume(sql, read);
    const calls = groupCalls(arrivals.map(({ reports }) => reports));
    const twins = await findTwins(sql, calls);
    const hashes = arrivals.map(({ trace }) => trace.hash);
    if (plainTraces.size > 0) for (const hash of hashes) plainTraces.delete(hash);
    const stored = await dossiers.find(sql, [...hashes, ...twins.keys(), ...plainTraces]);
    const touched = arrivals.concat(arrivalsOfPlain(plainTraces, stored, receivedAt));
    if (touched.length === 0) return undefined;

    const { period, next_seq } = await periodFor(sql, database.dialect, storage, receivedAt);
    const commit = new Commit(store, plain, next_seq, receivedAt);
    forEachFamily(touched, stored, twins, (together, old) => commit.add(together, old));
    await commit.save(sql, scratch);
    await storeCalls(sql, calls);
    await sql.run('UPDATE periods SET next_seq = ? WHERE period = ?', [commit.nextSeq, period]);
    return commit;
  }

  return async (source: string, batches: readonly QueuedBatch[]): Promise<Committed> => {
    const plainBefore = plain.count;
    const digester = spare ?? new Digester(store.labels);
    spare = undefined;
    const read = readArrivals(digester, batches, plain);
    const plainTraces = plain.tracesSince(plainBefore);
    const receivedAt = batches.reduce((latest, batch) => Math.max(latest, batch.receivedAt), 0);
    const cursor = batches.slice(-1).map(({ position }) => [source, position]);

    const { commit, arrivals } = await database.transaction(async (sql) => {
      const arrivals = await withoutErased(sql, read);
      const commit = await record(sql, arrivals, plainTraces, receivedAt);
      for (const review of reviews) await review(commit?.rewrite.changes ?? [], sql);
      await sql.insert('cursors', ['source', 'position'], cursor, MOVE_CURSOR);
      return { commit, arrivals };
    });

    spare = digester;
    for (const dossier of commit?.dossiers ?? []) dossiers.keep(dossier);
    let stored = 0;
    for (const { reports } of arrivals) for (const { seq } of reports) if (seq > 0) stored++;
    const taken = countReports(arrivals);
    return {
      changes: commit?.rewrite.changes ?? [],
      stored,
      resent: taken - stored,
      erased: countReports(read) - taken,
    };
  };
}
