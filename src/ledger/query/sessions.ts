import type { Session } from '../../actions/action.js';
import { progressOf } from '../../actions/session.js';
import { roundUsd } from '../../actions/summarise.js';
import { covers } from '../../config/roles.js';
import { SEPARATOR } from '../columns.js';
import type { Context } from '../context.js';
import { BadQuery, type Filter, type Ledger, type SessionQuery } from '../ledger.js';
import type { Reader } from '../store.js';
import { movesOf } from '../waiting.js';
import { allOf, ask, Conditions, clause, sql, together } from './conditions.js';
import { beyond, cursorOf, limitOf, newestFirst, type Position, positionOf } from './pages.js';
import { findRuns } from './runs.js';
import { literal } from './score-filter.js';

const MAX_LISTED_RUNS = 1000;
/** With more sessions than this waiting, a page of them is met sooner among the newest than by naming them all. */
const FEW_WAITING = 500;
const CANDIDATES_AT_ONCE = 2000;

// biome-ignore format: a list of names
const SUMS = [
  'model_calls', 'model_errors', 'input_tokens', 'output_tokens', 'cache_read_tokens', 'cache_write_tokens',
  'reasoning_tokens', 'cost_usd', 'unpriced_calls', 'calls_without_usage', 'tool_errors', 'blocked', 'escalations',
  'handoffs',
] as const;

type SessionRow = Pick<
  Session,
  (typeof SUMS)[number] | 'id' | 'service' | 'run_count' | 'time' | 'last_active' | 'dormant_ms'
> & {
  readonly agent: string | null;
  readonly user_id: string | null;
};

const NAMES = ['service', 'agent', 'user_id'];
const earliest = (column: string): string =>
  `(ARRAY_AGG(${column} ORDER BY time, ${column}) FILTER (WHERE ${column} IS NOT NULL))[1] AS ${column}`;

/** A run that begins after all before it have ended marks a time when none was going. */
const GAP = `GREATEST(0, time - MAX(time + duration_ms) OVER (
  PARTITION BY session_id ORDER BY time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))`;

async function describe(
  { store, storage, services }: Context,
  reader: Reader,
  ids: readonly string[],
): Promise<Session[]> {
  if (ids.length === 0) return [];
  const runs = sql`${await reader.runs({ names: [ids] })} r WHERE ${clause('session_id IN (?)', ids)}`;
  const sums = SUMS.map((sum) => `SUM(${sum}) AS ${sum}`).join();
  // Few of a long session's runs differ in their names, and lists of all would be slow.
  const byNames = sql`SELECT session_id, ${NAMES.join()}, COUNT(*) AS runs, MIN(time) AS time,
      MAX(time + duration_ms) AS ended, SUM(gap) AS gap, ${sums}
    FROM (SELECT *, ${GAP} AS gap FROM ${runs}) runs
    GROUP BY session_id, ${NAMES.join()}`;
  const [rows, tools] = await together(
    ask<SessionRow>(
      reader,
      sql`SELECT session_id AS id, ${NAMES.map(earliest).join()}, SUM(runs) AS run_count, MIN(time) AS time,
        MAX(ended) AS last_active, SUM(gap) AS dormant_ms, ${sums} FROM (${byNames}) named GROUP BY 1`,
    ),
    ask<{ id: string; tool: string; calls: number }>(
      reader,
      sql`SELECT id, tool, SUM(runs * CAST(calls AS BIGINT)) AS calls FROM (
        SELECT session_id AS id, COUNT(*) AS runs, unnest(string_to_array(tools, ${literal(SEPARATOR)})) AS tool,
          unnest(string_to_array('0,' || calls_by_tool, ',')) AS calls
        FROM ${runs} GROUP BY session_id, tools, calls_by_tool
      ) entries WHERE tool <> '' GROUP BY 1, 2 ORDER BY 2`,
    ),
  );
  const sessions: Session[] = [];
  for (const row of ids.flatMap((id) => rows.find((found) => found.id === id) ?? [])) {
    sessions.push({
      ...row,
      agent: row.agent ?? undefined,
      user_id: row.user_id ?? undefined,
      active_ms: Math.round(row.last_active - row.time - row.dormant_ms),
      dormant_ms: Math.round(row.dormant_ms),
      cost_usd: roundUsd(row.cost_usd),
      tool_calls: Object.fromEntries(tools.filter(({ id }) => id === row.id).map(({ tool, calls }) => [tool, calls])),
      ...progressOf(
        (await movesOf(store.database, row.id)).filter(({ service }) => covers(services, service)),
        storage.final_steps,
      ),
    });
  }
  return sessions;
}

interface Wanted {
  readonly filter: Filter;
  readonly among: readonly string[] | undefined;
  readonly count: number;
  readonly after: Position | undefined;
}

