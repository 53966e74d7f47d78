// The tables of budgets: spend in slices of a rolling window, the subjects' statuses, and operators' pauses.
// Where a service or agent is optional, the empty text stands for "every one".

import type { Scope } from '../conventions.js';
import { createTables } from '../ledger/create-tables.js';
import type { ErasedIds } from '../ledger/ledger.js';
import type { Database, Sql, SqlParameter } from '../ledger/sql.js';
import type { PauseReason } from '../net/budget-protocol.js';
import type { BudgetLevel, Pause, Target } from './budget.js';

const TABLES = [
  `CREATE TABLE IF NOT EXISTS spend (
    scope TEXT NOT NULL, window_ms BIGINT NOT NULL, subject TEXT NOT NULL, service TEXT NOT NULL, agent TEXT NOT NULL,
    expires_at BIGINT NOT NULL, usd DOUBLE PRECISION NOT NULL, tokens DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (scope, window_ms, subject, service, agent, expires_at))`,
  'CREATE INDEX IF NOT EXISTS spend_by_expiry ON spend (expires_at)',
  `CREATE TABLE IF NOT EXISTS budget_standings (
    budget TEXT NOT NULL, subject TEXT NOT NULL, scope TEXT NOT NULL, service TEXT NOT NULL, known_as TEXT NOT NULL,
    level TEXT NOT NULL, paused_at BIGINT, forgiven_until BIGINT NOT NULL, forgiven DOUBLE PRECISION NOT NULL,
    review_at BIGINT NOT NULL, PRIMARY KEY (budget, subject))`,
  'CREATE INDEX IF NOT EXISTS budget_standings_by_name ON budget_standings (known_as)',
  'CREATE INDEX IF NOT EXISTS budget_standings_by_review ON budget_standings (review_at)',
  `CREATE TABLE IF NOT EXISTS pauses (
    scope TEXT NOT NULL, known_as TEXT NOT NULL, service TEXT NOT NULL, paused_at BIGINT NOT NULL,
    PRIMARY KEY (known_as, scope, service))`,
  // In the order of `listPauses`.
  "CREATE INDEX IF NOT EXISTS pauses_by_age ON pauses ((scope = 'agent'), paused_at, service)",
  `CREATE INDEX IF NOT EXISTS budget_standings_by_pause ON budget_standings ((scope = 'agent'), paused_at, service)
    WHERE paused_at IS NOT NULL`,
];

export const createBudgetTables = (database: Database): Promise<void> => createTables(database, TABLES);

export interface SpendRow {
  readonly scope: Scope;
  readonly window_ms: number;
  /** The agent, session, run, user or label value. */
  readonly subject: string;
  readonly service: string;
  readonly agent: string;
  /** When this slice leaves the window. */
  readonly expires_at: number;
  usd: number;
  tokens: number;
}

const SPEND_KEY = ['scope', 'window_ms', 'subject', 'service', 'agent', 'expires_at'] as const;
const SPEND_COLUMNS = [...SPEND_KEY, 'usd', 'tokens'] as const;

/** Writes in the order of the keys, so that transactions which write the same rows cannot deadlock. */
function writeSpend(merge: (stored: string, given: string) => string) {
  const merged = ['usd', 'tokens'].map((column) => `${column} = ${merge(`spend.${column}`, `excluded.${column}`)}`);
  const onConflict = `ON CONFLICT (${SPEND_KEY.join(', ')}) DO UPDATE SET ${merged.join(', ')}`;
  return (sql: Sql, slices: readonly SpendRow[]): Promise<void> => {
    const byKey = new Map(slices.map((slice) => [SPEND_KEY.map((column) => slice[column]).join('\0'), slice]));
    const rows = [...byKey.keys()]
      .sort()
      .map((key) => SPEND_COLUMNS.map((column) => (byKey.get(key) as SpendRow)[column]));
    return sql.insert('spend', SPEND_COLUMNS, rows, onConflict);
  };
}

