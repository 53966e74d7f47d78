// Feedback is a score that is given to a run from outside. It joins runs that are already assembled, so it can neither
// make a run nor change any other figure of one.
import { hashName } from '../otlp/hash.js';
import { compareText } from '../sort.js';
import { type Action, UNKNOWN } from './action.js';
import type { AssembledRun } from './assemble.js';
import { append } from './multimap.js';
import { type Observation, SOURCE } from './observation.js';
import { scoreOf } from './summarise.js';
import { buildTree, byTime, type Node } from './tree.js';

export const isFeedback = ({ rare, kind, source }: Observation): boolean =>
  rare?.feedbackId !== undefined && kind === 'evaluation' && source === SOURCE.log;

/** What it leaves behind where it was, when feedback with its id names another trace. */
const isWithdrawal = ({ rare }: Observation): boolean => rare?.evaluationName === undefined;

/** The invocation that the feedback may be on. */
export const invocationOf = ({ invocation, rare }: Observation): string | undefined => invocation ?? rare?.feedbackRun;

function runOf<Joined extends AssembledRun>(feedback: Observation, all: readonly Joined[]): Joined | undefined {
  if (isWithdrawal(feedback)) return undefined;
  const services = feedback.rare?.feedbackServices;
  const runs = services ? all.filter(({ run }) => services.includes(hashName(run.service))) : all;
  const [id, invocation] = [feedback.rare?.feedbackRun?.toLowerCase(), invocationOf(feedback)];
  return (
    runs.find(({ run }) => run.id === id) ??
    runs.findLast(({ run }) => invocation !== undefined && run.invocation_id === invocation) ??
    runs.find(({ run }) => run.trace_id === feedback.trace.id)
  );
}

const oldestFirst = (left: Observation, right: Observation): number =>
  left.start - right.start ||
  Number(isWithdrawal(right)) - Number(isWithdrawal(left)) ||
  compareText(left.id, right.id);

/** `own` is the action as the feedback alone tells it. */
const onRun = (own: Action, id: string, { run }: AssembledRun): Action => ({
  ...own,
  id,
  outcome: 'ok',
  service: run.service,
  agent: run.agent,
  author: run.agent ?? UNKNOWN,
  trace_id: run.trace_id,
  invocation_id: run.invocation_id,
  session_id: run.session_id,
  run_session_id: undefined,
  user_id: run.user_id,
  labels: run.labels,
});

/** Adds the newest feedback with each id to its run, if that is among these. */
export function addFeedback(
  runs: readonly AssembledRun[],
  feedback: readonly Observation[],
  toAction: (node: Node, run: AssembledRun['run']) => Action,
): AssembledRun[] {
  const growing = runs.map(({ run, actions, primaries, nodes }) => ({
    run,
    actions: [...actions],
    primaries: [...primaries],
    nodes: [...nodes],
  }));
  const versions = new Map<string, Observation[]>();
  const newest: Node[] = [];
  for (const observation of feedback.toSorted(oldestFirst))
    append(versions, observation.rare?.feedbackId as string, observation);
  for (const all of versions.values()) {
    const nodes = all.map((observation) => buildTree([observation])[0] as Node);
    for (const node of nodes) runOf(node.observation, growing)?.nodes.push(node);
    newest.push({ ...(nodes.at(-1) as Node), replaces: all.slice(0, -1) });
  }
  for (const node of newest.sort((left, right) => byTime(left.observation, right.observation))) {
    const joined = runOf(node.observation, growing);
    if (!joined) continue;
    const action = onRun(toAction(node, joined.run), node.observation.rare?.feedbackId as string, joined);
    joined.actions.push(action);
    joined.primaries.push(node);
    joined.run.scores.push(scoreOf(action, joined.run));
  }
  return growing;
}
