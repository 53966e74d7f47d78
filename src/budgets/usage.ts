// One budget's terms, and how much of it a subject has used.
import { hash } from 'node:crypto';
import { roundUsd } from '../actions/summarise.js';
import type { BudgetSettings } from '../config/alerts.js';
import type { Sql } from '../ledger/sql.js';
import type { BudgetLevel } from './budget.js';
import { type SpendFilter, type StatusRow, spentBy, statusesOf } from './tables.js';

export interface Budget extends SpendFilter {
  /** Stored with its statuses. Changes with any setting but `warn_at`. */
  readonly id: string;
  readonly unit: 'usd' | 'tokens';
  readonly limit: number;
  readonly warnAt: number;
  readonly pauses: boolean;
  /** It stands for a budget without a service, in one service of a team. */
  readonly isTeamCopy?: true;
}

function toBudget(settings: BudgetSettings): Budget {
  const { each: scope, agent = '', service = '', usd, tokens = 0, per, warn_at, pause: pauses } = settings;
  const unit = usd === undefined ? 'tokens' : 'usd';
  const terms = { scope, window_ms: Math.ceil(per), agent, service, unit, limit: usd ?? tokens, pauses } as const;
  const id = hash('sha256', `budget\n${JSON.stringify(terms)}`, 'base64url').slice(0, 22);
  return { ...terms, id, warnAt: roundUsd(terms.limit * warn_at) };
}

/** A team can send any agent's, user's or tenant's name, so its spend may pause only its own service. */
function splitByTeam(settings: BudgetSettings, teamServices: readonly string[]): Budget[] {
  const budget = toBudget(settings);
  if (budget.service !== '' || !budget.pauses) return [budget];
  const copies = teamServices.map((service): Budget => ({ ...toBudget({ ...settings, service }), isTeamCopy: true }));
  return [{ ...budget, except: teamServices }, ...copies];
}

/** A budget that is written twice counts once. */
export function toBudgets(settings: readonly BudgetSettings[], teamServices: readonly string[]): Budget[] {
  const budgets = settings.flatMap((each) => splitByTeam(each, teamServices));
  return [...new Map(budgets.map((budget) => [budget.id, budget])).values()];
}

export const covers = (budget: Budget, service: string | undefined, agent: string): boolean =>
  (budget.service === '' ? !budget.except?.includes(service ?? '') : budget.service === service) &&
  (budget.agent === '' || budget.agent === agent);

export const levelOf = (budget: Budget, used: number): BudgetLevel =>
  used >= budget.limit ? 'exceeded' : used >= budget.warnAt ? 'warning' : 'ok';

export interface Usage {
  readonly subject: string;
  readonly used: number;
  readonly firstExpiry: number | undefined;
  readonly status: StatusRow | undefined;
}

/** What each subject has used of the budget, less what a resume forgave. */
export async function usageOf(sql: Sql, budget: Budget, subjects: readonly string[], now: number): Promise<Usage[]> {
  if (subjects.length === 0) return [];
  const statuses = new Map((await statusesOf(sql, budget.id, subjects)).map((row) => [row.subject, row]));
  const totals = new Map((await spentBy(sql, budget, subjects, now)).map((row) => [row.subject, row]));
  const usage: Usage[] = [];
  for (const subject of subjects) {
    const status = statuses.get(subject);
    const resumed = status && status.forgiven_until > now ? status : undefined;
    const [spent] = resumed ? await spentBy(sql, budget, [subject], resumed.forgiven_until - 1) : [totals.get(subject)];
    const used = Math.max(roundUsd((spent?.[budget.unit] ?? 0) - (resumed?.forgiven ?? 0)), 0);
    usage.push({ subject, used, firstExpiry: spent?.first_expiry, status });
  }
  return usage;
}
