// What a commit notes of the feedback that it brings: where each id lies, and which traces may have to find their run.
import { invocationOf, isFeedback } from '../../actions/feedback.js';
import { append } from '../../actions/multimap.js';
import { ATTR } from '../../conventions.js';
import type { OwnLogRecord } from '../../otlp/log-request.js';
import { compareText } from '../../sort.js';
import { type Arrival, withoutErased } from '../head/arrivals.js';
import type { Sql } from '../sql.js';

const REPLACE_PLACE = `ON CONFLICT (id) DO UPDATE
  SET trace_id = excluded.trace_id, micros = excluded.micros, received_at = excluded.received_at`;
const RENEW_WAIT = `ON CONFLICT (trace_id) DO UPDATE
  SET invocation_id = COALESCE(excluded.invocation_id, waiting_feedback.invocation_id), is_new = 1, received_at = excluded.received_at`;

/** One version of the feedback with an id, and the trace that it is stored in. */
interface Place {
  readonly id: string;
  readonly trace_id: string;
  readonly micros: number;
  readonly received_at: number;
}

const placesIn = ({ key, observations, receivedAt }: Arrival): Place[] =>
  observations.filter(isFeedback).map(({ rare, start }) => ({
    id: rare?.feedbackId as string,
    trace_id: key,
    micros: Math.round(start * 1000),
    received_at: Math.floor(receivedAt),
  }));

/** Notes where the newest version with each id lies, and gives the records that withdraw those in other traces. */
async function replaceById(sql: Sql, arrived: readonly Place[]): Promise<OwnLogRecord[]> {
  const ids = [...new Set(arrived.map(({ id }) => id))];
  await sql.lock(ids.map((id) => `feedback:${id}`));
  const stored = await sql.all<Place>('SELECT * FROM feedback_places WHERE id IN (?)', [ids]);
  const byId = new Map<string, Place[]>();
  for (const place of [...stored, ...arrived]) append(byId, place.id, place);
  const rows = [];
  const withdrawals: OwnLogRecord[] = [];
  for (const places of byId.values()) {
    places.sort((left, right) => left.micros - right.micros || compareText(left.trace_id, right.trace_id));
    const { id, trace_id, micros, received_at } = places.at(-1) as Place;
    rows.push([id, trace_id, micros, received_at]);
    for (const traceId of new Set(places.map((place) => place.trace_id)))
      if (traceId !== trace_id)
        withdrawals.push({
          service: '',
          traceId,
          micros,
          attributes: { [ATTR.kind]: 'evaluation', [ATTR.feedbackId]: id },
        });
  }
  await sql.insert('feedback_places', ['id', 'trace_id', 'micros', 'received_at'], rows, REPLACE_PLACE);
  return withdrawals;
}

/** Gives the records that must be committed with these arrivals. */
export async function noteFeedback(sql: Sql, all: readonly Arrival[]): Promise<OwnLogRecord[]> {
  const withFeedback = all.filter(({ observations }) => observations.some(isFeedback));
  if (withFeedback.length === 0) return [];
  const arrivals = await withoutErased(sql, withFeedback);
  const withdrawals = await replaceById(sql, arrivals.flatMap(placesIn));
  const waits = arrivals
    .toSorted((left, right) => compareText(left.key, right.key))
    .map(({ key, observations, receivedAt }) => {
      const [invocation = null] = observations.filter(isFeedback).flatMap((feedback) => invocationOf(feedback) ?? []);
      return [key, invocation, 1, Math.floor(receivedAt)];
    });
  await sql.insert('waiting_feedback', ['trace_id', 'invocation_id', 'is_new', 'received_at'], waits, RENEW_WAIT);
  return withdrawals;
}
