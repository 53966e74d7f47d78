// The built-in alerts that a run's own actions give away.
import { type Action, type Run, UNKNOWN } from '../../actions/action.js';
import type { RunChange } from '../../actions/change.js';
import type { BuiltinSettings } from '../../config/alerts.js';
import type { Finding } from '../alert.js';
import { finding, originOf, printable, sentence, whoDid } from './findings.js';

type Raise = (name: keyof BuiltinSettings, action: Action, summary: string, key?: string) => void;

const bracketed = (label: string | undefined): string => (label ? ` (${printable(label)})` : '');

const isFailure = (action: Action | undefined): boolean =>
  action?.kind === 'error' || (action?.kind === 'agent' && action.outcome === 'error');

function isLowScore(action: Action | undefined, limits: BuiltinSettings['LowEvaluationScore']): boolean {
  const { name = '', score } = action?.evaluation ?? {};
  const limit = Object.hasOwn(limits.evaluations, name) ? limits.evaluations[name] : limits.below;
  return score !== undefined && limit !== undefined && score < limit;
}

export const credentialSummary = (service: string, detector: string): string =>
  sentence`${service} sent a credential (${detector}). The collector masked it; it may need rotating.`;

function blockedSummary(action: Action, run: Run): string {
  const what = action.kind === 'tool_call' ? `call of ${action.tool ?? 'a tool'}` : action.kind.replace('_', ' ');
  const policy = action.policy ? sentence`The policy ${action.policy}` : 'A guardrail';
  return `${policy}${sentence` blocked the ${what} of ${action.agent ?? run.agent ?? action.service}`}${bracketed(action.reason)}.`;
}

/** An agent that a blocked call brought to an end is no second block. */
const endedByBlock = (action: Action, actions: readonly Action[]): boolean =>
  action.kind === 'agent' &&
  actions.some(
    (other) => other.parent_id === action.id && other.outcome === 'blocked' && other.policy === action.policy,
  );

function checkAction(
  settings: BuiltinSettings,
  action: Action,
  previous: Action | undefined,
  { run, actions }: RunChange,
  raise: Raise,
): void {
  if (action.kind === 'escalation' && !previous) {
    raise('Escalation', action, `${sentence`${whoDid(action, run)} escalated`}${bracketed(action.reason)}.`);
  }
  if (action.outcome === 'blocked' && previous?.outcome !== 'blocked' && !endedByBlock(action, actions)) {
    raise('GuardrailBlocked', action, blockedSummary(action, run));
  }
  const limits = settings.LowEvaluationScore;
  if (action.evaluation && isLowScore(action, limits) && !isLowScore(previous, limits)) {
    const { name = 'an evaluation', score = 0 } = action.evaluation;
    raise('LowEvaluationScore', action, sentence`${whoDid(action, run)} scored ${score} in ${name}.`);
  }
  if (!action.credentials_masked) return;
  for (const detector of action.credentials_masked) {
    if (previous?.credentials_masked?.includes(detector)) continue;
    // A credential in a prompt's history is on every later call of the run.
    raise(
      'CredentialInTelemetry',
      action,
      credentialSummary(action.service, detector),
      `${action.trace_id} ${detector}`,
    );
  }
}

/** One failure usually ends every agent above it, so a run alerts once, for the innermost. */
function checkFailure({ run, actions, revisions }: RunChange, raise: Raise): void {
  const fresh = revisions.filter(({ action, previous }) => isFailure(action) && !isFailure(previous));
  const innermost = fresh.at(-1)?.action;
  if (!innermost || actions.filter(isFailure).length > fresh.length) return;
  raise('AgentError', innermost, `${sentence`${whoDid(innermost, run)} failed`}${bracketed(innermost.error_type)}.`);
}

/** For each group that this change added to and that has reached `repeats` members, the member that reached it. */
function findRepeats(
  { actions, revisions }: RunChange,
  repeats: number,
  groupOf: (action: Action) => string | undefined,
): [group: string, action: Action][] {
  const counts = new Map<string, number>();
  const reached: [string, Action][] = [];
  for (const action of actions) {
    const group = groupOf(action);
    if (group === undefined) continue;
    const count = (counts.get(group) ?? 0) + 1;
    counts.set(group, count);
    if (count === repeats) reached.push([group, action]);
  }
  if (reached.length === 0) return reached;
  const changed = new Set(revisions.map(({ action }) => groupOf(action)));
  return reached.filter(([group]) => changed.has(group));
}

const sameCall = (action: Action): string | undefined =>
  action.kind === 'tool_call' && action.argument_fingerprint !== undefined
    ? `${action.argument_fingerprint} ${action.tool}`
    : undefined;

const sameHandoff = (action: Action): string | undefined =>
  action.kind === 'handoff' && action.to !== undefined ? JSON.stringify([action.agent, action.to]) : undefined;

function mostCallsOfOneTool({ tool_calls, blocked }: Run): number {
  let most = 0;
  for (const tool in tool_calls) most = Math.max(most, tool_calls[tool] ?? 0);
  return most + blocked;
}

function checkLoops({ ToolLoop, HandoffLoop }: BuiltinSettings, change: RunChange, raise: Raise): void {
  const { run } = change;
  if (
    ToolLoop.enabled &&
    run.action_count - run.model_calls >= ToolLoop.repeats &&
    mostCallsOfOneTool(run) >= ToolLoop.repeats
  ) {
    for (const [group, action] of findRepeats(change, ToolLoop.repeats, sameCall)) {
      const { tool = UNKNOWN } = action;
      const summary = sentence`${whoDid(action, run)} called ${tool} ${ToolLoop.repeats} times with the same arguments.`;
      if (!ToolLoop.ignore.includes(tool)) raise('ToolLoop', action, summary, `${run.id} ${group}`);
    }
  }
  if (HandoffLoop.enabled && run.handoffs >= HandoffLoop.repeats) {
    for (const [, action] of findRepeats(change, HandoffLoop.repeats, sameHandoff)) {
      const summary = sentence`${whoDid(action, run)} handed off to ${action.to ?? UNKNOWN} ${HandoffLoop.repeats} times in one run.`;
      raise('HandoffLoop', action, summary, run.id);
    }
  }
}

export function applyBuiltins(settings: BuiltinSettings, change: RunChange, findings: Finding[]): void {
  const { run, revisions } = change;
  const raise: Raise = (name, action, summary, key) => {
    if (settings[name].enabled)
      findings.push(finding(name, settings[name], summary, { ...originOf(action, run), key }));
  };
  let hasFailure = false;
  for (const { action, previous } of revisions) {
    checkAction(settings, action, previous, change, raise);
    hasFailure ||= isFailure(action);
  }
  if (hasFailure) checkFailure(change, raise);
  checkLoops(settings, change, raise);
}
