// A line for each thing that is paused or is among a budget's largest spenders, however many budgets and pauses name it.
import type { BudgetReport, BudgetUse, Pause, Target } from '../../budgets/budget.js';

export const SHOWN_PER_BUDGET = 5;

export interface Budgets {
  readonly budgets: readonly BudgetReport[];
  readonly pauses: readonly Pause[];
}

export interface Line {
  readonly key: string;
  readonly target: Target;
  /** Empty unless it is paused. */
  readonly reasons: readonly Pause['reason'][];
  readonly spends: readonly { readonly budget: BudgetReport; readonly use: BudgetUse }[];
}

const keyOf = ({ scope, id, service }: Target): string => JSON.stringify([scope, id, service]);

/** What is paused comes first. */
export function linesOf({ budgets, pauses }: Budgets): Line[] {
  const lines = new Map<string, Line>();
  const pausedKeys = new Set(pauses.map(keyOf));
  function lineOf({ scope, id, service }: Target): Line {
    // A pause in every service covers the one, and so does its end.
    const target = pausedKeys.has(keyOf({ scope, id })) ? { scope, id } : { scope, id, service };
    return lines.get(keyOf(target)) ?? { key: keyOf(target), target, reasons: [], spends: [] };
  }
  function addReason(line: Line, reason: Pause['reason']): void {
    lines.set(line.key, { ...line, reasons: [...new Set([...line.reasons, reason])] });
  }
  for (const budget of budgets) {
    for (const [rank, use] of budget.use.entries()) {
      const line = lineOf({ scope: budget.each, id: use.pause_id ?? use.id, service: budget.service });
      if (rank >= SHOWN_PER_BUDGET && !pausedKeys.has(line.key)) continue;
      const spending = { ...line, spends: [...line.spends, { budget, use }] };
      if (use.paused) addReason(spending, 'budget_exceeded');
      else lines.set(line.key, spending);
    }
  }
  for (const pause of pauses) addReason(lineOf(pause), pause.reason);
  return [...lines.values()].sort((left, right) => Number(right.reasons.length > 0) - Number(left.reasons.length > 0));
}

/** The lines in the places that they had. One that is gone stays, no longer paused, and new ones come last. */
export function inPlace(before: readonly Line[], lines: readonly Line[]): Line[] {
  const fresh = new Map(lines.map((line) => [line.key, line]));
  const kept = before.map((line) => fresh.get(line.key) ?? { ...line, reasons: [], spends: [] });
  for (const { key } of before) fresh.delete(key);
  return [...kept, ...fresh.values()];
}
