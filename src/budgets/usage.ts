// One budget's terms, and how much of it a subject has used.
import { roundUsd } from '../actions/summarise.js';
import type { BudgetLevel } from '../alerts/alert.js';
import { digestOf } from '../alerts/raise.js';
import type { BudgetSettings } from '../config/alerts.js';
import type { Sql } from '../ledger/sql.js';
import type { Scope } from '../net/budget-protocol.js';
import { type SpendFilter, type Standing, spentBy, standingsOf } from './tables.js';

export interface Budget extends SpendFilter {
  readonly scope: Scope;
  /** Changes with any setting but `warn_at`. */
  readonly id: string;
  readonly unit: 'usd' | 'tokens';
  readonly limit: number;
  readonly warnAt: number;
  readonly pauses: boolean;
}

export function toBudget({
  each,
  agent = '',
  service = '',
  usd,
  tokens = 0,
  per,
  warn_at,
  pause,
}: BudgetSettings): Budget {
  const unit = usd === undefined ? 'tokens' : 'usd';
  const terms = {
    scope: each,
    window_ms: Math.ceil(per),
    agent,
    service,
    unit,
    limit: usd ?? tokens,
    pauses: pause,
  } as const;
  return { ...terms, id: digestOf('budget', JSON.stringify(terms)), warnAt: roundUsd(terms.limit * warn_at) };
}

export const covers = (budget: Budget, service: string | undefined, agent: string): boolean =>
  (budget.service === '' || budget.service === service) && (budget.agent === '' || budget.agent === agent);

export const levelOf = (budget: Budget, used: number): BudgetLevel =>
  used >= budget.limit ? 'exceeded' : used >= budget.warnAt ? 'warning' : 'ok';

export interface Use {
  readonly standing: Standing;
  readonly used: number;
  readonly firstExpiry: number | undefined;
}

/** What each subject has used of the budget, less what a resume forgave. */
export async function usesOf(sql: Sql, budget: Budget, subjects: readonly string[], now: number): Promise<Use[]> {
  const standings = new Map((await standingsOf(sql, budget.id, subjects)).map((row) => [row.subject, row]));
  const totals = new Map((await spentBy(sql, budget, subjects, now)).map((row) => [row.subject, row]));
  const uses: Use[] = [];
  for (const subject of subjects) {
    const standing = standings.get(subject) ?? {
      budget: budget.id,
      subject,
      scope: budget.scope,
      service: budget.service,
      known_as: subject,
      level: 'ok',
      paused_at: null,
      forgiven_until: 0,
      forgiven: 0,
      review_at: 0,
    };
    const forgiving = standing.forgiven_until > now;
    const spent = forgiving
      ? (await spentBy(sql, budget, [subject], standing.forgiven_until - 1))[0]
      : totals.get(subject);
    const used = Math.max(roundUsd((spent?.[budget.unit] ?? 0) - (forgiving ? standing.forgiven : 0)), 0);
    uses.push({ standing, used, firstExpiry: spent?.first_expiry });
  }
  return uses;
}
