// The table `waiting`: the sessions that sleep on a step or a tool. All else about a session is read from its runs.
import { UNKNOWN, type WaitingSession } from '../actions/action.js';
import { progressOf } from '../actions/session.js';
import type { Ledger } from './ledger.js';
import { runsNamed, type StoredRun } from './run-rows.js';
import type { Sql, SqlValue } from './sql.js';

const DEFAULT_LIMIT = 1000;
const MAX_MOVES = 1000;

/** The runs that move each session. Of a session that never ends, the latest thousand or more. */
async function movesOfSessions(sql: Sql, ids: readonly string[]): Promise<Map<string, StoredRun[]>> {
  const moves = new Map(ids.map((id): [string, StoredRun[]] => [id, []]));
  for await (const slice of runsNamed(sql, ids, 'moves')) {
    for (const stored of slice) moves.get(stored.run.session_id as string)?.push(stored);
    const endless = ids.filter((id) => (moves.get(id)?.length ?? 0) >= MAX_MOVES);
    if (endless.length === 0) continue;
    const others = ids.filter((id) => !endless.includes(id));
    return new Map([...moves, ...(others.length > 0 ? await movesOfSessions(sql, others) : [])]);
  }
  return moves;
}

export async function refreshWaiting(sql: Sql, ids: readonly string[], finalSteps: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  const rows: SqlValue[][] = [];
  for (const [id, moves] of await movesOfSessions(sql, ids)) {
    const runs = moves.map(({ run }) => run);
    const { waiting } = progressOf(runs, finalSteps);
    const cause = moves.find(({ run }) => run.id === waiting?.run_id);
    if (!waiting || !cause) continue;
    const { service, agent } = cause.run;
    const session: WaitingSession = { session_id: id, service, agent, ...waiting };
    const step = waiting.step ?? UNKNOWN;
    rows.push([id, service, agent ?? UNKNOWN, step, Math.floor(waiting.since), cause.seq, JSON.stringify(session)]);
  }
  await sql.run('DELETE FROM waiting WHERE session_id IN (?)', [ids]);
  await sql.insert('waiting', ['session_id', 'service', 'agent', 'step', 'since', 'seq', 'waiting'], rows);
}

/** Where the session stood just before `time`. */
export async function stepBefore(sql: Sql, sessionId: string, time: number): Promise<string | undefined> {
  const moves = (await movesOfSessions(sql, [sessionId])).get(sessionId) ?? [];
  const earlier = moves.flatMap(({ run }) => run.steps).filter((change) => change.time < time);
  return earlier.sort((left, right) => left.time - right.time).at(-1)?.step;
}

export function waitingQueries(sql: Sql): Pick<Ledger, 'waitingSessions' | 'waitingByStep'> {
  return {
    async waitingSessions({ before = Number.MAX_SAFE_INTEGER, step, limit = DEFAULT_LIMIT } = {}) {
      const rows = await sql.all<{ waiting: string }>(
        `SELECT waiting FROM waiting WHERE since < ? ${step === undefined ? '' : 'AND step = ?'} ORDER BY since LIMIT ?`,
        [Math.ceil(before), ...(step === undefined ? [] : [step]), limit],
      );
      return rows.map(({ waiting }) => JSON.parse(waiting) as WaitingSession);
    },
    waitingByStep: () =>
      sql.all(
        `SELECT service, agent, step, COUNT(*) AS sessions, MIN(since) AS since FROM waiting
        GROUP BY service, agent, step ORDER BY service, agent, step`,
      ),
  };
}
