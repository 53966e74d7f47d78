// Some senders state only a total over all runs so far. A run's share is its total less that of the run before it, which
// lies in another trace. Once both are here, whichever came first, the share is added to the later run's trace.
import { ATTR } from '../../conventions.js';
import type { OwnLogRecord } from '../../otlp/log-request.js';
import type { Sql, SqlValue } from '../sql.js';
import type { Arrival } from './arrivals.js';

/** What the counts of a running total become, in their order. */
// biome-ignore format: a list of names
const COUNTS = [
  ATTR.correctedInputTokens, ATTR.outputTokens, ATTR.cacheReadTokens, ATTR.cacheWriteTokens, ATTR.reasoningTokens,
];
const COLUMNS = ['position', 'earlier', 'trace_id', 'span_id', 'micros', 'received_at', 'counts'];
const PAIRS = `SELECT later.trace_id, later.span_id, later.micros, later.counts, earlier.counts AS before
  FROM running_totals later JOIN running_totals earlier ON earlier.position = later.earlier WHERE later`;

interface Pair {
  readonly trace_id: string;
  readonly span_id: string;
  readonly micros: number;
  readonly counts: string;
  readonly before: string;
}

function toShare({ trace_id, span_id, micros, counts, before }: Pair): OwnLogRecord | [] {
  const [own, earlier] = [counts, before].map((text) => text.split(',').map(Number)) as [number[], number[]];
  const share = COUNTS.map((key, index) => [key, (own[index] as number) - (earlier[index] as number)] as const);
  if (!share.every(([, count]) => count >= 0)) return [];
  const attributes = { [ATTR.kind]: 'step', [ATTR.runningTotalOf]: 'share', ...Object.fromEntries(share) };
  return { service: '', traceId: trace_id, spanId: span_id, micros, attributes };
}

/** Gives the shares that these arrivals make known. A resend gives the same records, which are then resends too. */
export async function noteRunningTotals(sql: Sql, arrivals: readonly Arrival[]): Promise<OwnLogRecord[]> {
  const rows = new Map<string, SqlValue[]>();
  const locks: string[] = [];
  for (const { key, observations } of arrivals) {
    for (const { rare, id, start, receivedAt } of observations) {
      if (rare?.runningTotal === undefined || !Number.isSafeInteger(Math.round(start * 1000))) continue;
      const [callsBefore, calls, ...counts] = rare.runningTotal;
      const [position, earlier] = [calls, callsBefore].map((count) => `${rare.runningTotalOf} ${Number(count)}`);
      const where = [key, id, Math.round(start * 1000), Math.floor(receivedAt)];
      rows.set(position as string, [position as string, earlier as string, ...where, counts.map(Number).join()]);
      locks.push(`totals:${rare.runningTotalOf}`);
    }
  }
  if (rows.size === 0) return [];
  await sql.lock(locks);
  await sql.insert('running_totals', COLUMNS, [...rows.values()], 'ON CONFLICT DO NOTHING');
  const positions = [...rows.keys()];
  const text = `${PAIRS}.position IN (?) UNION ${PAIRS}.earlier IN (?)`;
  return (await sql.all<Pair>(text, [positions, positions])).flatMap(toShare);
}
