// What the API, the page and the commands ask of alerts and budgets.

import type { Budgets } from '../budgets/enforce.js';
import { MAX_LISTED_PAUSES, toPause } from '../budgets/guard.js';
import { addPause, listPauses, removePauses } from '../budgets/tables.js';
import { BadQuery, type Ledger, type Paging } from '../ledger/ledger.js';
import type { Alert, BudgetReport, Pause, Target } from './alert.js';
import { type Links, statusAt, toAlert } from './delivery/messages.js';
import { type AlertQuery, findAlerts } from './tables.js';

const DEFAULT_PAGE = 50;

export interface Control {
  /** Newest first. */
  list(query?: AlertQuery & Paging): Promise<{ alerts: Alert[]; next: string | null }>;
  budgets(): Promise<{ budgets: BudgetReport[]; pauses: Pause[] }>;
  /** Holds until `resume`. */
  pause(target: Target): Promise<void>;
  /** Lifts an operator's pause, and gives a fresh allowance under each budget that paused. False if none did either. */
  resume(target: Target): Promise<boolean>;
}

export function createControl(
  ledger: Pick<Ledger, 'database' | 'run'>,
  budgets: () => Budgets,
  links: () => Links,
  now: () => number,
): Control {
  const { database } = ledger;

  /** A person may name a run by any of its ids; its agent knows only one. */
  async function asKnown(target: Target): Promise<Target> {
    const run = target.scope === 'run' ? await ledger.run(target.id) : undefined;
    return run ? { ...target, id: run.invocation_id ?? run.trace_id } : target;
  }

  return {
    async list({ cursor, limit = DEFAULT_PAGE, ...query } = {}) {
      if (cursor !== undefined && !/^\d{1,16}$/.test(cursor))
        throw new BadQuery("cursor: give the last answer's `next`");
      const at = now();
      const rows = await findAlerts(
        database,
        { ...query, beforeId: cursor ? Number(cursor) : undefined },
        limit + 1,
        at,
      );
      const alerts = rows.slice(0, limit).map((row) => toAlert(row, statusAt(row, at), links()));
      return { alerts, next: rows.length > limit ? (alerts.at(-1)?.id ?? null) : null };
    },

    budgets: async () => ({
      budgets: await budgets().report(database, now()),
      pauses: (await listPauses(database, '', MAX_LISTED_PAUSES)).map(toPause),
    }),

    async pause(target) {
      const { scope, id, service = '' } = await asKnown(target);
      await database.transaction((sql) => addPause(sql, scope, id, service, now()));
      await database.sync();
    },

    async resume(target) {
      const known = await asKnown(target);
      const lifted = await database.transaction(async (sql) => {
        const pauses = await removePauses(sql, known.scope, [known.id, target.id], known.service ?? '');
        return pauses + (await budgets().forgive(sql, known, now()));
      });
      await database.sync();
      return lifted > 0;
    },
  };
}
