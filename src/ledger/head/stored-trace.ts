// From a trace's chunks to its observations, and to the actions that were counted for them.
import { type AssembledRun, assemble, assembleFrames, type PriceOf } from '../../actions/assemble.js';
import { EarlierRuns } from '../../actions/diff.js';
import { append } from '../../actions/multimap.js';
import type { Observation, Trace } from '../../actions/observation.js';
import type { RunFrame } from '../../actions/summarise.js';
import { traceIdOf } from '../columns.js';
import { decodeObservations, isHeld } from '../observations/decode.js';
import { type Chunk, type Price, readChunks } from './chunk.js';
import { withoutResends } from './resends.js';

export interface DecodedChunk {
  readonly chunk: Chunk;
  /** All that it holds, held resends too, in the order of their content. */
  readonly observations: readonly Observation[];
}

export interface StoredTrace {
  readonly key: string;
  readonly chunks: readonly DecodedChunk[];
  /** That of its rows, which its last assembly as a whole gave. */
  readonly revision: number | undefined;
  /** The observations that were part of that assembly, as far as they have not expired. */
  readonly settled: readonly Observation[];
  /** The chunks since, each with the observations that were counted with it. */
  readonly further: readonly DecodedChunk[];
  /** What has not been counted, less resends. */
  readonly held: readonly Observation[];
  /** The traces that it was assembled with, and those that it may have to be. */
  readonly links: readonly string[];
  readonly candidates: readonly string[];
}

export function traceOf(key: string): Trace {
  const id = traceIdOf(key);
  return { id, part: key.length === id.length ? 0 : Number(key.slice(id.length + 1)) };
}

export const keyOf = ({ id, part }: Trace): string => (part === 0 ? id : `${id}-${part}`);

/** Numbers the observations from `first` on, and returns the next number. */
export function number(observations: readonly Observation[], first: number): number {
  let seq = first;
  for (const observation of observations) observation.seq = seq++;
  return seq;
}

export function decodeTrace(key: string, bytes: Buffer): StoredTrace {
  const trace = traceOf(key);
  const chunks = readChunks(bytes).map((chunk) => ({ chunk, observations: decodeObservations(chunk, trace) }));
  const counted: Observation[] = [];
  let held: Observation[] = [];
  let further: DecodedChunk[] = [];
  let last: Chunk | undefined;
  let settledCount = 0;
  for (const { chunk, observations } of chunks) {
    const own: Observation[] = [];
    if (chunk.revision !== undefined && held.length > 0) {
      for (const observation of withoutResends(held, counted)) own.push(observation);
      held = [];
    }
    for (const observation of observations) {
      (chunk.seq === 0 || isHeld(chunk, observation) ? held : own).push(observation);
    }
    number(own, chunk.seq);
    for (const observation of own) counted.push(observation);
    if (chunk.revision === undefined) further.push({ chunk, observations: own });
    else [last, further, settledCount] = [chunk, [], counted.length];
  }
  return {
    key,
    chunks,
    revision: last?.revision ?? further.find(({ chunk }) => chunk.addedTo !== undefined)?.chunk.addedTo,
    settled: further.length === 0 ? counted : counted.slice(0, settledCount),
    further,
    held: held.length === 0 ? held : withoutResends(held, counted),
    links: last?.links ?? [],
    candidates: further.flatMap(({ chunk }) => chunk.links),
  };
}

/** Each once, the held ones too. */
export function observationsOf({ settled, further, held }: StoredTrace): Observation[] {
  const all = settled.concat(held);
  for (const { observations } of further) for (const observation of observations) all.push(observation);
  return all;
}

export function pricesOf(traces: readonly StoredTrace[]): Map<number, Price> {
  const prices = new Map<number, Price>();
  for (const { chunks } of traces)
    for (const { chunk } of chunks) for (const price of chunk.prices) prices.set(price.seq, price);
  return prices;
}

/** The actions of observations that are added to an open run without what came before them. */
export function assembleAlone(
  observations: readonly Observation[],
  runId: string,
  priceOf: PriceOf,
): AssembledRun<RunFrame>[] {
  const runs = assembleFrames(observations, priceOf);
  for (const { run, actions } of runs)
    if (run.id !== runId) for (const action of actions) Object.assign(action, { run_id: runId });
  return runs;
}

/** The runs as rules, budgets and metrics were told of them. */
export function assembleAsCounted(traces: readonly StoredTrace[], priceOf: PriceOf): EarlierRuns {
  const byRevision = new Map<number | undefined, (readonly Observation[])[]>();
  for (const { revision, settled } of traces) if (settled.length > 0) append(byRevision, revision, settled);
  const runs = new EarlierRuns();
  for (const lists of byRevision.values()) runs.add(assemble(joined(lists), priceOf));
  for (const { key, further } of traces) {
    for (const { chunk, observations } of further) {
      if (observations.length > 0) runs.add(assembleAlone(observations, chunk.runId ?? traceIdOf(key), priceOf));
    }
  }
  return runs;
}

export const joined = <Item>(lists: readonly (readonly Item[])[]): readonly Item[] =>
  lists.length === 1 ? (lists[0] as readonly Item[]) : lists.flat();
