// What a commit brings, by trace.
import { hash } from 'node:crypto';
import { invocationOf, isFeedback } from '../../actions/feedback.js';
import { append } from '../../actions/multimap.js';
import type { Observation } from '../../actions/observation.js';
import type { QueuedBatch } from '../../otlp/batch.js';
import { decodeObservations, type Encoded, setFlag } from '../observations/decode.js';
import type { EncodedTrace, Encoder } from '../observations/encode.js';
import type { Sql } from '../sql.js';
import { partEnds, partOf } from './parts.js';
import { keyOf, traceOf } from './stored-trace.js';

export interface Arrival extends Encoded {
  readonly key: string;
  /** Whether none of it is agent telemetry. It is then decoded only if its trace turns out to have some. */
  readonly isPlain: boolean;
  observations: readonly Observation[];
}

const NOT_DECODED: readonly Observation[] = [];

export function decode(arrival: Arrival): void {
  if (arrival.observations === NOT_DECODED) arrival.observations = decodeObservations(arrival, traceOf(arrival.key));
}

function toArrival(bytes: Buffer, { id, start, end, receivedAt, isPlain, contents }: EncodedTrace): Arrival {
  const arrival = { key: id, bytes, start, end, receivedAt, isPlain, observations: NOT_DECODED };
  if (!isPlain) decode(arrival);
  let next = 0;
  if (contents)
    for (const observation of arrival.observations) if (observation.hasContent) observation.content = contents[next++];
  return arrival;
}

/** Their bytes lie in the encoder's memory. */
export const readArrivals = (encoder: Encoder, batches: readonly QueuedBatch[]): Arrival[] =>
  encoder.encode(batches).map((trace) => toArrival(encoder.out.bytes, trace));

/** Takes the other observations out of the arrival. `kept` are in its order. */
export function keepOnly(arrival: Arrival, kept: readonly Observation[]): void {
  if (kept.length === arrival.observations.length) return;
  let next = 0;
  for (const observation of arrival.observations) {
    if (observation === kept[next]) next++;
    else setFlag(arrival, observation, 'void');
  }
  arrival.observations = kept;
}

/** How an erased run's invocation id is listed among the erased traces, for feedback that names the run by it alone. */
export const invocationMark = (invocation: string): string => `invocation:${hash('sha256', invocation)}`;

function marksOf({ key, observations }: Arrival): string[] {
  if (!observations.every(isFeedback)) return [key];
  return [key, ...observations.flatMap((feedback) => invocationOf(feedback) ?? []).map(invocationMark)];
}

export async function withoutErased(sql: Sql, arrivals: readonly Arrival[]): Promise<readonly Arrival[]> {
  if ((await sql.all('SELECT 1 FROM erased LIMIT 1')).length === 0) return arrivals;
  const ids = [...new Set(arrivals.flatMap(marksOf))];
  const rows = await sql.all<{ trace_id: string }>('SELECT trace_id FROM erased WHERE trace_id IN (?)', [ids]);
  const erased = new Set(rows.map((row) => row.trace_id));
  return arrivals.filter((arrival) => !marksOf(arrival).some((mark) => erased.has(mark)));
}

/** Splits what has come for very large traces among their parts. */
export async function byPart(sql: Sql, arrivals: readonly Arrival[]): Promise<readonly Arrival[]> {
  const allEnds = await partEnds(sql, arrivals);
  if (allEnds.size === 0) return arrivals;
  return arrivals.flatMap((arrival) => {
    const ends = allEnds.get(arrival.key);
    if (!ends) return [arrival];
    decode(arrival);
    const parts = new Map<number, number[]>();
    for (const [index, observation] of arrival.observations.entries()) append(parts, partOf(observation, ends), index);
    return [...parts].map(([part, indexes]) => copyOf(arrival, keyOf({ id: arrival.key, part }), indexes));
  });
}

function copyOf(arrival: Arrival, key: string, indexes: readonly number[]): Arrival {
  const bytes = Buffer.from(arrival.bytes.subarray(arrival.start, arrival.end));
  const copy = { ...arrival, key, bytes, start: 0, end: bytes.length, observations: NOT_DECODED };
  decode(copy);
  const contentAt = (index: number) => ({ content: arrival.observations[index]?.content });
  keepOnly(
    copy,
    indexes.map((index) => Object.assign(copy.observations[index] as Observation, contentAt(index))),
  );
  return copy;
}
