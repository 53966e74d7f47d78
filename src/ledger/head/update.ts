// One transaction's work on traces. Each is either assembled whole, or has a chunk assembled alone and added to it.
import type { Action } from '../../actions/action.js';
import { type AssembledRun, assemble } from '../../actions/assemble.js';
import type { RunChange } from '../../actions/change.js';
import { diffRuns, type EarlierRuns } from '../../actions/diff.js';
import { isFeedback } from '../../actions/feedback.js';
import { endOf } from '../../actions/merge.js';
import type { Observation } from '../../actions/observation.js';
import { movesSession } from '../../actions/session.js';
import { extendRun, type RunFrame } from '../../actions/summarise.js';
import type { Writer } from '../../otlp/wire.js';
import { type ActionRow, type RunRow, traceIdOf } from '../columns.js';
import { putContent } from '../content/put.js';
import type { ContentRef } from '../content/store.js';
import type { Context } from '../context.js';
import { setFlag } from '../observations/decode.js';
import type { Sql } from '../sql.js';
import type { TraceState, TraceStatus, TraceWrite } from '../store.js';
import { saveMoves } from '../waiting.js';
import { type Arrival, keepOnly } from './arrivals.js';
import { type Chunk, type Price, writeChunk } from './chunk.js';
import { OpenTrace, type Relation } from './open-trace.js';
import { type Head, SMALL_TRACE } from './open-traces.js';
import { endParts, type FullPart, PART_OBSERVATIONS } from './parts.js';
import { keepingPrices } from './prices.js';
import { withoutResends } from './resends.js';
import { addActionRows, toRunRow } from './rows.js';
import {
  assembleAlone,
  assembleAsCounted,
  joined,
  number,
  observationsOf,
  pricesOf,
  type StoredTrace,
  traceOf,
} from './stored-trace.js';

/** A new chunk, and the write that stores it. */
interface Entry extends Chunk {
  readonly observations: readonly Observation[];
  content: ContentRef | undefined;
  readonly write: { -readonly [Key in keyof TraceWrite]: TraceWrite[Key] };
}

type Counted = Pick<Chunk, 'seq' | 'revision' | 'addedTo' | 'runId' | 'links' | 'prices'>;

const NONE: readonly never[] = [];
const NOT_COUNTED: Counted = {
  seq: 0,
  revision: undefined,
  addedTo: undefined,
  runId: undefined,
  links: NONE,
  prices: NONE,
};
const NO_BYTES = Buffer.alloc(0);

/** A trace to be assembled whole. */
export interface Member {
  readonly key: string;
  readonly stored: StoredTrace | undefined;
  readonly arrival: Arrival | undefined;
}

export class Update {
  readonly changes: RunChange[] = [];
  /** The next free number. The caller reserves enough before each step. */
  seq = 0;
  /** How many of the arrivals' observations were stored. */
  stored = 0;
  private readonly entries: Entry[] = [];
  private readonly moves: RunRow[] = [];
  private readonly goneMoves = { sessionIds: [] as string[], revisions: [] as number[] };
  private readonly fullParts: FullPart[] = [];

  constructor(
    private readonly context: Context,
    private readonly head: Head,
    /** Of the traces that are locked. */
    private readonly statuses: ReadonlyMap<string, TraceStatus>,
    private readonly now: number,
  ) {}

  /** Stores spans of a trace that has no agent telemetry so far. */
  addPlain(arrival: Arrival): void {
    this.enter(arrival.key, arrival, NOT_COUNTED, 'plain');
  }

  /** Stores what cannot be counted without reading the trace, for which there is no time now. */
  hold(arrival: Arrival, links: readonly string[]): void {
    this.stored += arrival.observations.length;
    this.enter(arrival.key, arrival, { ...NOT_COUNTED, links }, 'due');
    this.head.forget(arrival.key, links);
  }

