// Usage on an agent's or a workflow's span counts only where no model call below it has any.
import { endOf, join, outcomeOf, SLACK_MS, startOf } from './merge.js';
import { append } from './multimap.js';
import type { Facts } from './observation.js';
import { isOrphan, type Node } from './tree.js';

const hasUsage = (facts: Facts): boolean =>
  Boolean(facts.input || facts.output || facts.correctedInput || facts.correctedOutput || facts.rare?.statedCost);

/** Senders often put zeros on an agent. A corrected count of zero is ours, and stands for calls whose usage is not known. */
const tellsOfCalls = (facts: Facts): boolean => hasUsage(facts) || facts.correctedInput === 0;

const membersOf = (node: Node): readonly Node[] => node.group ?? [node];
const reportsUsage = (node: Node): boolean => membersOf(node).some(({ observation }) => hasUsage(observation));
const isAggregate = (node: Node): boolean => node.observation.rare?.isAggregate === true;

/** Whether any of the sorted times lies between the two. */
function hasTimeBetween(times: readonly number[], from: number, to: number): boolean {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((times[middle] as number) < from) low = middle + 1;
    else high = middle;
  }
  return low < times.length && (times[low] as number) <= to;
}

/** The aggregates that repeat nothing, by the span that each came with. */
function findCounted(calls: readonly Node[]): Map<Node, Node> {
  const aboveUsage = new Set<Node>();
  /** The times of calls whose agent is not known by their parents, and so may be any that was going then. */
  const detached: number[] = [];
  for (const call of calls) {
    if (!reportsUsage(call)) continue;
    let above = isAggregate(call) ? call.parent?.parent : call.parent;
    for (; above && !aboveUsage.has(above); above = above.parent) aboveUsage.add(above);
    if (!call.root && (isOrphan(call.top) || !call.parent)) detached.push(call.observation.start);
  }
  const counted = new Map<Node, Node>();
  for (const call of calls) {
    const { parent: span, observation } = call;
    // The calls of a later part's agent may lie in an earlier part.
    if (!isAggregate(call) || !span || aboveUsage.has(span) || !tellsOfCalls(observation) || observation.trace.part > 0)
      continue;
    const start = membersOf(span).reduce(
      (first, each) => Math.min(first, startOf(each.observation)),
      observation.start,
    );
    if (!hasTimeBetween(detached, start, endOf(observation) + SLACK_MS)) counted.set(span, call);
  }
  return counted;
}

/** For each counted aggregate, the model calls below its span, in order of time. */
function callsBelow(nodes: readonly Node[], calls: readonly Node[], counted: ReadonlyMap<Node, Node>) {
  const aggregates = new Array<Node | undefined>(nodes.length);
  for (const node of nodes.toSorted((left, right) => left.depth - right.depth))
    aggregates[node.index] = counted.get(node) ?? (node.parent && aggregates[node.parent.index]);
  const below = new Map<Node, Node[]>();
  for (const call of calls) {
    const aggregate = aggregates[call.index];
    if (aggregate && !isAggregate(call)) append(below, aggregate, call);
  }
  return below;
}

/** The share of a running total comes in a record of its own, and completes the aggregate of the span that stated it. */
function joinShares(nodes: readonly Node[]): void {
  const aggregates = new Map(nodes.filter(isAggregate).map((node) => [node.parent, node]));
  for (const node of nodes) {
    const { kind, rare } = node.observation;
    const aggregate = kind === 'step' && rare?.runningTotalOf && node.parent && aggregates.get(node.parent);
    if (aggregate) join(aggregate, node);
  }
}

/** Sets `wraps` on the aggregates that repeat usage. The others stand for the calls that their agents made. */
export function placeAgentUsage(nodes: readonly Node[]): void {
  if (!nodes.some(isAggregate)) return;
  joinShares(nodes);
  const calls = nodes.filter((node) => node.observation.kind === 'model_call' && !node.wraps);
  const counted = findCounted(calls);
  for (const call of calls) if (isAggregate(call)) call.wraps = !call.parent || counted.get(call.parent) !== call;
  if (counted.size === 0) return;
  for (const [aggregate, below] of callsBelow(nodes, calls, counted)) {
    // The calls themselves show that their usage is missing.
    aggregate.wraps = !reportsUsage(aggregate);
    if (aggregate.wraps) continue;
    for (const call of below) call.isInAggregate = true;
    const answered = below.filter((call) =>
      membersOf(call).every(({ observation }) => outcomeOf(observation) === 'ok'),
    );
    const models = new Set(answered.flatMap(({ observation }) => observation.requestModel ?? []));
    // The last call takes the usage, so that the agent has no more calls than it made.
    const last = answered.at(-1);
    if (last && models.size <= 1) join(last, aggregate);
  }
}
