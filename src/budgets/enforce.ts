// Holds spend against the budgets: warns, pauses, and lets go again as the window rolls on. Each function runs inside
// a transaction. It writes spend first and then locks the subjects that it assesses, so it sees all earlier spend.
import type { RunChange } from '../actions/change.js';
import { append } from '../actions/multimap.js';
import { roundUsd } from '../actions/summarise.js';
import type { ErasedIds } from '../ledger/ledger.js';
import type { Sql } from '../ledger/sql.js';
import type { BudgetLevel, Target } from './budget.js';
import { expiryOf, type Slice, sliceSpend, type Window, windowsOf } from './spend.js';
import {
  addSpend,
  eraseSubjects,
  removeStatuses,
  type StatusRow,
  saveStatuses,
  spentBy,
  statusesDue,
  statusesNamed,
  statusesOf,
  statusesOutside,
  topSpenders,
} from './tables.js';
import { type Budget, covers, levelOf, type Usage, usageOf } from './usage.js';

/** How many of its largest spenders a budget is held against when it is new. The others follow with their next call. */
const ADOPTED_SUBJECTS = 1000;

export interface LevelChange {
  readonly budgetId: string;
  readonly subject: string;
  readonly level: BudgetLevel;
  /** Only when the level went up. */
  readonly rise?: { readonly budget: Budget; readonly used: number; readonly cause: Slice['cause'] };
}

/** The subjects to assess under one budget, each with the call that was the reason, if one was. */
type Assessment = readonly [Budget, ReadonlyMap<string, Slice['cause']>];

const lockName = ({ scope }: Pick<Window, 'scope'>, subject: string): string => `budget:${scope} ${subject}`;

const withoutCause = (rows: readonly { subject: string }[]): Assessment[1] =>
  new Map(rows.map(({ subject }) => [subject, undefined]));

const backToOk = ({ budget, subject }: StatusRow): LevelChange => ({ budgetId: budget, subject, level: 'ok' });

/** Undefined when there is nothing to remember of the subject. */
function nextStatus(budget: Budget, usage: Usage, cause: Slice['cause'], now: number): StatusRow | undefined {
  const { subject, used, firstExpiry, status } = usage;
  const level = levelOf(budget, used);
  const { forgiven_until = 0, forgiven = 0, known_as = subject, paused_at } = status ?? {};
  if (level === 'ok' && forgiven_until <= now) return undefined;
  const run = budget.scope === 'run' ? cause?.run : undefined;
  return {
    budget: budget.id,
    subject,
    scope: budget.scope,
    service: budget.service,
    known_as: run ? (run.invocation_id ?? run.trace_id) : known_as,
    level,
    paused_at: level === 'exceeded' && budget.pauses ? (paused_at ?? now) : null,
    forgiven_until,
    forgiven,
    review_at: firstExpiry ?? forgiven_until,
  };
}

const isUnchanged = (before: StatusRow | undefined, after: StatusRow): boolean =>
  before?.level === after.level && before.review_at === after.review_at && before.known_as === after.known_as;

/** Also removes the statuses in `dropped`, whose subjects have to be locked in the same call. */
async function assess(
  sql: Sql,
  assessments: readonly Assessment[],
  dropped: readonly StatusRow[],
  now: number,
): Promise<LevelChange[]> {
  const names = assessments.flatMap(([budget, causes]) => [...causes.keys()].map((id) => lockName(budget, id)));
  await sql.lock(names.concat(dropped.map((status) => lockName(status, status.subject))));
  const changes = dropped.map(backToOk);
  const removed = [...dropped];
  const saved: StatusRow[] = [];
  for (const [budget, causes] of assessments) {
    for (const usage of await usageOf(sql, budget, [...causes.keys()], now)) {
      const { subject, used, status } = usage;
      const cause = causes.get(subject);
      const next = nextStatus(budget, usage, cause, now);
      if (next && !isUnchanged(status, next)) saved.push(next);
      if (status && !next) removed.push(status);
      const [before, level] = [status?.level ?? 'ok', next?.level ?? 'ok'];
      if (level === before) continue;
      const rise = level === 'exceeded' || before === 'ok' ? { budget, used, cause } : undefined;
      changes.push({ budgetId: budget.id, subject, level, rise });
    }
  }
  await saveStatuses(sql, saved);
  await removeStatuses(sql, removed);
  return changes;
}

const isSameWindow = (left: Window, right: Window): boolean =>
  left.scope === right.scope && left.window_ms === right.window_ms;

