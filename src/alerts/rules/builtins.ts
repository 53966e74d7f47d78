// The built-in alerts that follow from a run's own actions.
import type { Action, Run } from '../../actions/action.js';
import type { Revision, RunChange } from '../../actions/change.js';
import type { BuiltinSettings } from '../../config/alerts.js';
import { isLowerBetter, type ScoreSettings } from '../../config/scores.js';
import type { Finding } from '../alert.js';
import { finding, originOf, printable, sentence, whoDid } from './findings.js';
import { findLoops } from './loops.js';
import type { OpenRun, RunUpdate } from './open-runs.js';

type Settings = BuiltinSettings & { readonly scores: ScoreSettings };
type Raise = (name: keyof BuiltinSettings, action: Action, summary: string, key?: string) => void;

const bracketed = (label: string | undefined): string => (label ? ` (${printable(label)})` : '');

const isFailure = (action: Action | undefined): boolean =>
  action?.kind === 'error' || (action?.kind === 'agent' && action.outcome === 'error');

function isBadScore(action: Action | undefined, { LowEvaluationScore: limits, scores }: Settings): boolean {
  const { name = '', score } = action?.evaluation ?? {};
  const isReversed = isLowerBetter(scores, name);
  const general = isReversed ? limits.above : limits.below;
  const limit = Object.hasOwn(limits.evaluations, name) ? limits.evaluations[name] : general;
  return score !== undefined && limit !== undefined && (isReversed ? score > limit : score < limit);
}

export const credentialSummary = (service: string, detector: string): string =>
  sentence`${service} sent a credential (${detector}). The collector masked it; it may need rotating.`;

function blockedSummary(action: Action, run: Run): string {
  const what = action.kind === 'tool_call' ? `call of ${action.tool ?? 'a tool'}` : action.kind.replace('_', ' ');
  const policy = action.policy ? sentence`The policy ${action.policy}` : 'A guardrail';
  return `${policy}${sentence` blocked the ${what} of ${action.agent ?? run.agent ?? action.service}`}${bracketed(action.reason)}.`;
}

/** An agent that ended because a call of its own was blocked is no second block. Returns the last block. */
function checkBlocks(
  { run, actions, revisions, isWhole }: RunChange,
  open: OpenRun | undefined,
  raise: Raise,
): Action | undefined {
  const blocked = actions.filter(({ outcome }) => outcome === 'blocked');
  const blockedChildren = new Set(blocked.map(({ parent_id, policy }) => `${parent_id} ${policy}`));
  // A call in an earlier piece did not know its parent yet, so only its time tells whose it was.
  const earlier = isWhole ? undefined : open?.lastBlock;
  const endedByBlock = ({ id, policy, time, duration_ms = 0 }: Action): boolean =>
    blockedChildren.has(`${id} ${policy}`) ||
    (earlier !== undefined && earlier.policy === policy && earlier.time >= time && earlier.time <= time + duration_ms);
  for (const { action, previous } of revisions) {
    if (action.outcome !== 'blocked' || previous?.outcome === 'blocked') continue;
    if (action.kind !== 'agent' || !endedByBlock(action))
      raise('GuardrailBlocked', action, blockedSummary(action, run));
  }
  return blocked.at(-1);
}

function checkAction(settings: Settings, { action, previous }: Revision, run: Run, raise: Raise): void {
  if (action.kind === 'escalation' && !previous) {
    raise('Escalation', action, `${sentence`${whoDid(action, run)} escalated`}${bracketed(action.reason)}.`);
  }
  if (action.evaluation && isBadScore(action, settings) && !isBadScore(previous, settings)) {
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
function checkFailure({ run, actions, revisions, isWhole }: RunChange, raise: Raise): void {
  const fresh = revisions.filter(({ action, previous }) => isFailure(action) && !isFailure(previous));
  const innermost = fresh.at(-1)?.action;
  if (!innermost || actions.filter(isFailure).length > fresh.length) return;
  const summary = `${sentence`${whoDid(innermost, run)} failed`}${bracketed(innermost.error_type)}.`;
  // A further piece does not show the failures before it, so a run that is still open needs a key.
  raise('AgentError', innermost, summary, isWhole && !run.in_progress ? undefined : run.id);
}

/** `open` is what earlier changes left of the run. Returns what this one adds to that. */
export function applyBuiltins(
  settings: Settings,
  change: RunChange,
  open: OpenRun | undefined,
  findings: Finding[],
): RunUpdate | undefined {
  const { run, revisions, isWhole } = change;
  const raise: Raise = (name, action, summary, key) => {
    if (settings[name].enabled)
      findings.push(finding(name, settings[name], summary, { ...originOf(action, run), key }));
  };
  let hasFailure = false;
  for (const revision of revisions) {
    checkAction(settings, revision, run, raise);
    hasFailure ||= isFailure(revision.action);
  }
  const lastBlock = run.blocked > 0 ? checkBlocks(change, open, raise) : undefined;
  if (hasFailure) checkFailure(change, raise);
  const counts = findLoops(settings, change, open, findings);
  if (isWhole && !run.in_progress) return open && { runId: run.id, replaces: true };
  return counts || lastBlock || (open && isWhole) ? { runId: run.id, replaces: isWhole, counts, lastBlock } : undefined;
}
