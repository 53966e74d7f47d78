// Reads traces, each with those that report one of its model calls too or hold feedback on it. Nearly every family is
// one trace.
import { invocationOf, isFeedback } from '../../actions/feedback.js';
import { append } from '../../actions/multimap.js';
import type { Observation } from '../../actions/observation.js';
import type { Sql } from '../sql.js';
import type { Store } from '../store.js';
import { responseIdsOf } from './duplicate-calls.js';
import { decodeTrace, observationsOf, type StoredTrace } from './stored-trace.js';

/** What is about to be added to the traces. */
export interface Additions {
  observations(key: string): readonly Observation[];
  candidates(key: string): readonly string[];
}

export const NO_ADDITIONS: Additions = { observations: () => [], candidates: () => [] };

type Read = (keys: readonly string[]) => Promise<Map<string, Buffer>>;

/** The families of the traces whose bytes are given. `read` gets the others that turn out to be needed. */
export async function toFamilies(
  first: ReadonlyMap<string, Buffer>,
  read: Read,
  additions: Additions,
): Promise<StoredTrace[][]> {
  const traces = new Map<string, StoredTrace>();
  const candidatesOf = ({ key, candidates }: StoredTrace) => candidates.concat(additions.candidates(key));
  let hasLinks = false;
  for (let found = first; found.size > 0; ) {
    const added = [...found].map(([key, bytes]) => decodeTrace(key, bytes));
    for (const trace of added) traces.set(trace.key, trace);
    const named = added.flatMap((trace) => trace.links.concat(candidatesOf(trace)));
    hasLinks ||= named.length > 0;
    const missing = [...new Set(named)].filter((key) => !traces.has(key));
    found = missing.length > 0 ? await read(missing) : new Map();
  }
  if (!hasLinks) return [...traces.values()].map((trace) => [trace]);

  const responseIds = new Map<string, Set<string>>();
  for (const [key, trace] of traces)
    responseIds.set(key, responseIdsOf(observationsOf(trace).concat(additions.observations(key))));
  const neighbours = new Map<string, string[]>();
  for (const [key, trace] of traces) {
    const own = responseIds.get(key) as Set<string>;
    const confirmed = candidatesOf(trace).filter(
      (other) =>
        overlap(own, responseIds.get(other) as Set<string>) || isFeedbackOn(trace, traces.get(other) as StoredTrace),
    );
    // A linked trace that has expired is no member any more.
    for (const other of trace.links.filter((link) => traces.get(link)?.chunks.length).concat(confirmed)) {
      append(neighbours, key, other);
      append(neighbours, other, key);
    }
  }
  return connected([...first.keys()], neighbours).map((keys) => keys.map((key) => traces.get(key) as StoredTrace));
}

/** Feedback that has its run is linked to no second one, since two runs with one invocation id would then become one. */
function isFeedbackOn(trace: StoredTrace, other: StoredTrace): boolean {
  const own = observationsOf(trace);
  if (trace.links.length > 0 || !own.every(isFeedback)) return false;
  const named = new Set(own.flatMap((feedback) => invocationOf(feedback) ?? []));
  return observationsOf(other).some(({ invocation }) => invocation !== undefined && named.has(invocation));
}

function overlap(left: ReadonlySet<string>, right: ReadonlySet<string>): boolean {
  return left.size > right.size ? overlap(right, left) : [...left].some((id) => right.has(id));
}

/** For each of the keys, all that can be reached from it, unless that was reached from one before. */
export function connected<Key>(keys: readonly Key[], neighbours: ReadonlyMap<Key, readonly Key[]>): Key[][] {
  const seen = new Set<Key>();
  return keys.flatMap((key) => {
    if (seen.has(key)) return [];
    const family = new Set([key]);
    for (const member of family) for (const next of neighbours.get(member) ?? []) family.add(next);
    for (const member of family) seen.add(member);
    return [[...family]];
  });
}

/** For reading only, so that nothing is locked. */
export async function readFamilies(store: Store, sql: Sql, keys: readonly string[]): Promise<StoredTrace[][]> {
  const read: Read = (wanted) => store.read(sql, wanted, Number.POSITIVE_INFINITY);
  return toFamilies(await read(keys), read, NO_ADDITIONS);
}
