// The head block: the chunks and rows that no block on disk has yet. Its chunks are in the log too, and after a restart
// its rows are made again from them.
import { sourceOf } from '../../otlp/source.js';
import { Writer } from '../../otlp/wire.js';
import { type ActionRow, actionColumns, type Column, type RunRow, runColumns } from '../columns.js';
import { forEachChunk, readChunks } from '../head/chunk.js';
import type { TraceState, TraceWrite } from '../store.js';
import { type Selection, Table } from './table.js';
import { FRAMES_PER_BLOCK, indexEntry } from './trace-index.js';

const FRAME_BYTES = 64 << 10;
/** A small open trace stays when a block is written, since its rows would soon be superseded there. */
const MAX_STAYING_TRACE_BYTES = 16 << 10;

interface HeadTrace {
  readonly key: string;
  /** The start and end of each of its chunks. */
  bounds: number[];
  size: number;
  state: TraceState;
  /** That of its rows here, if it has any. */
  revision: number | undefined;
  receivedAt: number;
}

export type Tables<Item> = Readonly<Record<'runs' | 'actions', Item>>;

/** What goes into a block, and what stays. It holds until the head block is next changed. */
export interface Cut {
  readonly frames: readonly (() => Buffer)[];
  readonly indexEntries: Float64Array;
  readonly rows: Tables<Selection>;
  readonly receivedAt: number;
  readonly staying: ReadonlySet<string>;
}

function chooseStaying(traces: readonly HeadTrace[], recent: number, maxBytes: number): Set<HeadTrace> {
  const staying = new Set<HeadTrace>();
  const newestFirst = traces.filter(({ state, receivedAt }) => state !== 'closed' && receivedAt > recent).reverse();
  const open = newestFirst.filter(({ state, size }) => state !== 'plain' && size <= MAX_STAYING_TRACE_BYTES);
  let room = maxBytes;
  for (const trace of open.concat(newestFirst.filter(({ state }) => state === 'plain'))) {
    if (trace.size > room) continue;
    room -= trace.size;
    staying.add(trace);
  }
  return staying;
}

export class HeadBlock {
  readonly traces = new Map<string, HeadTrace>();
  readonly actions: Table<ActionRow>;
  readonly runs: Table<RunRow>;
  /** The runs of open traces change in place, so they become rows of a block only once their trace is closed. */
  readonly openRuns = new Map<string, readonly RunRow[]>();
  /** The traces that came from the log, and whose rows have not been made again. */
  readonly withoutRows = new Set<string>();
  /** These count up: with any change, with a change of the open runs, and when rows get new numbers. */
  changes = 0;
  openChanges = 0;
  generation = 0;
  private chunks = new Writer();
  private readonly superseded = new Set<number>();
  private readonly runSchema: readonly Column<RunRow>[];

  constructor(labels: readonly string[]) {
    this.runSchema = runColumns(labels);
    this.actions = new Table(actionColumns(labels));
    this.runs = new Table(this.runSchema);
  }

  get bytes(): number {
    return this.chunks.length;
  }

  readonly isLive = (revision: number): boolean => !this.superseded.has(revision);

  replay(bytes: Buffer): void {
    const offset = this.chunks.length;
    this.chunks.copy(bytes);
    const chunks = readChunks(bytes);
    let index = 0;
    forEachChunk(bytes, (key, start, end) => {
      const { isPlain = false, receivedAt = 0 } = chunks[index++] ?? {};
      this.addChunk(key, offset + start, offset + end, isPlain ? 'plain' : 'due', receivedAt);
      if (!isPlain) this.withoutRows.add(key);
    });
  }

  apply(bytes: Buffer, writes: readonly TraceWrite[]): void {
    const offset = this.chunks.length;
    this.chunks.copy(bytes);
    const actions: ActionRow[] = [];
    const runs: RunRow[] = [];
    for (const write of writes) {
      const { key, state } = write;
      const trace = this.addChunk(key, offset + write.start, offset + write.end, state, write.receivedAt);
      for (const revision of write.supersedes) this.superseded.add(revision);
      for (const row of write.actions) actions.push(row);
      if (state === 'closed') for (const row of write.runs ?? []) runs.push(row);
      if (write.runs) trace.revision = write.runs[0]?.revision;
      if (write.runs && this.withoutRows.size > 0) this.withoutRows.delete(key);
      if (state === 'open' || state === 'due') this.keepOpen(key, write.runs);
      else if (this.openRuns.size > 0 && this.openRuns.delete(key)) this.openChanges++;
    }
    this.actions.append(actions);
    this.runs.append(runs);
    this.changes++;
  }

