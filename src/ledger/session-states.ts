// The table `waiting`: the sessions that sleep on a step or a tool. All else about a session is read from its runs.
import { UNKNOWN, type WaitingSession } from '../actions/action.js';
import { describeSession } from '../actions/session.js';
import type { Ledger } from './ledger.js';
import { runsOfSessions } from './run-rows.js';
import type { Sql, SqlValue } from './sql.js';

const DEFAULT_LIMIT = 1000;

export async function refreshWaiting(sql: Sql, ids: readonly string[], finalSteps: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  const rows: SqlValue[][] = [];
  for (const [id, stored] of await runsOfSessions(sql, ids)) {
    if (stored.length === 0) continue;
    const runs = stored.map(({ run }) => run);
    const { waiting, service, agent } = describeSession(id, runs, finalSteps);
    if (!waiting) continue;
    const session: WaitingSession = { session_id: id, service, agent, ...waiting };
    const seq = stored.find(({ run }) => run.id === waiting.run_id)?.seq ?? 0;
    const step = waiting.step ?? UNKNOWN;
    rows.push([id, service, agent ?? UNKNOWN, step, Math.floor(waiting.since), seq, JSON.stringify(session)]);
  }
  await sql.run('DELETE FROM waiting WHERE session_id IN (?)', [ids]);
  await sql.insert('waiting', ['session_id', 'service', 'agent', 'step', 'since', 'seq', 'waiting'], rows);
}

/** Where the session stood just before `time`. */
export async function stepBefore(sql: Sql, sessionId: string, time: number): Promise<string | undefined> {
  const runs = (await runsOfSessions(sql, [sessionId])).get(sessionId) ?? [];
  const earlier = runs.flatMap(({ run }) => run.steps).filter((change) => change.time < time);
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