/** A session is listed at its newest matching run. */
async function findSessions(
  reader: Reader,
  labels: readonly string[],
  { filter, among, count, after }: Wanted,
): Promise<Position[]> {
  const rows = await newestFirst(reader, { since: filter.since, count }, async (since) => {
    const { runScope, listedRuns } = new Conditions({ ...filter, since }, labels);
    const runs = await reader.runs(among ? { ...runScope, names: [...(runScope.names ?? []), among] } : runScope);
    return ask<{ id: string; newest: number }>(
      reader,
      sql`SELECT session_id AS id, MAX(time) AS newest FROM ${runs} r
      WHERE ${allOf(listedRuns, among ? clause('session_id IN (?)', among) : 'session_id IS NOT NULL')}
      GROUP BY 1 HAVING ${allOf(beyond(after, 'MAX(time)', 'session_id'))} ORDER BY 2 DESC, 1 DESC LIMIT ${String(count)}`,
    );
  });
  return rows.map(({ id, newest }) => [newest, id]);
}

/** Those that wait, the longest first. A position holds since when. */
async function findLongestWaiting(
  { store, labels }: Context,
  reader: Reader,
  { filter, count, after }: Wanted,
  step: string | undefined,
): Promise<Position[]> {
  const found: Position[] = [];
  for (let [since, id] = after ?? [-Number.MAX_SAFE_INTEGER, '']; found.length < count; ) {
    const { text, parameters } = allOf(
      clause('since >= ? AND (since > ? OR session_id > ?)', Math.floor(since), Math.floor(since), id),
      step === undefined ? undefined : clause('step = ?', step),
    );
    const candidates = await store.database.tuples<[number, string]>(
      `SELECT since, session_id FROM waiting_sessions WHERE ${text} ORDER BY since, session_id LIMIT ${FEW_WAITING}`,
      parameters,
    );
    const among = candidates.map(([, candidate]) => candidate);
    const wanted = { filter, among, count: among.length, after: undefined };
    const matching = new Set(
      (await findSessions({ ...reader, recentTimes: [] }, labels, wanted)).map(([, one]) => one),
    );
    found.push(...candidates.filter(([, candidate]) => matching.has(candidate)));
    if (candidates.length < FEW_WAITING) break;
    [since, id] = candidates.at(-1) as Position;
  }
  return found;
}

export function sessionQueries(context: Context): Pick<Ledger, 'sessions' | 'session'> {
  const { store, labels } = context;

  async function waitingIds(condition: string, parameter: number | string[]): Promise<string[]> {
    const rows = await store.database.all<{ id: string }>(
      `SELECT session_id AS id FROM waiting_sessions ${condition}`,
      [parameter],
    );
    return rows.map(({ id }) => id);
  }

  async function findByWaiting(reader: Reader, wanted: Wanted, waiting: boolean): Promise<Position[]> {
    const few = waiting ? await waitingIds('LIMIT ?', FEW_WAITING + 1) : undefined;
    if (few && few.length <= FEW_WAITING) return findSessions(reader, labels, { ...wanted, among: few });
    const found: Position[] = [];
    for (let { after } = wanted; found.length < wanted.count; ) {
      const candidates = await findSessions(reader, labels, { ...wanted, count: CANDIDATES_AT_ONCE, after });
      const waits = new Set(
        await waitingIds(
          'WHERE session_id IN (?)',
          candidates.map(([, id]) => id),
        ),
      );
      found.push(...candidates.filter(([, id]) => waits.has(id) === waiting));
      if (candidates.length < CANDIDATES_AT_ONCE) break;
      after = candidates.at(-1);
    }
    return found;
  }

  function find(reader: Reader, wanted: Wanted, { waiting, step, sort }: SessionQuery): Promise<Position[]> {
    if (step === undefined && sort !== 'waiting_since') {
      return waiting === undefined ? findSessions(reader, labels, wanted) : findByWaiting(reader, wanted, waiting);
    }
    if (waiting !== false && sort !== 'last_active') return findLongestWaiting(context, reader, wanted, step);
    throw new BadQuery('step and sort=waiting_since list sessions that wait, the longest first, and no others');
  }

  return {
    async sessions({ limit: asked, cursor, waiting, step, sort, ...filter } = {}) {
      const limit = limitOf(asked);
      const wanted = { filter, among: undefined, count: limit + 1, after: positionOf(cursor) };
      return store.query({ tables: ['runs'] }, async (reader) => {
        const found = await find(reader, wanted, { waiting, step, sort });
        const sessions = await describe(
          context,
          reader,
          found.slice(0, limit).map(([, id]) => id),
        );
        return { sessions, next: found.length > limit ? cursorOf(found[limit - 1] as Position) : null };
      });
    },

    session: (id) =>
      store.query({ tables: ['runs'] }, async (reader) => {
        const [runs, [session]] = await together(
          findRuns({ ...reader, recentTimes: [] }, labels, { session: id }, MAX_LISTED_RUNS),
          describe(context, reader, [id]),
        );
        return session && { ...session, runs: runs.filter((run) => run.session_id === id).reverse() };
      }),
  };
}