  erase(keys: readonly string[], revisions: readonly number[]): void {
    for (const key of keys) for (const held of [this.traces, this.openRuns, this.withoutRows]) held.delete(key);
    for (const revision of revisions) this.superseded.add(revision);
    this.changes++;
    this.openChanges++;
  }

  /** The chunks of these traces, in memory of their own. */
  chunksOf(keys: Iterable<string>): Buffer {
    return this.copyChunks([...keys].flatMap((key) => this.traces.get(key) ?? []));
  }

  /** All chunks, in memory of their own. */
  frames(): readonly Buffer[] {
    return this.toFrames([...this.traces.values()]).frames.map((make) => make());
  }

  openRunRows(): Selection {
    return new Table(this.runSchema).append([...this.openRuns.values()].flat()).select(() => true);
  }

  /** Open traces and then plain ones stay, if they were added to after `recent`, the newest first and up to `maxBytes`. */
  cut(recent: number, maxBytes: number): Cut {
    const all = [...this.traces.values()];
    const staying = chooseStaying(all, recent, maxBytes);
    const stayingRevisions = new Set([...staying].map(({ revision }) => revision));
    const leaving = all.filter((trace) => trace.state !== 'plain' && !staying.has(trace));
    const leaves = (revision: number): boolean => this.isLive(revision) && !stayingRevisions.has(revision);
    return {
      ...this.toFrames(leaving),
      rows: { actions: this.actions.select(leaves), runs: this.runs.select(leaves) },
      receivedAt: leaving.reduce((latest, { receivedAt }) => Math.max(latest, receivedAt), 0),
      staying: new Set([...staying].map(({ key }) => key)),
    };
  }

  /** Drops all but these traces. `chunks` are theirs, from `chunksOf`. */
  retain(keys: ReadonlySet<string>, chunks: Buffer): void {
    const kept = [...keys].map((key) => this.traces.get(key) as HeadTrace);
    const revisions = new Set(kept.map(({ revision }) => revision));
    for (const table of [this.actions, this.runs]) table.retain(table.select((revision) => revisions.has(revision)));
    this.superseded.clear();
    this.traces.clear();
    this.chunks.length = 0;
    this.chunks.copy(chunks);
    let end = 0;
    for (const trace of kept) {
      trace.bounds = [end, end + trace.size];
      end += trace.size;
    }
    for (const trace of kept.sort((left, right) => left.receivedAt - right.receivedAt))
      this.traces.set(trace.key, trace);
    this.changes++;
    this.generation++;
  }

  private keepOpen(key: string, runs: readonly RunRow[] | undefined): void {
    if (runs || !this.openRuns.has(key)) this.openRuns.set(key, runs ?? []);
    if (runs) this.openChanges++;
  }

  private addChunk(key: string, start: number, end: number, state: TraceState, receivedAt: number): HeadTrace {
    let trace = this.traces.get(key);
    if (trace) trace.bounds.push(start, end);
    else {
      trace = { key, bounds: [start, end], size: 0, state, revision: undefined, receivedAt };
      this.traces.set(key, trace);
    }
    trace.size += end - start;
    trace.state = state;
    trace.receivedAt = Math.max(trace.receivedAt, receivedAt);
    return trace;
  }

  private copyChunks(traces: readonly HeadTrace[]): Buffer {
    const out = new Writer(traces.reduce((size, trace) => size + trace.size, 0));
    const { view } = sourceOf(this.chunks.bytes);
    for (const { bounds } of traces) {
      for (let at = 0; at < bounds.length; at += 2)
        out.copyViewed(view, bounds[at] as number, bounds[at + 1] as number);
    }
    return out.finish();
  }

  private toFrames(traces: readonly HeadTrace[]): Pick<Cut, 'frames' | 'indexEntries'> {
    const total = traces.reduce((size, trace) => size + trace.size, 0);
    const frameBytes = Math.max(FRAME_BYTES, total / (FRAMES_PER_BLOCK - 1));
    const frames: HeadTrace[][] = [];
    const indexEntries = new Float64Array(traces.length);
    let room = 0;
    for (let index = 0; index < traces.length; index++) {
      const trace = traces[index] as HeadTrace;
      if (room <= 0) {
        frames.push([]);
        room = frameBytes;
      }
      frames.at(-1)?.push(trace);
      indexEntries[index] = indexEntry(trace.key, frames.length - 1);
      room -= trace.size;
    }
    return { frames: frames.map((frame) => () => this.copyChunks(frame)), indexEntries };
  }
}
