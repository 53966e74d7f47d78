// Feedback that names its run's trace is stored in that trace, and needs nothing more. Feedback that names only an
// invocation lies in a trace of its own, which is linked to the run's as soon as both are stored.
// This looks after each commit and never inside one, so that of two collectors with one half each, one sees both.
import { Gauge } from 'prom-client';
import type { Run } from '../../actions/action.js';
import type { RunChange } from '../../actions/change.js';
import type { Observability } from '../../observability.js';
import { createInTurn } from '../../queue/in-turn.js';
import { traceIdOf } from '../columns.js';
import { ask, clause, sql } from '../query/conditions.js';
import type { Store } from '../store.js';

const TRACES_AT_ONCE = 500;
/** So that an answer has the feedback that was just sent, unless a great deal was. */
const QUERY_WAIT_MS = 1000;

interface Waiting {
  readonly trace_id: string;
  readonly invocation_id: string | null;
}

type Named = Pick<Run, 'trace_id' | 'invocation_id'>;

export interface JoiningParts extends Observability {
  readonly store: Store;
  /** Resolves once the table of runs is whole after a start. */
  readonly recovered: () => Promise<void>;
  /** Assembles each of the traces with the one that it maps to, from now on. */
  readonly link: (links: ReadonlyMap<string, string>) => Promise<void>;
}

export interface Joining {
  /** Call it after each transaction. */
  wake(changes: readonly RunChange[]): void;
  /** Resolves once all that could be joined so far is. It never rejects. */
  done(): Promise<void>;
  /** The same, within a short time. */
  beforeQuery(): Promise<void>;
  /** Forgets the feedback from before this time. Gives the traces whose rows a later score has kept beyond it. */
  expire(before: number): Promise<string[]>;
  /** What is left is joined after the next start. */
  close(): Promise<void>;
}

export function createJoining({ store, recovered, link, log, registry }: JoiningParts): Joining {
  const { database } = store;
  const inTurn = createInTurn();
  let latest = Promise.resolve();
  /** After a start or a failure, a run may have come without its feedback being looked for. */
  let mayHaveMissed = true;
  let isClosed = false;

  new Gauge({
    name: 'agentcol_ledger_runs_awaited_by_feedback',
    help: 'Runs that feedback names and that have not arrived. If it keeps growing, feedback is sent with wrong ids.',
    registers: [registry],
    async collect() {
      const rows = await database.tuples<[number]>('SELECT COUNT(*) FROM waiting_feedback', []).catch(() => []);
      for (const [count] of rows) this.set(count);
    },
  });

  /** Of two runs with one invocation id, the later in `runs` gets the feedback. Gives what still waits. */
  async function join(waiting: readonly Waiting[], runs: readonly Named[]): Promise<Waiting[]> {
    const traces = new Set(runs.map((run) => run.trace_id));
    const byInvocation = new Map(runs.map((run) => [run.invocation_id, run.trace_id]));
    const links = new Map<string, string>();
    for (const { trace_id, invocation_id } of waiting) {
      const other = invocation_id === null || traces.has(trace_id) ? undefined : byInvocation.get(invocation_id);
      if (other !== undefined) links.set(trace_id, other);
    }
    if (links.size > 0) await link(links);
    const isJoined = ({ trace_id }: Waiting): boolean => traces.has(trace_id) || links.has(trace_id);
    const joined = waiting.filter(isJoined).map(({ trace_id }) => trace_id);
    if (joined.length > 0) await database.run('DELETE FROM waiting_feedback WHERE trace_id IN (?)', [joined]);
    return waiting.filter((each) => !isJoined(each));
  }

  async function storedRuns(waiting: readonly Waiting[]): Promise<Named[]> {
    const [traces, invocations] = [
      waiting.map((row) => row.trace_id),
      waiting.flatMap((row) => row.invocation_id ?? []),
    ];
    await recovered();
    return store.query({ tables: ['runs'] }, async (reader) =>
      ask<Named>(
        reader,
        sql`SELECT substr(run_id, 1, 32) AS trace_id, invocation_id FROM ${await reader.runs({ names: [[...traces, ...invocations]] })} r
        WHERE ${clause('substr(run_id, 1, 32) IN (?) OR invocation_id IN (?)', traces, invocations)} ORDER BY is_counted, time`,
      ),
    );
  }

  async function joinAll(changed: readonly Named[]): Promise<void> {
    if (mayHaveMissed) await database.run('UPDATE waiting_feedback SET is_new = 1');
    mayHaveMissed = false;
    if ((await database.all('SELECT 1 FROM waiting_feedback LIMIT 1')).length === 0) return;
    const named = await database.all<Waiting>(
      'SELECT * FROM waiting_feedback WHERE trace_id IN (?) OR invocation_id IN (?)',
      [changed.map((run) => run.trace_id), changed.flatMap((run) => run.invocation_id ?? [])],
    );
    await join(named, changed);
    while (!isClosed) {
      const fresh = await database.all<Waiting>(
        `SELECT * FROM waiting_feedback WHERE is_new = 1 LIMIT ${TRACES_AT_ONCE}`,
      );
      if (fresh.length === 0) return;
      const left = (await join(fresh, await storedRuns(fresh))).map(({ trace_id }) => trace_id);
      await database.run('UPDATE waiting_feedback SET is_new = 0 WHERE trace_id IN (?)', [left]);
    }
  }

  return {
    wake(changes) {
      const changed = changes.map(({ run: { trace_id, invocation_id } }) => ({ trace_id, invocation_id }));
      latest = inTurn(() => joinAll(changed)).catch((error: Error) => {
        if (!mayHaveMissed)
          log.error({ err: error }, `cannot join feedback to its runs: ${error.message}; trying again`);
        mayHaveMissed = true;
      });
    },
    done: () => latest,
    beforeQuery: () =>
      new Promise((resolve) => {
        const timer = setTimeout(resolve, QUERY_WAIT_MS);
        void latest.then(() => clearTimeout(timer)).then(resolve);
      }),
    close() {
      isClosed = true;
      return latest;
    },
    async expire(before) {
      if ((await database.all('SELECT 1 FROM feedback_places LIMIT 1')).length === 0) return [];
      const outlived = await store.query({ tables: ['runs'] }, async (reader) =>
        ask<{ run_id: string }>(
          reader,
          sql`SELECT run_id FROM ${await reader.runs()} r WHERE scores IS NOT NULL AND ${clause('received_at < ?', before)}`,
        ),
      );
      for (const table of ['feedback_places', 'waiting_feedback'])
        await database.run(`DELETE FROM ${table} WHERE received_at < ?`, [before]);
      return outlived.map(({ run_id }) => traceIdOf(run_id));
    },
  };
}
