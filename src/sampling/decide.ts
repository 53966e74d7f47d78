// Decides the traces whose time has come. A decision is stored before anything is sent, and never changes.
import type { Context } from './context.js';
import { hasOpenRun, type Reason, reasonToKeep } from './policy.js';
import { type Recorded, readRuns } from './runs.js';
import { SEEN } from './survey.js';
import {
  dropRanges,
  dueTraces,
  findTraces,
  keepRanges,
  LEFT_OUT_MS,
  lockSampling,
  NEVER,
  NOBODY,
  oldestRanges,
  STATE,
  saveTraces,
  type TraceRow,
} from './tables.js';

const TRACES_AT_ONCE = 500;

interface Outcome {
  readonly next: TraceRow;
  readonly reason?: Reason;
}

/** `time` is the scanner's. */
function judge(
  context: Context,
  row: TraceRow,
  recorded: Recorded | undefined,
  time: number,
  isOverdue: boolean,
): Outcome {
  const policy = context.policy();
  const { trace_id: id, seen } = row;
  const decided = (state: number, lifeMs: number): TraceRow => ({
    ...row,
    state,
    sampler: NOBODY,
    due_at: Math.ceil(context.now() + lifeMs),
  });
  const leftOut = (): Outcome => ({ next: decided(STATE.leftOut, LEFT_OUT_MS) });
  const lookAgain = (state: number, due_at: number): Outcome => ({ next: { ...row, state, due_at } });

  // While the collector was down or its queue full nothing could arrive, so that time is no quiet.
  const quietAt = Math.ceil(Math.max(row.last_at, context.receivingSince) + policy.wait);
  const isQuiet = quietAt <= time;
  if (row.state === STATE.ended) return isQuiet || isOverdue ? leftOut() : lookAgain(STATE.ended, quietAt);

  const { runs = [], receivedAt = row.first_at } = recorded ?? {};
  const trace = { id, seen, runs, isQuiet, isOverdue };
  const hasRoot = (seen & SEEN.root) !== 0;
  const isFromBefore = recorded !== undefined && receivedAt < context.since;
  // A trace that was kept is remembered as long as its runs are, so this is a late record of one that was not.
  if (!isFromBefore && receivedAt < row.first_at - LEFT_OUT_MS && !hasRoot && !hasOpenRun(trace)) return leftOut();

  const reason = isFromBefore ? 'before_sampling' : reasonToKeep(policy, trace, context.telemetry.keepFailed);
  if (reason) return { next: decided(STATE.kept, Math.max(context.retentionMs, LEFT_OUT_MS)), reason };
  if (isOverdue) return leftOut();
  if (hasOpenRun(trace)) return lookAgain(STATE.waiting, NEVER);
  // A run that reaches over several traces may change while this one is quiet, so it is looked at once more.
  if (hasRoot) return isQuiet ? leftOut() : lookAgain(row.run_trace === null ? STATE.ended : STATE.waiting, quietAt);
  return lookAgain(STATE.waiting, seen & SEEN.error && !isQuiet ? quietAt : NEVER);
}

async function decide(context: Context, rows: readonly TraceRow[], time: number, areOverdue: boolean): Promise<void> {
  const { ledger, exporter, telemetry } = context;
  const idsOf = (some: readonly TraceRow[]): string[] => some.map(({ trace_id }) => trace_id);
  const recorded = await readRuns(
    ledger,
    rows.filter(({ state }) => state === STATE.waiting),
  );
  const outcomes = await ledger.database.transaction(async (sql) => {
    await lockSampling(sql);
    // Another collector may have seen more of a trace meanwhile, or decided it.
    const current = ledger.database.dialect === 'postgres' ? await findTraces(sql, exporter, idsOf(rows)) : undefined;
    const isCurrent = ({ trace_id, sampler, last_at }: TraceRow): boolean => {
      const row = current?.get(trace_id);
      return row === undefined || (row.sampler === sampler && row.last_at === last_at);
    };
    const judged = rows
      .filter(isCurrent)
      .map((row) => judge(context, row, recorded.get(row.trace_id), time, areOverdue));
    const next = judged.map((outcome) => outcome.next);
    await saveTraces(sql, context, next);
    await keepRanges(sql, context, idsOf(next.filter(({ state }) => state === STATE.kept)), context.now());
    await dropRanges(sql, context, idsOf(next.filter(({ state }) => state === STATE.leftOut)));
    return judged;
  });
  for (const { next, reason } of outcomes) if (next.sampler === NOBODY) telemetry.decided(reason);
}

/** Looks at some of the traces that are due by the scanner's `time`. True if there may be more. */
export async function decideDue(context: Context, time: number): Promise<boolean> {
  const rows = await dueTraces(context.ledger.database, context, time, TRACES_AT_ONCE);
  if (rows.length > 0) await decide(context, rows, time, false);
  return rows.length === TRACES_AT_ONCE;
}

/** Decides some of the traces that have had records in the queue since `cutoff`. True if there may be more. */
export async function decideOverdue(context: Context, time: number, cutoff: number): Promise<boolean> {
  const { database } = context.ledger;
  const ranges = (await oldestRanges(database, context, false, TRACES_AT_ONCE)).filter(({ since }) => since <= cutoff);
  const ids = [...new Set(ranges.map(({ trace_id }) => trace_id))];
  const known = await findTraces(database, context.exporter, ids);
  // One is missing if another collector took it for abandoned, while this one was down for very long.
  const missing = { state: STATE.waiting, sampler: context.sampler, seen: 0, first_at: 0, last_at: 0, due_at: 0 };
  const rows = ids
    .map((id) => known.get(id) ?? { ...missing, trace_id: id, run_trace: null })
    .filter(({ sampler }) => sampler !== NOBODY);
  if (rows.length > 0) await decide(context, rows, time, true);
  return ranges.length === TRACES_AT_ONCE && rows.length > 0;
}