export const addSpend = writeSpend((stored, given) => `${stored} + ${given}`);
/** Lowers no slice, since it may hold the spend of actions that were erased or have expired. */
export const raiseSpend = writeSpend(
  (stored, given) => `CASE WHEN ${stored} > ${given} THEN ${stored} ELSE ${given} END`,
);

/** Whose spend a budget counts. */
export interface SpendFilter {
  readonly scope: Scope;
  readonly window_ms: number;
  readonly service: string;
  readonly agent: string;
  /** Services whose spend it leaves out. */
  readonly except?: readonly string[];
}

export interface Spent {
  readonly subject: string;
  readonly usd: number;
  readonly tokens: number;
  /** When the oldest of it leaves the window. */
  readonly first_expiry: number;
}

const SUMS = `SELECT subject, SUM(usd) AS usd, SUM(tokens) AS tokens, MIN(expires_at) AS first_expiry FROM spend
  WHERE scope = ? AND window_ms = ? AND ? IN ('', service) AND ? IN ('', agent) AND NOT (service IN (?))
  AND expires_at > ?`;

function parametersOf({ scope, window_ms, service, agent, except = [] }: SpendFilter): SqlParameter[] {
  return [scope, window_ms, service, agent, except];
}

export const spentBy = (sql: Sql, filter: SpendFilter, subjects: readonly string[], after: number): Promise<Spent[]> =>
  sql.all(`${SUMS} AND subject IN (?) GROUP BY subject`, [...parametersOf(filter), after, subjects]);

export const topSpenders = (
  sql: Sql,
  filter: SpendFilter,
  unit: 'usd' | 'tokens',
  now: number,
  limit: number,
): Promise<Spent[]> =>
  sql.all(`${SUMS} GROUP BY subject ORDER BY SUM(${unit}) DESC LIMIT ?`, [...parametersOf(filter), now, limit]);

/** A row of `budget_standings`. It exists while a subject is past a warning, or some of its spend is forgiven. */
export interface StatusRow {
  readonly budget: string;
  readonly subject: string;
  readonly scope: Scope;
  readonly service: string;
  /** What its agent knows the subject by. Differs from `subject` for a run. */
  readonly known_as: string;
  readonly level: BudgetLevel;
  /** Null unless the budget pauses it. */
  readonly paused_at: number | null;
  /** A resume forgives the slices that expire before this time, and `forgiven` of the one that expires at it. */
  readonly forgiven_until: number;
  readonly forgiven: number;
  /** When the rolling window next lowers its use. */
  readonly review_at: number;
}

const STATUS_COLUMNS = [
  'budget',
  'subject',
  'scope',
  'service',
  'known_as',
  'level',
  'paused_at',
  'forgiven_until',
  'forgiven',
  'review_at',
] as const satisfies readonly (keyof StatusRow)[];
const REPLACE = `ON CONFLICT (budget, subject) DO UPDATE SET ${STATUS_COLUMNS.slice(2)
  .map((column) => `${column} = excluded.${column}`)
  .join(', ')}`;

export function saveStatuses(sql: Sql, statuses: readonly StatusRow[]): Promise<void> {
  const rows = statuses.map((status) => STATUS_COLUMNS.map((column) => status[column]));
  return sql.insert('budget_standings', STATUS_COLUMNS, rows, REPLACE);
}

export async function removeStatuses(sql: Sql, statuses: readonly StatusRow[]): Promise<void> {
  for (const budget of new Set(statuses.map((status) => status.budget))) {
    const subjects = statuses.filter((status) => status.budget === budget).map(({ subject }) => subject);
    await sql.run('DELETE FROM budget_standings WHERE budget = ? AND subject IN (?)', [budget, subjects]);
  }
}

export const statusesOf = (sql: Sql, budget: string, subjects: readonly string[]): Promise<StatusRow[]> =>
  sql.all('SELECT * FROM budget_standings WHERE budget = ? AND subject IN (?)', [budget, subjects]);

