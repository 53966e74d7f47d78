// IllegalTransition: `current_step` moved in a way that no declared workflow allows.
import { type Action, type Run, STEP_KEY } from '../../actions/action.js';
import type { RunChange } from '../../actions/change.js';
import type { BuiltinSettings } from '../../config/alerts.js';
import type { Finding } from '../alert.js';
import { finding, originOf, sentence, whoDid } from './findings.js';

type Settings = BuiltinSettings['IllegalTransition'];
type Workflow = Settings['workflows'][number];
/** The step at which a session stood before this time. */
type StepBefore = (sessionId: string, time: number) => Promise<string | undefined>;

const stepOf = (action: Action | undefined): string | undefined => action?.state?.[STEP_KEY]?.toString();

const namesStep = ({ transitions }: Workflow, step: string): boolean =>
  Object.hasOwn(transitions, step) || Object.values(transitions).some((next) => next.includes(step));

const allows = ({ transitions }: Workflow, from: string, to: string): boolean =>
  Object.hasOwn(transitions, from) && transitions[from]?.includes(to) === true;

/** A workflow for every service judges only the moves that touch its steps; others belong to other workflows. */
function isIllegal(workflows: readonly Workflow[], service: string, from: string, to: string): boolean {
  const judges = workflows.filter((workflow) =>
    workflow.service === undefined
      ? namesStep(workflow, from) || namesStep(workflow, to)
      : workflow.service === service,
  );
  return from !== to && judges.length > 0 && !judges.some((workflow) => allows(workflow, from, to));
}

/** Where the run stood before it set this step. Its `steps` already hold the move, unless the step stayed the same. */
function stepInRun({ steps }: Run, step: string, time: number): string | undefined {
  let index = steps.findLastIndex((move) => move.time <= time);
  for (let tie = index; steps[tie]?.time === time; tie--) {
    if (steps[tie]?.step !== step) continue;
    index = tie - 1;
    break;
  }
  return steps[index]?.step;
}

async function illegalMoves(
  settings: Settings,
  { run, actions, revisions, isWhole }: RunChange,
  stepBefore: StepBefore,
): Promise<Finding[]> {
  const moves = revisions.filter(
    ({ action, previous }) => stepOf(action) !== undefined && stepOf(previous) === undefined,
  );
  if (moves.length === 0) return [];
  const fresh = new Set(moves.map(({ action }) => action));
  const findings: Finding[] = [];
  let from: string | undefined;
  for (const action of actions) {
    const to = stepOf(action);
    if (to === undefined) continue;
    if (fresh.has(action)) {
      if (!isWhole) from ??= stepInRun(run, to, action.time);
      if (run.session_id !== undefined) from ??= await stepBefore(run.session_id, action.time);
      if (from !== undefined && isIllegal(settings.workflows, action.service, from, to)) {
        const summary = sentence`${whoDid(action, run)} moved from ${from} to ${to}, which is not a declared transition.`;
        findings.push(finding('IllegalTransition', settings, summary, originOf(action, run)));
      }
    }
    from = to;
  }
  return findings;
}

export async function findIllegalTransitions(
  settings: Settings,
  changes: readonly RunChange[],
  stepBefore: StepBefore,
): Promise<Finding[]> {
  if (!settings.enabled || settings.workflows.length === 0) return [];
  const findings: Finding[] = [];
  for (const change of changes) {
    if (change.run.steps.length === 0) continue;
    for (const found of await illegalMoves(settings, change, stepBefore)) findings.push(found);
  }
  return findings;
}
