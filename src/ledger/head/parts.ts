// Assembling a trace takes memory for all of it, so past a size it goes on in a further part, which is stored and
// assembled apart. The sender's time says which part an observation belongs to, so a resend still meets its first copy.
import { isFeedback } from '../../actions/feedback.js';
import { endOf } from '../../actions/merge.js';
import { append } from '../../actions/multimap.js';
import type { Observation, Trace } from '../../actions/observation.js';
import type { Sql } from '../sql.js';

export const PART_OBSERVATIONS = 50_000;
/** Spans with old times go on filling a part up to here. Assembling it must still fit a heap of 200 MB. */
const OVERFULL_OBSERVATIONS = 60_000;
/** The end of an overfull part, which takes nothing more. */
const TAKES_NOTHING = -1;

interface PartRow {
  readonly trace_id: string;
  readonly ends_at: number;
}

/** For those of the traces that have full parts, when each of these ends, in order. */
export async function partEnds(sql: Sql, traces: readonly { readonly key: string }[]): Promise<Map<string, number[]>> {
  const ends = new Map<string, number[]>();
  if ((await sql.all('SELECT 1 FROM trace_parts LIMIT 1')).length === 0) return ends;
  const text = 'SELECT trace_id, ends_at FROM trace_parts WHERE trace_id IN (?) ORDER BY part';
  for (const row of await sql.all<PartRow>(text, [traces.map(({ key }) => key)]))
    append(ends, row.trace_id, row.ends_at);
  return ends;
}

export function partOf(observation: Observation, ends: readonly number[]): number {
  // The first part has the run with the trace's id.
  if (isFeedback(observation)) return 0;
  const part = ends.findIndex((end) => endOf(observation) <= end);
  return part < 0 ? ends.length : part;
}

/** All the parts of these traces, by their ids. */
export async function partsOf(sql: Sql, ids: readonly string[]): Promise<Trace[]> {
  const ends = await partEnds(
    sql,
    ids.map((key) => ({ key })),
  );
  return ids.flatMap((id) => Array.from({ length: 1 + (ends.get(id)?.length ?? 0) }, (_, part) => ({ id, part })));
}

export interface FullPart extends Trace {
  readonly size: number;
  readonly end: number;
  readonly receivedAt: number;
}

export async function endParts(sql: Sql, parts: readonly FullPart[]): Promise<void> {
  for (const { id, part, size, end, receivedAt } of parts) {
    const isOverfull = size >= OVERFULL_OBSERVATIONS;
    await sql.insert(
      'trace_parts',
      ['trace_id', 'part', 'ends_at', 'received_at'],
      [[id, part, isOverfull ? TAKES_NOTHING : end, Math.floor(receivedAt)]],
      `ON CONFLICT (trace_id, part) DO ${isOverfull ? 'UPDATE SET ends_at = excluded.ends_at' : 'NOTHING'}`,
    );
  }
}

/** A trace's last part may go on for as long again as the one before it was kept, so the rows stay twice as long. */
export async function expireParts(sql: Sql, before: number): Promise<void> {
  const old = 'SELECT trace_id FROM trace_parts GROUP BY trace_id HAVING MAX(received_at) < ?';
  await sql.run(`DELETE FROM trace_parts WHERE trace_id IN (${old})`, [before]);
}
