// BudgetWarning and BudgetExceeded, which follow the level of each subject under each budget.
import type { LevelChange } from '../../budgets/enforce.js';
import type { Budget } from '../../budgets/usage.js';
import type { BuiltinSettings } from '../../config/alerts.js';
import { labelOfScope } from '../../conventions.js';
import type { Finding, Origin } from '../alert.js';
import { finding, formatDuration, originOf, type Source, sentence } from './findings.js';

const ALERTS_ABOVE = { ok: ['BudgetWarning', 'BudgetExceeded'], warning: ['BudgetExceeded'], exceeded: [] };

const keyOf = ({ budgetId, subject }: LevelChange): string => `${budgetId} ${subject}`;

function formatAmount(amount: number, unit: Budget['unit']): string {
  const number = amount.toLocaleString(
    'en-US',
    amount < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 },
  );
  // Dollars are whole, or have cents.
  return unit === 'usd' ? `$${number.replace(/\.\d$/, '$&0')}` : `${number} tokens`;
}

function originOfSubject({ scope, service, agent }: Budget, subject: string): Source {
  const label = labelOfScope(scope);
  return {
    service: service || undefined,
    agent: scope === 'agent' ? subject : agent || undefined,
    session_id: scope === 'session' ? subject : undefined,
    run_id: scope === 'run' ? subject : undefined,
    runLabels: label === undefined ? undefined : { [label]: subject },
  };
}

/** A summary outlives an erasure, so it names no run, session or user. */
function describeSubject({ scope }: Budget, subject: string, { agent }: Origin): string {
  const label = labelOfScope(scope);
  if (label !== undefined) return `The ${label} ${subject}`;
  return scope === 'agent' ? subject : `A ${scope}${agent ? ` of ${agent}` : ''}`;
}

export function budgetFindings(builtin: BuiltinSettings, changes: readonly LevelChange[]): Finding[] {
  return changes.flatMap((change) => {
    const { subject, level, rise } = change;
    const name = level === 'exceeded' ? 'BudgetExceeded' : 'BudgetWarning';
    if (!rise || !builtin[name].enabled) return [];
    const { budget, used, cause } = rise;
    const origin = cause ? originOf(cause.action, cause.run) : originOfSubject(budget, subject);
    const who = describeSubject(budget, subject, origin);
    const [spent, limit] = [formatAmount(used, budget.unit), formatAmount(budget.limit, budget.unit)];
    const outcome = level === 'exceeded' && budget.pauses ? ' and is paused' : '';
    const window = formatDuration(budget.window_ms).replace(/^1 /, '');
    const summary = sentence`${who} has used ${spent} of its ${limit} per ${window}${outcome}.`;
    return [finding(name, builtin[name], summary, { ...origin, key: keyOf(change), lasts: true })];
  });
}

/** The findings that no longer hold, since their subject fell below their level. */
export const endedBudgetFindings = (changes: readonly LevelChange[]): Pick<Finding, 'name' | 'key'>[] =>
  changes.flatMap((change) =>
    change.rise ? [] : ALERTS_ABOVE[change.level].map((name) => ({ name, key: keyOf(change) })),
  );
