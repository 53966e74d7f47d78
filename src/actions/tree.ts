import { compareText, sortShort } from '../sort.js';
import { type Labels, UNKNOWN } from './action.js';
import { HashChains, NONE } from './hash-chains.js';
import { type Observation, SOURCE } from './observation.js';

/** An observation in its place in the trace. */
export interface Node {
  readonly observation: Observation;
  /** Among the trace's nodes, in order of time. */
  readonly index: number;
  parent: Node | undefined;
  /** The nearest ancestor that is no step. */
  above: Node | undefined;
  /** The outermost agent or run, this node included. */
  root: Node | undefined;
  /** The highest ancestor that has arrived, this node included. */
  top: Node;
  depth: number;
  /** These four come from the node or the nearest one above that has them. */
  agent: string | undefined;
  session: string | undefined;
  user: string | undefined;
  labels: Labels | undefined;
  /** Of a run: the agent that the latest of its steps so far has named. */
  stepAgent: string | undefined;
  /** All observations of the same action, once there are several; the first is the primary one. */
  group: Node[] | undefined;
  /** A model call around several others, whose usage it only repeats. */
  wraps: boolean;
  /** A model call without usage of its own, below an agent whose usage counts. */
  isInAggregate: boolean;
  /** The first tool or agent below it. */
  firstChild: Observation | undefined;
  /** Of feedback: the earlier versions with its id. */
  readonly replaces?: readonly Observation[];
}

const UNPLACED = -1;
const PLACING = -2;

export const byTime = (left: Observation, right: Observation): number =>
  left.start - right.start || compareText(left.id, right.id) || compareText(left.trace.id, right.trace.id);

/** Whether the node's parent has not arrived. */
export const isOrphan = (node: Node): boolean => node.parent === undefined && node.observation.parentId !== '';

/** The labels of `over`, and those of `under` that it lacks. */
export const overlay = (under: Labels | undefined, over: Labels | undefined): Labels | undefined =>
  under && over && under !== over ? { ...under, ...over } : (over ?? under);

function inherit(node: Node): void {
  const { parent, observation } = node;
  const { kind } = observation;
  node.depth = parent ? parent.depth + 1 : 0;
  node.top = parent ? parent.top : node;
  node.root = parent?.root ?? (kind === 'agent' || kind === 'run' ? node : undefined);
  node.above = parent?.observation.kind === 'step' ? parent.above : parent;
  // In a workflow of flat steps, only the step that asks the model names its agent, and not those that run its tools.
  const workflow = kind === 'step' && parent?.observation.kind === 'run' ? parent : undefined;
  if (workflow) workflow.stepAgent = observation.agent ?? workflow.stepAgent;
  node.agent = observation.agent ?? workflow?.stepAgent ?? parent?.agent ?? (kind === 'agent' ? UNKNOWN : undefined);
  node.session = observation.session ?? parent?.session;
  node.user = observation.user ?? parent?.user;
  node.labels = overlay(parent?.labels, observation.labels);
  if (node.above && (kind === 'tool_call' || kind === 'agent')) {
    const { firstChild } = node.above;
    if (!firstChild || observation.start < firstChild.start) node.above.firstChild = observation;
  }
}

const chain: Node[] = [];

/** Places the node after its ancestors. Without recursion, since a chain can be long, and a cycle is cut. */
function place(node: Node): void {
  let highest = node;
  for (node.depth = PLACING; highest.parent?.depth === UNPLACED; highest.depth = PLACING) {
    chain.push(highest);
    highest = highest.parent;
  }
  if (highest.parent?.depth === PLACING) highest.parent = undefined;
  inherit(highest);
  while (chain.length > 0) inherit(chain.pop() as Node);
}

const toNode = (observation: Observation, index: number): Node => ({
  observation,
  index,
  parent: undefined,
  above: undefined,
  root: undefined,
  top: undefined as never,
  depth: UNPLACED,
  agent: undefined,
  session: undefined,
  user: undefined,
  labels: undefined,
  stepAgent: undefined,
  group: undefined,
  wraps: false,
  isInAggregate: false,
  firstChild: undefined,
});

const spans = new HashChains();

function findParent(nodes: readonly Node[], { parentId, parentHash, trace }: Observation): Node | undefined {
  for (let index = spans.first(parentHash); index !== NONE; index = spans.next(index)) {
    const { observation } = nodes[index] as Node;
    if (observation.idHash === parentHash && observation.id === parentId && observation.trace.id === trace.id)
      return nodes[index];
  }
  return undefined;
}

/** The observations' nodes, in order of time. The order of the observations makes no difference. */
export function buildTree(observations: readonly Observation[]): Node[] {
  const nodes = sortShort(observations.slice(), byTime).map(toNode);
  spans.reset(nodes.length);
  for (const { observation, index } of nodes)
    if (observation.source === SOURCE.span) spans.add(observation.idHash, index);
  for (const node of nodes) if (node.observation.parentId !== '') node.parent = findParent(nodes, node.observation);
  for (const node of nodes) if (node.depth === UNPLACED) place(node);
  return nodes;
}
