// BudgetUnpriced: a budget in dollars cannot count a call that has no price, and would never be reached.
import type { RunChange } from '../../actions/change.js';
import { agentOf, subjectReader } from '../../budgets/spend.js';
import { type Budget, covers } from '../../budgets/usage.js';
import type { BuiltinSettings } from '../../config/alerts.js';
import type { Finding } from '../alert.js';
import { finding, originOf, sentence, whoDid } from './findings.js';

/** One finding for each service and model. */
export function findUnpricedSpend(
  settings: BuiltinSettings['BudgetUnpriced'],
  budgets: readonly Budget[],
  changes: readonly RunChange[],
): Finding[] {
  const inDollars = budgets.filter(({ unit }) => unit === 'usd');
  if (!settings.enabled || inDollars.length === 0) return [];
  const findings = new Map<string, Finding>();
  for (const { run, revisions } of changes) {
    if (run.unpriced_calls === 0) continue;
    for (const { action } of revisions) {
      if (!action.unpriced) continue;
      const { service, model = 'a model without a name' } = action;
      const key = JSON.stringify([service, model]);
      const applies = (budget: Budget): boolean =>
        covers(budget, service, agentOf(action)) && subjectReader(budget.scope)(action) !== undefined;
      if (findings.has(key) || !inDollars.some(applies)) continue;
      const summary = sentence`${whoDid(action, run)} called ${model}, which has no known price, so its budget in dollars does not count these calls. Add the model under prices.`;
      findings.set(key, finding('BudgetUnpriced', settings, summary, { ...originOf(action, run), key }));
    }
  }
  return [...findings.values()];
}
