// The tables of budgets: spend in slices of a rolling window, the budgets that are running out, and operators' pauses.
// Where a service or agent is optional, the empty text stands for "every one".
import { createTables } from '../ledger/create-tables.js';
import type { Database, Sql } from '../ledger/sql.js';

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
];

export const createBudgetTables = (database: Database): Promise<void> => createTables(database, TABLES);

export interface Spend {
  readonly scope: string;
  readonly window_ms: number;
  /** The agent, session or run. */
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
const ADD_UP = `ON CONFLICT (${SPEND_KEY.join(', ')})
  DO UPDATE SET usd = spend.usd + excluded.usd, tokens = spend.tokens + excluded.tokens`;

export function addSpend(sql: Sql, slices: readonly Spend[]): Promise<void> {
  const rows = slices.map((slice) => SPEND_COLUMNS.map((column) => slice[column]));
  return sql.insert('spend', SPEND_COLUMNS, rows, ADD_UP);
}

/** Whose spend a budget counts. */
export interface SpendFilter {
  readonly scope: string;
  readonly window_ms: number;
  readonly service: string;
  readonly agent: string;
}

export interface Spent {
  readonly subject: string;
  readonly usd: number;
  readonly tokens: number;
  /** When the oldest of it leaves the window. */
  readonly first_expiry: number;
}

const SUMS = `SELECT subject, SUM(usd) AS usd, SUM(tokens) AS tokens, MIN(expires_at) AS first_expiry FROM spend
  WHERE scope = ? AND window_ms = ? AND ? IN ('', service) AND ? IN ('', agent) AND expires_at > ?`;

const parametersOf = (filter: SpendFilter) => [filter.scope, filter.window_ms, filter.service, filter.agent];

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

/** Exists while a subject is past a budget's warning, and while some of its spend is forgiven. */
export interface Standing {
  readonly budget: string;
  readonly subject: string;
  readonly scope: string;
  readonly service: string;
  /** What its agent knows the subject by. Differs from `subject` for a run. */
  readonly known_as: string;
  readonly level: string;
  /** Null unless the budget pauses it. */
  readonly paused_at: number | null;
  /** A resume forgives the slices that expire before this time, and `forgiven` of the one that expires at it. */
  readonly forgiven_until: number;
  readonly forgiven: number;
  /** When the rolling window next lowers its use. */
  readonly review_at: number;
}

const STANDING_COLUMNS = [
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
] as const satisfies readonly (keyof Standing)[];
const REPLACE = `ON CONFLICT (budget, subject) DO UPDATE SET ${STANDING_COLUMNS.slice(2)
  .map((column) => `${column} = excluded.${column}`)
  .join(', ')}`;

export const saveStanding = (sql: Sql, standing: Standing): Promise<void> =>
  sql.insert('budget_standings', STANDING_COLUMNS, [STANDING_COLUMNS.map((column) => standing[column])], REPLACE);

export const removeStanding = (sql: Sql, { budget, subject }: Standing): Promise<number> =>
  sql.run('DELETE FROM budget_standings WHERE budget = ? AND subject = ?', [budget, subject]);

export const standingsOf = (sql: Sql, budget: string, subjects: readonly string[]): Promise<Standing[]> =>
  sql.all('SELECT * FROM budget_standings WHERE budget = ? AND subject IN (?)', [budget, subjects]);

export const standingsNamed = (sql: Sql, scope: string, ids: readonly string[]): Promise<Standing[]> =>
  sql.all('SELECT * FROM budget_standings WHERE scope = ? AND (subject IN (?) OR known_as IN (?))', [scope, ids, ids]);

export const standingsToReview = (sql: Sql, now: number): Promise<Standing[]> =>
  sql.all('SELECT * FROM budget_standings WHERE review_at <= ? LIMIT 1000', [now]);

export const standingsOutside = (sql: Sql, budgets: readonly string[]): Promise<Standing[]> =>
  sql.all('SELECT * FROM budget_standings WHERE NOT (budget IN (?))', [budgets]);

export interface PauseRow {
  readonly scope: string;
  readonly known_as: string;
  readonly service: string;
  readonly paused_at: number;
  /** 1 for an operator's pause, 0 for a budget's. */
  readonly manual: number;
}

const PAUSES = `SELECT * FROM (
  SELECT scope, known_as, service, paused_at, 1 AS manual FROM pauses UNION ALL
  SELECT scope, known_as, service, paused_at, 0 AS manual FROM budget_standings WHERE paused_at IS NOT NULL
) AS paused`;

/** Agents first, then the newest. */
export const listPauses = (sql: Sql, service: string, limit: number): Promise<PauseRow[]> =>
  sql.all(`${PAUSES} WHERE service = '' OR ? IN ('', service) ORDER BY scope = 'agent' DESC, paused_at DESC LIMIT ?`, [
    service,
    limit,
  ]);

export const pausesNamed = (sql: Sql, ids: readonly string[]): Promise<PauseRow[]> =>
  sql.all(`${PAUSES} WHERE known_as IN (?)`, [ids]);

export const addPause = (sql: Sql, scope: string, id: string, service: string, now: number): Promise<void> =>
  sql.insert(
    'pauses',
    ['scope', 'known_as', 'service', 'paused_at'],
    [[scope, id, service, now]],
    'ON CONFLICT DO NOTHING',
  );

export const removePauses = (sql: Sql, scope: string, ids: readonly string[], service: string): Promise<number> =>
  sql.run("DELETE FROM pauses WHERE scope = ? AND known_as IN (?) AND ? IN ('', service)", [scope, ids, service]);

export const expireSpend = (sql: Sql, now: number): Promise<number> =>
  sql.run('DELETE FROM spend WHERE expires_at <= ?', [now]);

/** An agent's spend names nobody and stays. Resolves with the standings that went. */
export async function forgetSpend(
  sql: Sql,
  traceIds: readonly string[],
  sessionIds: readonly string[],
): Promise<Standing[]> {
  // A run's id starts with its trace id.
  const naming = (column: string): string =>
    `(scope = 'run' AND SUBSTR(${column}, 1, 32) IN (?)) OR (scope = 'session' AND ${column} IN (?))`;
  const ids = [traceIds, sessionIds];
  const standings = await sql.all<Standing>(`SELECT * FROM budget_standings WHERE ${naming('subject')}`, ids);
  await sql.run(`DELETE FROM spend WHERE ${naming('subject')}`, ids);
  await sql.run(`DELETE FROM pauses WHERE ${naming('known_as')}`, ids);
  return standings;
}
