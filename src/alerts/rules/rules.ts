// The user's own rules on actions.
import type { Action } from '../../actions/action.js';
import type { RunChange } from '../../actions/change.js';
import type { RuleSettings } from '../../config/alerts.js';
import { type LabelSettings, labelAttributes } from '../../config/labels.js';
import { SettingError } from '../../config/setting-error.js';
import type { Finding } from '../alert.js';
import type { Condition } from './cel.js';
import { finding, originOf, sentence, whoDid } from './findings.js';

export interface Rule extends RuleSettings {
  readonly condition: Condition;
}

/** Why a rule may not fire when its author expects it to. */
export type RuleProblem =
  | { readonly rule: string; readonly failure: string; readonly untrackedKey?: undefined }
  | { readonly rule: string; readonly failure?: undefined; readonly untrackedKey: string };

/** Rejects with a `SettingError` for the first bad rule. */
export async function compileRules(rules: readonly RuleSettings[], labels: LabelSettings): Promise<Rule[]> {
  if (rules.length === 0) return [];
  const { compileCondition } = await import('./cel.js');
  return rules.map((rule, index) => {
    try {
      return { ...rule, condition: compileCondition(rule.when, Object.keys(labelAttributes(labels))) };
    } catch (cause) {
      throw new SettingError(`alerts.rules.${index}.when`, `rule ${rule.name}, ${(cause as Error).message}`, { cause });
    }
  });
}

function reportUntracked(
  { name, condition }: Rule,
  { state_keys = [], state = {} }: Action,
  problems: RuleProblem[],
): void {
  for (const key of state_keys) {
    if (condition.stateKeys.has(key) && !Object.hasOwn(state, key)) problems.push({ rule: name, untrackedKey: key });
  }
}

/** A rule fires when an action starts to match, so a later report of the same action does not fire it again. */
export function applyRule(
  rule: Rule,
  { run, revisions }: RunChange,
  findings: Finding[],
  problems: RuleProblem[],
): void {
  for (const { action, previous } of revisions) {
    if (action.state_keys && !previous?.state_keys) reportUntracked(rule, action, problems);
    if (previous && !rule.condition.differs(previous, action)) continue;
    const verdict = rule.condition.test(action);
    if (verdict === false) continue;
    const before = previous ? rule.condition.test(previous) : false;
    if (verdict !== true) {
      if (typeof before === 'boolean') problems.push({ rule: rule.name, failure: verdict.failure });
    } else if (before !== true) {
      const what = action.tool ?? action.model ?? action.kind.replace('_', ' ');
      const summary = rule.summary ?? sentence`${whoDid(action, run)} matched the rule ${rule.name} (${what}).`;
      findings.push(finding(rule.name, rule, summary, originOf(action, run)));
    }
  }
}
