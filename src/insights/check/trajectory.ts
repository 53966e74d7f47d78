// What is compared with a baseline: one run, or the runs of one session taken together.
import { type Run, UNKNOWN } from '../../actions/action.js';
import { append } from '../../actions/multimap.js';
import { foldRepeats } from '../../actions/path.js';
import { progressOf } from '../../actions/session.js';
import { roundUsd } from '../../actions/summarise.js';
import type { RunOutcome } from '../../conventions.js';
import type { Figure } from './baseline.js';

export const SCENARIO_LABEL = 'scenario';

export interface RunWithPath extends Run {
  readonly path: readonly string[];
  /** Its model asked for a tool, and none of all the runs has a tool call: tools are not instrumented. */
  readonly hidesTools: boolean;
}

export interface Trajectory {
  /** `run ID` or `session ID`. */
  readonly subject: string;
  readonly path: readonly string[];
  /** The path's entries, and the tools that only hand off. */
  readonly called: ReadonlySet<string>;
  readonly outcome: RunOutcome;
  readonly escalated: boolean;
  readonly steps: readonly string[];
  readonly figures: Readonly<Record<Figure, number>>;
  /** Why a figure may be too low. */
  readonly gaps: Readonly<Partial<Record<Figure, string>>>;
  /** Why the run itself is not all there. */
  readonly incomplete?: string;
}

const labelOf = (run: Run): string | undefined => run.labels?.[SCENARIO_LABEL];
export const scenarioOf = (run: Run): string => labelOf(run) ?? run.agent ?? UNKNOWN;

function whyIncomplete(runs: readonly Run[]): string | undefined {
  if (runs.some(({ outcome }) => outcome === 'partial')) return 'only its log records came; export every trace too';
  if (runs.some((run) => run.in_progress)) return 'its outermost span never came; end and flush all spans before exit';
  return undefined;
}

/** The runs are oldest first, and there is at least one. */
function join(subject: string, runs: readonly RunWithPath[]): Trajectory {
  const sum = (of: (run: Run) => number): number => runs.reduce((total, run) => total + of(run), 0);
  const path = foldRepeats(runs.flatMap((run) => run.path));
  const ending = runs.find((run) => run.outcome === 'error') ?? runs.find((run) => run.outcome === 'blocked');
  const noUsage = sum((run) => run.calls_without_usage) > 0 ? 'a model call reported no usage' : undefined;
  const noPrice = sum((run) => run.unpriced_calls) > 0 ? 'a model has no price; give one with --config' : undefined;
  const noTools = runs.some(({ hidesTools }) => hidesTools)
    ? 'a model asked for a tool, and no tool call was reported; instrument the tools too'
    : undefined;
  return {
    subject,
    path,
    called: new Set([...path, ...runs.flatMap((run) => Object.keys(run.tool_calls))]),
    outcome: (ending ?? (runs.at(-1) as Run)).outcome,
    escalated: sum((run) => run.escalations) > 0,
    steps: progressOf(runs, []).path.map(({ step }) => step),
    figures: {
      model_calls: sum((run) => run.model_calls),
      tool_calls: sum((run) => Object.values(run.tool_calls).reduce((total, calls) => total + calls, 0)),
      tool_errors: sum((run) => run.tool_errors),
      blocked: sum((run) => run.blocked),
      tokens: sum((run) => run.input_tokens + run.output_tokens),
      cost_usd: roundUsd(sum((run) => run.cost_usd)),
    },
    gaps: { tokens: noUsage, cost_usd: noPrice ?? noUsage, tool_calls: noTools, tool_errors: noTools },
    incomplete: whyIncomplete(runs),
  };
}

export type SessionRuns = [RunWithPath, ...RunWithPath[]];

/** Tests often share one session id, so a run with another scenario label begins a new session. */
export function sessionsOf(runs: readonly RunWithPath[]): SessionRuns[] {
  const sessions: SessionRuns[] = [];
  const latest = new Map<string | undefined, SessionRuns>();
  for (const run of runs) {
    const session = run.session_id === undefined ? undefined : latest.get(run.session_id);
    if (session && (labelOf(run) === undefined || labelOf(run) === scenarioOf(session[0]))) session.push(run);
    else {
      const started: SessionRuns = [run];
      sessions.push(started);
      latest.set(run.session_id, started);
    }
  }
  return sessions;
}

/** By scenario. A session belongs to the scenario of its first run. The runs are oldest first. */
export function trajectoriesOf(
  runs: readonly RunWithPath[],
  isPerSession: (scenario: string) => boolean,
): Map<string, Trajectory[]> {
  const byScenario = new Map<string, Trajectory[]>();
  for (const session of sessionsOf(runs)) {
    const [first] = session;
    if (first.session_id !== undefined && isPerSession(scenarioOf(first))) {
      append(byScenario, scenarioOf(first), join(`session ${first.session_id}`, session));
    } else for (const run of session) append(byScenario, scenarioOf(run), join(`run ${run.id}`, [run]));
  }
  return byScenario;
}
