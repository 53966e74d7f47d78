// Two instrumentations, or a client and its gateway, can report one model call in different traces.
// Such traces are assembled together.
import { endOf, reporterOf, SLACK_MS, startOf } from '../../actions/merge.js';
import { append } from '../../actions/multimap.js';
import type { Observation } from '../../actions/observation.js';
import { hashText } from '../../otlp/hash.js';
import { decodeObservations } from '../observations/decode.js';
import type { Arrival } from './arrivals.js';
import { readChunks } from './chunk.js';
import { traceOf } from './stored-trace.js';

/** A model call that has a response id. */
export interface Call {
  /** Of the response id: a whole number below 2^47. */
  readonly hash: number;
  /** That of its trace. */
  readonly key: string;
  /** Tells services and instrumentations apart: a whole number below 2^31. */
  readonly reporter: number;
  readonly start: number;
  readonly end: number;
}

/** A store gives at most so many earlier calls with one hash, since a mock server repeats one id for ever. */
export const MAX_CALLS_WITH_ONE_ID = 16;
/** An id that more traces share at one time is such a constant too. */
const MAX_LINKS_OF_A_CALL = 3;

const MAX_REPORTER = 2 ** 31 - 1;

const hasResponseId = ({ kind, responseId }: Observation): boolean => kind === 'model_call' && responseId !== undefined;

export function callsOf(arrivals: readonly Pick<Arrival, 'key' | 'observations'>[]): Call[] {
  const calls: Call[] = [];
  let service = '';
  let seed = 0;
  for (const { key, observations } of arrivals) {
    for (const call of observations) {
      if (!hasResponseId(call)) continue;
      if (call.resource.service !== service)
        [service, seed] = [call.resource.service, hashText(call.resource.service) | 0];
      const hash = hashText(call.responseId as string);
      calls.push({
        hash,
        key,
        reporter: (reporterOf(call) ^ seed) & MAX_REPORTER,
        start: startOf(call),
        end: endOf(call),
      });
    }
  }
  return calls;
}

export const callsIn = (chunks: Buffer): Call[] =>
  callsOf(
    readChunks(chunks).map((chunk) => ({
      key: chunk.key,
      observations: decodeObservations(chunk, traceOf(chunk.key)),
    })),
  );

const mayBeOne = (left: Call, right: Call): boolean =>
  left.key !== right.key &&
  left.reporter !== right.reporter &&
  Math.max(left.start, right.start) <= Math.min(left.end, right.end) + SLACK_MS;

/** For the trace of each call, the other traces that seem to report it too. `known` is what the store gave for the calls. */
export function findCandidates(calls: readonly Call[], known: readonly Call[]): Map<string, string[]> {
  const candidates = new Map<string, string[]>();
  if (known.length === 0) return candidates;
  const byHash = new Map<number, Call[]>();
  for (const call of known) append(byHash, call.hash, call);
  for (const call of calls) {
    const others = byHash.get(call.hash)?.slice(-MAX_CALLS_WITH_ONE_ID) ?? [];
    const keys = new Set(others.filter((other) => mayBeOne(call, other)).map(({ key }) => key));
    if (keys.size <= MAX_LINKS_OF_A_CALL) for (const key of keys) append(candidates, call.key, key);
  }
  return candidates;
}

/** Each call's response id in full. Hashes only find candidates, and these decide. */
export const responseIdsOf = (observations: readonly Observation[]): Set<string> =>
  new Set(observations.filter(hasResponseId).map(({ responseId }) => responseId as string));
