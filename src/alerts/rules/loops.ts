// ToolLoop and HandoffLoop: a run repeats a call.
import { type Action, type Run, UNKNOWN } from '../../actions/action.js';
import type { RunChange } from '../../actions/change.js';
import type { BuiltinSettings } from '../../config/alerts.js';
import { hashText } from '../../otlp/hash.js';
import type { Finding } from '../alert.js';
import { finding, originOf, sentence, whoDid } from './findings.js';
import { countOf, type OpenRun } from './open-runs.js';

type Settings = Pick<BuiltinSettings, 'ToolLoop' | 'HandoffLoop'>;

/** Equal for calls that repeat each other, and undefined for an action that cannot be part of a loop. */
function hashOf({ ToolLoop, HandoffLoop }: Settings, action: Action): number | undefined {
  if (action.kind === 'tool_call') {
    const { argument_fingerprint: fingerprint, tool = UNKNOWN } = action;
    if (fingerprint === undefined || !ToolLoop.enabled || ToolLoop.ignore.includes(tool)) return undefined;
    return hashText(fingerprint, hashText(tool, 0));
  }
  if (action.kind !== 'handoff' || action.to === undefined || !HandoffLoop.enabled) return undefined;
  return hashText(action.to, hashText(action.agent ?? '', 1));
}

function mayLoop({ ToolLoop, HandoffLoop }: Settings, run: Run): boolean {
  if (run.handoffs >= HandoffLoop.repeats) return true;
  if (run.action_count - run.model_calls < ToolLoop.repeats) return false;
  for (const tool in run.tool_calls) if ((run.tool_calls[tool] ?? 0) + run.blocked >= ToolLoop.repeats) return true;
  return false;
}

function loopFinding({ ToolLoop, HandoffLoop }: Settings, action: Action, run: Run, formerRunId?: string): Finding {
  const who = whoDid(action, run);
  const call = action.kind === 'tool_call' ? ` ${action.argument_fingerprint} ${action.tool}` : '';
  const more = { ...originOf(action, run), key: run.id + call, formerKey: formerRunId && formerRunId + call };
  if (action.kind === 'handoff') {
    const summary = sentence`${who} handed off to ${action.to ?? UNKNOWN} ${HandoffLoop.repeats} times in one run.`;
    return finding('HandoffLoop', HandoffLoop, summary, more);
  }
  const summary = sentence`${who} called ${action.tool ?? UNKNOWN} ${ToolLoop.repeats} times with the same arguments.`;
  return finding('ToolLoop', ToolLoop, summary, more);
}

/** The calls that the change revised, each with the run that it was in before, if that was another. */
function revisedCalls(settings: Settings, { run, revisions }: RunChange): Map<number | undefined, string | undefined> {
  const formerRunIds = new Map<number | undefined, string | undefined>();
  for (const { action, previous } of revisions) {
    const hash = hashOf(settings, action);
    formerRunIds.set(hash, formerRunIds.get(hash) ?? (previous?.run_id === run.id ? undefined : previous?.run_id));
  }
  return formerRunIds;
}

/** Returns by hash how often the run has made each of the change's calls. */
export function findLoops(
  settings: Settings,
  change: RunChange,
  open: OpenRun | undefined,
  findings: Finding[],
): Map<number, number> | undefined {
  const { run, actions, isWhole } = change;
  if (isWhole && !run.in_progress && !mayLoop(settings, run)) return undefined;
  let counts: Map<number, number> | undefined;
  let revised: ReturnType<typeof revisedCalls> | undefined;
  for (const action of actions) {
    const hash = hashOf(settings, action);
    if (hash === undefined) continue;
    counts ??= new Map();
    const count = (counts.get(hash) ?? (isWhole ? 0 : countOf(open, hash))) + 1;
    counts.set(hash, count);
    if (count !== (action.kind === 'handoff' ? settings.HandoffLoop : settings.ToolLoop).repeats) continue;
    revised ??= revisedCalls(settings, change);
    // The key of an old loop expires, so a late span must not find the loop again unless it is part of it.
    if (open || revised.has(hash)) findings.push(loopFinding(settings, action, run, revised.get(hash)));
  }
  return counts;
}