  /** Counts the observations that can be counted alone, and holds the rest. */
  extend(open: OpenTrace, arrival: Arrival, relations: readonly Relation[] | undefined): void {
    const { key, observations, receivedAt } = arrival;
    const counted = relations ? observations.filter((_, index) => relations[index] !== 'overlap') : observations;
    for (const [index, relation] of relations?.entries() ?? NONE) {
      if (relation === 'overlap') setFlag(arrival, observations[index] as Observation, 'held');
    }
    const { seq } = this;
    this.seq = number(counted, seq);
    this.stored += observations.length;
    const row = open.run;
    const runId = row?.run.id === traceIdOf(key) ? undefined : row?.run.id;
    const prices: Price[] = [];
    const actions: ActionRow[] = [];
    for (const further of row
      ? assembleAlone(counted, row.run.id, keepingPrices(this.context.price, undefined, prices))
      : NONE) {
      this.addToRun(row as NonNullable<typeof row>, further, receivedAt);
      addActionRows(actions, further, row as RunRow);
    }
    if (row && movesSession(row.run) && actions.some(({ action }) => mayMove(action))) this.moves.push(row);
    open.add(observations);
    open.touchedAt = this.now;
    if (open.version !== undefined) open.version++;
    if (relations) this.head.markDue(key);
    else this.head.markExtended(key);
    const state = this.head.isDue(key) ? 'due' : 'open';
    const alone = { seq, revision: undefined, addedTo: row?.revision, runId, links: NONE, prices };
    const { write } = this.enter(key, arrival, alone, state);
    if (actions.length > 0) Object.assign(write, { actions, runs: open.runs, extended: row });
    if (open.size >= PART_OBSERVATIONS)
      this.fullParts.push({ ...traceOf(key), size: open.size, end: open.end, receivedAt });
  }

  private addToRun(row: NonNullable<OpenTrace['run']>, further: AssembledRun<RunFrame>, receivedAt: number): void {
    const { run, actions } = further;
    extendRun(row.run, run, actions);
    row.receivedAt = receivedAt;
    row.sentence = undefined;
    row.pattern.extend(further);
    row.isCounted ||= actions.some(({ kind }) => kind !== 'evaluation');
    const revisions = actions.map((action) => ({ action, previous: undefined }));
    this.changes.push({ run: row.run, isWhole: false, actions, revisions, absorbed: NONE, receivedAt });
  }

  /** Assembles the traces as one, and supersedes their rows. It needs a number for each new or held observation, and one more. */
  assembleWhole(family: readonly Member[]): void {
    const steps = this.assembleInSteps(family);
    while (!steps.next().done);
  }

  /** The same. It yields between its long steps, so that others can work while a large trace is assembled. */
  *assembleInSteps(family: readonly Member[]): Generator<void> {
    const stored = family.flatMap((member) => member.stored ?? NONE);
    const known = family.map((member) => (member.stored ? observationsOf(member.stored) : NONE));
    let isNews = false;
    for (const [index, { arrival, stored, key }] of family.entries()) {
      if (arrival) keepOnly(arrival, withoutResends(arrival.observations, known[index] as Observation[]));
      isNews ||= !arrival || arrival.observations.length > 0 || !!stored?.held.length || this.head.isDue(key);
    }
    if (!isNews && stored.every(({ revision }) => revision === stored[0]?.revision)) return;

    const storedPrices = stored.length > 0 ? pricesOf(stored) : undefined;
    const before =
      stored.length > 0 ? assembleAsCounted(stored, keepingPrices(this.context.price, storedPrices, [])) : undefined;
    yield;
    const revision = this.seq++;
    const seqs = family.map(({ stored, arrival }) => {
      const { seq } = this;
      this.seq = number(arrival?.observations ?? NONE, number(stored?.held ?? NONE, seq));
      this.stored += arrival?.observations.length ?? 0;
      return seq;
    });
    const lists = family.map(({ arrival }, index) =>
      concatenated(known[index] as Observation[], arrival?.observations),
    );
    const prices: Price[] = [];
    const after = assemble(joined(lists), keepingPrices(this.context.price, storedPrices, prices));
    yield;
    const supersedes = stored.length > 0 ? [...new Set(stored.flatMap((trace) => trace.revision ?? NONE))] : NONE;
    const runs = after.map((run) => toRunRow(run, revision));
    const actions: ActionRow[] = [];
    for (const [index, run] of after.entries()) addActionRows(actions, run, runs[index] as RunRow);
    this.noteChanges(before, after, runs, supersedes);

    // The largest has the rows and names the others, which name only it, so that links do not grow with the square.
    const sizes = lists.map((list) => (list.every(isFeedback) ? 0 : list.length));
    const largest = sizes.indexOf(sizes.reduce((most, size) => Math.max(most, size)));
    const mainKey = (family[largest] as Member).key;
    for (const [index, { key, arrival, stored }] of family.entries()) {
      const observations = lists[index] as Observation[];
      const isMain = index === largest;
      const links =
        family.length === 1
          ? NONE
          : isMain
            ? family.flatMap((other) => (other.key === key ? NONE : other.key))
            : [mainKey];
      const open =
        isMain &&
        staysOpen(before?.frames ?? NONE, after, observations.length) &&
        this.head.mayKeepOpen(key, observations.length);
      const receivedAt = arrival?.receivedAt ?? stored?.chunks.at(-1)?.chunk.receivedAt ?? this.now;
      const own = prices.length === 0 || family.length === 1 ? prices : pricesAmong(prices, observations);
      const counted = {
        seq: seqs[index] as number,
        revision,
        addedTo: undefined,
        runId: undefined,
        links,
        prices: own,
      };
      const { write } = this.enter(key, arrival ?? nothingAt(receivedAt), counted, open ? 'open' : 'closed');
      write.supersedes = supersedes;
      write.runs = isMain ? runs : NONE;
      if (isMain) write.actions = actions;
      this.head.settled(key, open ? this.toOpenTrace(key, runs, observations, joined(lists).length) : undefined);
      if (observations.length < PART_OBSERVATIONS) continue;
      const end = observations.reduce((latest, observation) => Math.max(latest, endOf(observation)), 0);
      this.fullParts.push({ ...traceOf(key), size: observations.length, end, receivedAt });
    }
  }

