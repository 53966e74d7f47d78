// IllegalTransition: `current_step` moved in a way that no declared workflow allows.
import { type Action, STEP_KEY } from '../../actions/action.js';
import type { RunChange } from '../../actions/change.js';
import type { BuiltinSettings } from '../../config/alerts.js';
import { stepBefore } from '../../ledger/session-states.js';
import type { Sql } from '../../ledger/sql.js';
import type { Finding } from '../alert.js';
import { finding, originOf, sentence, whoDid } from './findings.js';

type Settings = BuiltinSettings['IllegalTransition'];
type Workflow = Settings['workflows'][number];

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

async function illegalMoves(settings: Settings, { run, actions, revisions }: RunChange, sql: Sql): Promise<Finding[]> {
  const moves = revisions.filter(
    ({ action, previous }) => stepOf(action) !== undefined && stepOf(previous) === undefined,
  );
  const fresh = new Set(moves.map(({ action }) => action));
  const findings: Finding[] = [];
  let from: string | undefined;
  for (const action of actions) {
    const to = stepOf(action);
    if (to === undefined) continue;
    if (fresh.has(action)) {
      if (run.session_id !== undefined) from ??= await stepBefore(sql, run.session_id, action.time);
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
  sql: Sql,
): Promise<Finding[]> {
  if (!settings.enabled || settings.workflows.length === 0) return [];
  const findings: Finding[] = [];
  for (const change of changes) {
    if (change.run.steps.length > 0) findings.push(...(await illegalMoves(settings, change, sql)));
  }
  return findings;
}