/** Leaves out the corrections that would lower what a paused subject has spent, so that no later report lifts a pause. */
async function withoutRefunds(sql: Sql, budgets: readonly Budget[], slices: Slice[]): Promise<Slice[]> {
  if (!slices.some(({ usd, tokens }) => usd < 0 || tokens < 0)) return slices;
  const refunds = new Set<Slice>();
  for (const budget of budgets.filter(({ pauses }) => pauses)) {
    const own = slices.filter((slice) => isSameWindow(slice, budget) && covers(budget, slice.service, slice.agent));
    const lowered = own.filter((slice) => slice[budget.unit] < 0).map(({ subject }) => subject);
    const statuses = lowered.length > 0 ? await statusesOf(sql, budget.id, lowered) : [];
    const paused = new Set(statuses.filter(({ paused_at }) => paused_at !== null).map(({ subject }) => subject));
    // A call that only moves to its agent has two slices that cancel out.
    const alike = new Map<string, Slice[]>();
    for (const slice of own)
      if (paused.has(slice.subject) && !slice.hasPassedOn) append(alike, `${slice.expires_at} ${slice.subject}`, slice);
    for (const some of alike.values())
      if (roundUsd(some.reduce((sum, slice) => sum + slice[budget.unit], 0)) < 0)
        for (const slice of some) refunds.add(slice);
  }
  return slices.filter((slice) => !refunds.has(slice));
}

/** Records a commit's spend. */
export async function chargeBudgets(
  sql: Sql,
  budgets: readonly Budget[],
  changes: readonly RunChange[],
  now: number,
): Promise<LevelChange[]> {
  const slices = await withoutRefunds(sql, budgets, sliceSpend(changes, windowsOf(budgets), now));
  if (slices.length === 0) return [];
  await addSpend(sql, slices);
  const assessments = budgets.map((budget): Assessment => {
    const causes = new Map<string, Slice['cause']>();
    for (const slice of slices) {
      if (!isSameWindow(slice, budget) || !covers(budget, slice.service, slice.agent)) continue;
      causes.set(slice.subject, slice.cause ?? causes.get(slice.subject));
    }
    return [budget, causes];
  });
  return assess(sql, assessments, [], now);
}

/** Assesses again the subjects whose oldest spend has left the window. */
export async function rollBudgets(sql: Sql, budgets: readonly Budget[], now: number): Promise<LevelChange[]> {
  const due = await statusesDue(sql, now);
  const assessments = budgets.map(
    (budget): Assessment => [budget, withoutCause(due.filter((status) => status.budget === budget.id))],
  );
  // These belong to a budget of another collector's configuration, which this one cannot assess.
  const foreign = due.filter((status) => !budgets.some(({ id }) => id === status.budget));
  return assess(sql, assessments, foreign, now);
}

/** Lifts the pauses of budgets that are gone, and holds these against the spend so far. */
export async function adoptBudgets(sql: Sql, budgets: readonly Budget[], now: number): Promise<LevelChange[]> {
  const assessments: Assessment[] = [];
  for (const budget of budgets) {
    const spenders = await topSpenders(sql, budget, budget.unit, now, ADOPTED_SUBJECTS);
    assessments.push([budget, withoutCause(spenders.filter((spent) => roundUsd(spent[budget.unit]) >= budget.warnAt))]);
  }
  const ids = budgets.map(({ id }) => id);
  return assess(sql, assessments, await statusesOutside(sql, ids), now);
}

/** Gives the target a fresh allowance under each budget that has paused it. */
export async function forgiveSpend(
  sql: Sql,
  budgets: readonly Budget[],
  { scope, id, service }: Target,
  now: number,
): Promise<LevelChange[]> {
  await sql.lock((await statusesNamed(sql, scope, id)).map((status) => lockName(status, status.subject)));
  const resumed: StatusRow[] = [];
  // Read again, since they may have changed before the lock was granted.
  for (const status of await statusesNamed(sql, scope, id)) {
    const budget = budgets.find((one) => one.id === status.budget);
    if (!budget || status.paused_at === null || (service !== undefined && status.service !== service)) continue;
    const until = expiryOf(now, budget.window_ms);
    const [latest] = await spentBy(sql, budget, [status.subject], until - 1);
    const forgiven = latest?.[budget.unit] ?? 0;
    resumed.push({ ...status, level: 'ok', paused_at: null, forgiven_until: until, forgiven, review_at: until });
  }
  await saveStatuses(sql, resumed);
  return resumed.map(backToOk);
}

/** Erases the spend and pauses of these runs, sessions and users. */
export const eraseSpend = async (sql: Sql, erased: ErasedIds, now: number): Promise<LevelChange[]> =>
  assess(sql, [], await eraseSubjects(sql, erased), now);
