// What the API, the page and the commands ask of budgets.
import type { Ledger } from '../ledger/ledger.js';
import type { Sql } from '../ledger/sql.js';
import type { BudgetReport, Pause, Target } from './budget.js';
import { forgiveSpend, type LevelChange } from './enforce.js';
import { addPause, listPauses, MAX_LISTED_PAUSES, removePauses, topSpenders } from './tables.js';
import { asKnown } from './targets.js';
import { type Budget, levelOf, usageOf } from './usage.js';

const REPORTED_SUBJECTS = 20;

export interface BudgetControl {
  budgets(): Promise<{ budgets: BudgetReport[]; pauses: Pause[] }>;
  /** Holds until `resume`. */
  pause(target: Target): Promise<void>;
  /** Lifts an operator's pause, and gives a fresh allowance under each budget that paused. False if none did either. */
  resume(target: Target): Promise<boolean>;
}

export interface ControlDependencies {
  readonly ledger: Pick<Ledger, 'database' | 'run'>;
  readonly budgets: () => readonly Budget[];
  /** Called inside the transaction that changed the levels. */
  readonly onLevels: (sql: Sql, changes: readonly LevelChange[]) => Promise<unknown>;
  readonly now: () => number;
}

async function report(sql: Sql, budget: Budget, now: number): Promise<BudgetReport[]> {
  const { scope, agent, service, unit, limit, window_ms } = budget;
  const subjects = (await topSpenders(sql, budget, unit, now, REPORTED_SUBJECTS)).map(({ subject }) => subject);
  // An unused copy would tell a team the names of other teams' agents.
  if (budget.isTeamCopy && subjects.length === 0) return [];
  if (scope === 'agent' && agent !== '' && subjects.length === 0) subjects.push(agent);
  const use = (await usageOf(sql, budget, subjects, now)).map(({ subject, used, status }) => ({
    id: subject,
    pause_id: status?.known_as === subject ? undefined : status?.known_as,
    used,
    level: levelOf(budget, used),
    paused: status !== undefined && status.paused_at !== null,
  }));
  return [
    { each: scope, agent: agent || undefined, service: service || undefined, unit, limit, per_ms: window_ms, use },
  ];
}

export function createBudgetControl({ ledger, budgets, onLevels, now }: ControlDependencies): BudgetControl {
  const { database } = ledger;

  return {
    budgets: async () => ({
      budgets: (await Promise.all(budgets().map((budget) => report(database, budget, now())))).flat(),
      pauses: await listPauses(database, '', MAX_LISTED_PAUSES),
    }),

    async pause(target) {
      const known = await asKnown(ledger, target);
      await database.transaction((sql) => addPause(sql, known, now()));
      await database.sync();
    },

    async resume(target) {
      const known = await asKnown(ledger, target);
      const lifted = await database.transaction(async (sql) => {
        const pauses = await removePauses(sql, known.scope, [known.id, target.id], known.service ?? '');
        const levels = await forgiveSpend(sql, budgets(), known, now());
        await onLevels(sql, levels);
        return pauses + levels.length;
      });
      await database.sync();
      return lifted > 0;
    },
  };
}