export const statusesNamed = (sql: Sql, scope: Scope, id: string): Promise<StatusRow[]> =>
  sql.all('SELECT * FROM budget_standings WHERE scope = ? AND ? IN (subject, known_as)', [scope, id]);

export const statusesDue = (sql: Sql, now: number): Promise<StatusRow[]> =>
  sql.all('SELECT * FROM budget_standings WHERE review_at <= ? LIMIT 1000', [now]);

export const statusesOutside = (sql: Sql, budgets: readonly string[]): Promise<StatusRow[]> =>
  sql.all('SELECT * FROM budget_standings WHERE NOT (budget IN (?))', [budgets]);

export const MAX_LISTED_PAUSES = 1000;

const PAUSE_TABLES: readonly [table: string, reason: PauseReason][] = [
  ['pauses', 'paused_by_operator'],
  ['budget_standings', 'budget_exceeded'],
];

/** Operators' pauses, then the budgets'. `condition` applies to each table by itself, so that it can use an index. */
async function findPauses(sql: Sql, condition: string, parameters: readonly SqlParameter[]): Promise<Pause[]> {
  const selects = PAUSE_TABLES.map(
    ([table, reason]) => `SELECT * FROM (SELECT scope, known_as, service, paused_at, '${reason}' AS reason
      FROM ${table} WHERE paused_at IS NOT NULL AND ${condition}) AS found`,
  );
  const rows = await sql.tuples<[Scope, string, string, number, PauseReason]>(selects.join(' UNION ALL '), [
    ...parameters,
    ...parameters,
  ]);
  return rows.map(([scope, id, service, since, reason]) => ({
    scope,
    id,
    service: service || undefined,
    reason,
    since,
  }));
}

/** Agents first, then the newest. */
export async function listPauses(sql: Sql, service: string, limit: number): Promise<Pause[]> {
  // With OR in place of CASE, PostgreSQL expects few rows of a table without statistics, and sorts it whole.
  const newest = `CASE WHEN service = '' THEN TRUE ELSE ? IN ('', service) END
    ORDER BY (scope = 'agent') DESC, paused_at DESC LIMIT ?`;
  const rank = ({ scope }: Pause): number => Number(scope === 'agent');
  const pauses = await findPauses(sql, newest, [service, limit]);
  return pauses.sort((left, right) => rank(right) - rank(left) || right.since - left.since).slice(0, limit);
}

export const pausesNamed = (sql: Sql, ids: readonly string[]): Promise<Pause[]> =>
  findPauses(sql, 'known_as IN (?)', [ids]);

export const addPause = (sql: Sql, { scope, id, service = '' }: Target, now: number): Promise<void> =>
  sql.insert(
    'pauses',
    ['scope', 'known_as', 'service', 'paused_at'],
    [[scope, id, service, now]],
    'ON CONFLICT DO NOTHING',
  );

export const removePauses = (sql: Sql, scope: Scope, ids: readonly string[], service: string): Promise<number> =>
  sql.run("DELETE FROM pauses WHERE scope = ? AND known_as IN (?) AND ? IN ('', service)", [scope, ids, service]);

export const expireSpend = (sql: Sql, now: number): Promise<number> =>
  sql.run('DELETE FROM spend WHERE expires_at <= ?', [now]);

/** The spend of agents and labels stays. Resolves with the subjects' statuses, which the caller removes. */
export async function eraseSubjects(sql: Sql, { traceIds, sessionIds, userIds }: ErasedIds): Promise<StatusRow[]> {
  // A run's id starts with its trace id.
  const naming = (column: string): string => `(scope = 'run' AND SUBSTR(${column}, 1, 32) IN (?))
    OR (scope = 'session' AND ${column} IN (?)) OR (scope = 'user' AND ${column} IN (?))`;
  const ids = [traceIds, sessionIds, userIds];
  await sql.run(`DELETE FROM spend WHERE ${naming('subject')}`, ids);
  await sql.run(`DELETE FROM pauses WHERE ${naming('known_as')}`, ids);
  return sql.all(`SELECT * FROM budget_standings WHERE ${naming('subject')}`, ids);
}
