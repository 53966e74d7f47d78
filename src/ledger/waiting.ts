// The runs that move a session, and the sessions that wait on a step or a tool.
import { UNKNOWN, type WaitingSession } from '../actions/action.js';
import { type Move, progressOf } from '../actions/session.js';
import type { RunRow } from './columns.js';
import type { Ledger } from './ledger.js';
import type { Sql, SqlValue } from './sql.js';

const DEFAULT_LIMIT = 1000;
/** Of a session that never ends, only the latest moves count. */
const MAX_MOVES = 1000;
const MOVE_COLUMNS = ['run_key', 'revision', 'session_id', 'received_at', 'move'];
const WAITING_COLUMNS = ['session_id', 'service', 'agent', 'step', 'since', 'received_at', 'waiting'];

type StoredMove = Move & { readonly receivedAt: number };

export async function movesOf(sql: Sql, sessionId: string): Promise<StoredMove[]> {
  const rows = await sql.all<{ move: string; received_at: number }>(
    'SELECT move, received_at FROM session_moves WHERE session_id = ? ORDER BY run_key DESC LIMIT ?',
    [sessionId, MAX_MOVES],
  );
  return rows.map(({ move, received_at }) => ({ ...JSON.parse(move), receivedAt: received_at }));
}

function moveRow({ run, runKey, revision, receivedAt }: RunRow): SqlValue[] {
  const { id, trace_id, service, agent, labels, time, steps, pending_signals, pending_tools, tool_results } = run;
  const move: Move = {
    id,
    trace_id,
    service,
    agent,
    labels,
    time,
    steps,
    pending_signals,
    pending_tools,
    tool_results,
  };
  return [runKey, revision, run.session_id as string, Math.floor(receivedAt), JSON.stringify(move)];
}

/** The moves of runs that are superseded or erased, by the sessions that they were in. */
export interface GoneMoves {
  readonly sessionIds: readonly string[];
  readonly revisions: readonly number[];
}

export async function saveMoves(sql: Sql, gone: GoneMoves, runs: readonly RunRow[], finalSteps: readonly string[]) {
  const ids = [...new Set([...gone.sessionIds, ...runs.map(({ run }) => run.session_id as string)])];
  if (ids.length === 0) return;
  await sql.lock(ids.map((id) => `session:${id}`));
  await sql.run('DELETE FROM session_moves WHERE session_id IN (?) AND revision IN (?)', [ids, gone.revisions]);
  await sql.run('DELETE FROM session_moves WHERE run_key IN (?)', [runs.map(({ runKey }) => runKey)]);
  await sql.insert('session_moves', MOVE_COLUMNS, runs.map(moveRow));
  const rows: SqlValue[][] = [];
  for (const id of ids) {
    const moves = await movesOf(sql, id);
    const { waiting } = progressOf(moves, finalSteps);
    const cause = moves.find((move) => move.id === waiting?.run_id);
    if (!waiting || !cause) continue;
    const { service, agent, labels, receivedAt } = cause;
    const session: WaitingSession = { session_id: id, service, agent, labels, ...waiting };
    const step = waiting.step ?? UNKNOWN;
    rows.push([id, service, agent ?? UNKNOWN, step, Math.floor(waiting.since), receivedAt, JSON.stringify(session)]);
  }
  await sql.run('DELETE FROM waiting_sessions WHERE session_id IN (?)', [ids]);
  await sql.insert('waiting_sessions', WAITING_COLUMNS, rows);
}

/** Where the session stood just before `time`. */
export async function stepBefore(sql: Sql, sessionId: string, time: number): Promise<string | undefined> {
  const earlier = (await movesOf(sql, sessionId)).flatMap(({ steps }) => steps).filter((change) => change.time < time);
  return earlier.sort((left, right) => left.time - right.time).at(-1)?.step;
}

export function waitingQueries(sql: Sql): Pick<Ledger, 'waitingSessions' | 'waitingByStep'> {
  return {
    async waitingSessions({ before = Number.MAX_SAFE_INTEGER, step, limit = DEFAULT_LIMIT } = {}) {
      const ofStep = step === undefined ? '' : 'AND step = ?';
      const rows = await sql.all<{ waiting: string }>(
        `SELECT waiting FROM waiting_sessions WHERE since < ? ${ofStep} ORDER BY since LIMIT ?`,
        [Math.ceil(before), ...(step === undefined ? [] : [step]), limit],
      );
      return rows.map(({ waiting }) => JSON.parse(waiting) as WaitingSession);
    },
    waitingByStep: () =>
      sql.all(
        `SELECT service, agent, step, COUNT(*) AS sessions, MIN(since) AS since FROM waiting_sessions
        GROUP BY service, agent, step ORDER BY service, agent, step`,
      ),
  };
}
