// An escalation stays open until a person closes it, however soon its alert resolves.
import type { Run } from '../actions/action.js';
import { covers, type Services } from '../config/roles.js';
import { BadQuery, type Filter, type Ledger, type Paging } from '../ledger/ledger.js';
import { cursorOf, limitOf } from '../ledger/query/pages.js';
import type { Sql } from '../ledger/sql.js';
import type { Escalation, SignOff } from './alert.js';
import { keepFirst, type Signature, saveAcknowledgements } from './sign-off.js';
import { lockAlerts } from './tables.js';

const RUNS_AT_ONCE = 1000;
/** After looking through so many batches of runs, a page ends, however short it is. */
const MAX_BATCHES = 10;
const COLUMNS = ['run_id', 'trace_id', 'run_time', 'escalations', 'closed_at', 'sign_off'];

export const ESCALATION_STATUSES = ['open', 'closed'] as const;

export interface EscalationQuery extends Filter, Paging {
  readonly status?: (typeof ESCALATION_STATUSES)[number];
}

export interface Escalations {
  /** Newest first. */
  escalations(
    query?: EscalationQuery,
    services?: Services,
  ): Promise<{ escalations: Escalation[]; next: string | null }>;
  /** By any id of its run. It also acknowledges the run's own `Escalation` alerts. Undefined when there is no such run. */
  closeEscalation(id: string, signature: Signature, services?: Services): Promise<SignOff | undefined>;
}

async function withClosings(sql: Sql, runs: readonly Run[]): Promise<Escalation[]> {
  const rows = await sql.all<{ run_id: string; escalations: number; sign_off: string }>(
    'SELECT run_id, escalations, sign_off FROM closed_escalations WHERE run_id IN (?)',
    [runs.map(({ id }) => id)],
  );
  const closings = new Map(rows.map((row) => [row.run_id, row]));
  return runs.map((run) => {
    const closing = closings.get(run.id);
    return closing && closing.escalations >= run.escalations ? { ...run, closed: JSON.parse(closing.sign_off) } : run;
  });
}

export const expireClosings = (sql: Sql, before: number): Promise<number> =>
  sql.run('DELETE FROM closed_escalations WHERE closed_at < ?', [before]);

export function createEscalations(ledger: Pick<Ledger, 'database' | 'within'>, now: () => number): Escalations {
  const { database } = ledger;

  /** The filter without the time after the newest run that was closed, where only open ones lie. */
  async function upToClosed(filter: Filter): Promise<Filter> {
    const [newest] = await database.all<{ time: number | null }>(
      'SELECT MAX(run_time) AS time FROM closed_escalations',
    );
    return { ...filter, until: Math.min(filter.until ?? Number.MAX_SAFE_INTEGER, (newest?.time ?? 0) + 1) };
  }

  return {
    async escalations({ status, limit: asked, cursor, ...given } = {}, services = undefined) {
      const limit = limitOf(asked);
      const filter = { ...(status === 'closed' ? await upToClosed(given) : given), escalated: true };
      const found: Escalation[] = [];
      let next: string | null | undefined = cursor;
      for (let batch = 0; batch < MAX_BATCHES && next !== null && found.length <= limit; batch++) {
        const page = await ledger
          .within(services)
          .runs({ ...filter, cursor: next, limit: batch === 0 ? limit + 1 : RUNS_AT_ONCE });
        const all = await withClosings(database, page.runs);
        found.push(...all.filter(({ closed }) => status === undefined || status === (closed ? 'closed' : 'open')));
        next = page.next;
      }
      const last = found.length > limit ? found[limit - 1] : undefined;
      return { escalations: found.slice(0, limit), next: last ? cursorOf([last.time, last.id]) : (next ?? null) };
    },

    async closeEscalation(id, signature, services) {
      const run = await ledger.within(services).run(id);
      if (!run || !covers(services, run.service)) return undefined;
      if (run.escalations === 0) throw new BadQuery('this run did not escalate');
      const signOff = { ...signature, time: now() };
      const standing = await database.transaction(async (sql) => {
        await lockAlerts(sql);
        const [earlier] = await withClosings(sql, [run]);
        if (earlier?.closed) return earlier.closed;
        await sql.run('DELETE FROM closed_escalations WHERE run_id = ?', [run.id]);
        await sql.insert('closed_escalations', COLUMNS, [
          [run.id, run.trace_id, Math.floor(run.time), run.escalations, signOff.time, JSON.stringify(signOff)],
        ]);
        const alerts = await sql.tuples<[number]>(
          "SELECT id FROM alerts WHERE trace_id = ? AND run_id = ? AND name = 'Escalation' AND occurrences = 1",
          [run.trace_id, run.id],
        );
        await saveAcknowledgements(sql, alerts.flat(), signOff);
        return signOff;
      });
      await database.sync();
      return keepFirst(standing, signature, 'closed this escalation');
    },
  };
}