  private toOpenTrace(
    key: string,
    runs: OpenTrace['runs'],
    observations: readonly Observation[],
    assembled: number,
  ): OpenTrace {
    const earlier = this.head.open.get(key);
    const version = this.context.store.isShared ? (this.statuses.get(key)?.version ?? 0) + 1 : undefined;
    const open = new OpenTrace(runs, (earlier?.assembled ?? 0) + assembled, version, this.now);
    open.add(observations);
    return open;
  }

  private noteChanges(
    before: EarlierRuns | undefined,
    after: readonly AssembledRun[],
    runs: readonly RunRow[],
    supersedes: readonly number[],
  ): void {
    for (const [index, { after: assembled, revisions, absorbed }] of diffRuns(before, after).entries()) {
      const { run, actions } = assembled;
      const row = runs[index] as RunRow;
      if (revisions.length + absorbed.length > 0) {
        this.changes.push({ run, isWhole: true, actions, revisions, absorbed, receivedAt: row.receivedAt });
      }
      if (movesSession(run)) this.moves.push(row);
    }
    // A chunk that was assembled alone may have moved the session of the run that it was added to.
    if (!before?.actions.some(mayMove)) return;
    for (const { session_id } of before.frames)
      if (session_id !== undefined) this.goneMoves.sessionIds.push(session_id);
    this.goneMoves.revisions.push(...supersedes);
  }

  private enter(key: string, from: Omit<Arrival, 'key' | 'isPlain'>, counted: Counted, state: TraceState): Entry {
    const { bytes, start, end, receivedAt, observations } = from;
    const { seq, revision, addedTo, runId, links, prices } = counted;
    const write = {
      key,
      start: 0,
      end: 0,
      receivedAt,
      state,
      supersedes: NONE,
      actions: NONE,
      runs: undefined,
      extended: undefined,
    };
    const entry = {
      key,
      isPlain: state === 'plain',
      bytes,
      start,
      end,
      receivedAt,
      observations,
      seq,
      revision,
      addedTo,
      runId,
      links,
      prices,
      content: undefined,
      write,
    };
    this.entries.push(entry);
    return entry;
  }

  /** `out` and `blobs` are scratch space, which must stay as it is until the transaction has ended. */
  async save(sql: Sql, out: Writer, blobs: Writer): Promise<void> {
    const { context, entries } = this;
    if (entries.length === 0) return;
    await putContent(context, sql, entries, blobs);
    out.length = 0;
    const writes = entries.map((entry) => {
      entry.write.start = out.length;
      writeChunk(out, entry);
      entry.write.end = out.length;
      return entry.write;
    });
    await context.store.write(sql, out.finish(), writes);
    await endParts(sql, this.fullParts);
    await saveMoves(sql, this.goneMoves, this.moves, context.storage.final_steps);
  }
}

const nothingAt = (receivedAt: number) => ({ bytes: NO_BYTES, start: 0, end: 0, receivedAt, observations: NONE });

const concatenated = <Item>(first: readonly Item[], second: readonly Item[] = NONE): readonly Item[] =>
  first.length === 0 ? second : first.concat(second);

const mayMove = ({ kind, outcome, state }: Action): boolean =>
  state !== undefined || kind === 'tool_result' || (kind === 'tool_call' && outcome === 'pending');

/** A large trace that goes on after its end stays open too, since reading it for every addition would be slow. */
const staysOpen = (before: readonly RunFrame[], after: readonly AssembledRun[], size: number): boolean =>
  after.some(({ run }) => run.in_progress) ||
  (size > SMALL_TRACE && (after.length === 0 || (before.length > 0 && !before.some((run) => run.in_progress))));

function pricesAmong(prices: readonly Price[], observations: readonly Observation[]): Price[] {
  const seqs = new Set(observations.map(({ seq }) => seq));
  return prices.filter(({ seq }) => seqs.has(seq));
}
