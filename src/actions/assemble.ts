// From observations to runs and actions. The result depends on the set of observations alone, never on their order.
import type { ActionKind } from '../conventions.js';
import { compareText, sortShort } from '../sort.js';
import { type Action, UNKNOWN } from './action.js';
import { placeAgentUsage } from './agent-usage.js';
import { addFeedback, isFeedback } from './feedback.js';
import { endOf, mergeFacts, mergeObservations, outcomeOf, startOf } from './merge.js';
import { countedModel } from './model-call.js';
import { type Facts, type Observation, type RareFacts, SOURCE } from './observation.js';
import type { Call, Cost } from './price.js';
import { endOfAgent, groupRuns, isOpen, type Members, outermost } from './runs.js';
import { type GrowingRun, type RunFrame, summariseRun, toMicroseconds } from './summarise.js';
import { buildTree, isOrphan, type Node, overlay } from './tree.js';

export interface AssembledRun<Summary extends RunFrame = GrowingRun> {
  readonly run: Summary;
  readonly actions: readonly Action[];
  /** For each action, the node of its primary observation. */
  readonly primaries: readonly Node[];
  readonly nodes: readonly Node[];
}

export type PriceOf = (call: Call, facts: Facts, primary: Node) => Cost;

type Draft = { -readonly [Key in keyof Action]: Action[Key] };

const NO_RARE_FACTS: RareFacts = {};
const TIMED_BY_SPAN = new Set(['agent', 'tool_call', 'retrieval', 'memory']);

function isPrimary(node: Node): boolean {
  const { kind, source } = node.observation;
  if (kind === 'step' || kind === 'run' || node.wraps || (node.group && node.group[0] !== node)) return false;
  // A transfer tool that failed handed nothing off.
  return source !== SOURCE.handoff || !node.parent || outcomeOf(node.parent.observation) === 'ok';
}

function parentOf(node: Node): Node | undefined {
  let above = node.above;
  while (above && (!isPrimary(above.group?.[0] ?? above) || (node.group && above.group === node.group)))
    above = above.above;
  return above?.group?.[0] ?? above;
}

function durationOf(node: Node, facts: Facts): number | undefined {
  const { observation } = node;
  if (facts.seconds !== undefined) return facts.seconds * 1000;
  if (observation.bracket !== undefined) return node.group && endOfAgent(node) - observation.start;
  if (observation.source !== SOURCE.span) return undefined;
  // A call that is reported as an instant, as an AgentEvent is, did take time: it is just not known.
  if (observation.kind !== 'agent' && observation.end <= observation.start) return undefined;
  if (TIMED_BY_SPAN.has(observation.kind)) return endOf(observation) - observation.start;
  if (observation.kind !== 'model_call') return undefined;
  // Some frameworks leave the model call's span open while the tools that it asked for run.
  return (
    Math.min(endOf(observation), Math.max(node.firstChild?.start ?? observation.end, observation.start)) -
    observation.start
  );
}

function addUsage(action: Draft, facts: Facts, node: Node, priceOf: PriceOf): void {
  const cached = (facts.cacheRead ?? 0) + (facts.cacheWrite ?? 0);
  const input = facts.correctedInput ?? facts.input;
  const output = facts.correctedOutput ?? facts.output;
  action.provider = facts.correctedProvider ?? facts.provider;
  action.model = countedModel(facts.requestModel, facts.responseModel);
  if (facts.responseModel !== action.model) action.response_model = facts.responseModel;
  action.finish_reason = facts.finishReason;
  // A whole that is smaller than its part can only have left that part out.
  action.input_tokens = cached > (input ?? 0) ? cached + (input ?? 0) : input;
  action.output_tokens = (facts.reasoning ?? 0) > (output ?? 0) ? (facts.reasoning ?? 0) + (output ?? 0) : output;
  action.cache_read_tokens = facts.cacheRead;
  action.cache_write_tokens = facts.cacheWrite;
  action.reasoning_tokens = facts.reasoning;
  if (facts.secondsToFirstChunk !== undefined) {
    action.time_to_first_chunk_ms = toMicroseconds(facts.secondsToFirstChunk * 1000);
  }
  if (!action.input_tokens && !action.output_tokens && !facts.rare?.statedCost) {
    if (action.outcome === 'ok' && !node.isInAggregate) action.no_usage = true;
    return;
  }
  const { usd, source, isPartial } = priceOf(action, facts, node);
  action.cost_usd = usd;
  action.cost_source = source;
  // The tokens of a call that used a tool without a rate still count, for budgets too.
  if (usd === undefined || isPartial) action.unpriced = true;
}

function addRareFacts(action: Draft, rare: RareFacts): void {
  action.policy = rare.policy;
  action.reason = rare.reason;
  action.state_keys = rare.stateKeys;
  action.state = rare.state;
  action.artifacts = rare.artifactNames?.map((name, index) => ({ name, version: rare.artifactVersions?.[index] }));
  action.role = rare.role;
  action.credentials_masked = rare.credentials;
  action.data_source = rare.dataSource;
  action.aggregate_usage = rare.isAggregate;
  if (action.kind === 'model_call') action.service_tier = rare.serviceTier;
  if (action.kind === 'handoff') action.to = rare.target;
  if (action.kind === 'evaluation') {
    action.evaluation = { name: rare.evaluationName, score: rare.evaluationScore, label: rare.evaluationLabel };
  }
  if (rare.role === 'user') action.author = 'user';
}

function toAction(node: Node, frame: RunFrame, priceOf: PriceOf): Draft {
  const { observation } = node;
  const facts = node.group ? mergeFacts(node.group) : observation;
  const outcome = isOpen(node) ? 'pending' : node.group ? (facts.outcome ?? 'ok') : outcomeOf(observation);
  const duration = durationOf(node, facts);
  // Where the chain of parents is broken, the missing span may name another agent than the run's.
  const agent = node.agent ?? facts.agent ?? (isOrphan(node.top) && !node.root ? undefined : frame.agent);
  const isTool = observation.kind === 'tool_call' || observation.kind === 'tool_result';
  const session = node.session ?? facts.session ?? observation.resource.session ?? frame.session_id;
  // Every key is written out, so that all actions have one shape.
  const action: Draft = {
    id: observation.id,
    kind: observation.kind as ActionKind,
    outcome,
    time: toMicroseconds(startOf(observation)),
    duration_ms: duration === undefined ? undefined : toMicroseconds(duration),
    service: observation.resource.service,
    agent,
    author: agent ?? UNKNOWN,
    run_id: frame.id,
    trace_id: observation.trace.id,
    span_id: observation.source === SOURCE.span ? observation.id : observation.parentId || undefined,
    parent_id: parentOf(node)?.observation.id,
    invocation_id: facts.invocation ?? frame.invocation_id,
    session_id: session,
    run_session_id: session === frame.session_id ? undefined : frame.session_id,
    user_id: node.user ?? facts.user ?? observation.resource.user ?? frame.user_id,
    labels: overlay(observation.resource.labels, node.group ? overlay(facts.labels, node.labels) : node.labels),
    awaits_parent: isOrphan(node.top) || undefined,
    error_type: outcome === 'ok' ? facts.errorType : (facts.errorType ?? facts.exceptionType),
    policy: undefined,
    reason: undefined,
    provider: undefined,
    model: undefined,
    response_model: undefined,
    finish_reason: undefined,
    service_tier: undefined,
    input_tokens: undefined,
    output_tokens: undefined,
    cache_read_tokens: undefined,
    cache_write_tokens: undefined,
    reasoning_tokens: undefined,
    cost_usd: undefined,
    cost_source: undefined,
    unpriced: undefined,
    no_usage: undefined,
    aggregate_usage: undefined,
    time_to_first_chunk_ms: undefined,
    tool: facts.tool,
    tool_call_id: facts.callId,
    argument_types: facts.argumentTypes,
    argument_fingerprint: facts.fingerprint,
    waits_for: facts.waitsFor,
    untrusted_source: isTool ? `tool:${facts.tool ?? UNKNOWN}` : undefined,
    data_source: undefined,
    to: undefined,
    state_keys: undefined,
    state: undefined,
    artifacts: undefined,
    role: undefined,
    evaluation: undefined,
    credentials_masked: undefined,
  };
  if (observation.kind === 'model_call') addUsage(action, facts, node, priceOf);
  if (facts.rare || observation.kind === 'evaluation') addRareFacts(action, facts.rare ?? NO_RARE_FACTS);
  return action;
}

/** Without content, a handoff's target shows only in which agent starts next. */
function nameHandoffTargets(actions: readonly Draft[]): void {
  if (!actions.some(({ kind, to }) => kind === 'handoff' && to === undefined)) return;
  // An agent that starts in the millisecond of its handoff is listed before it, and is known by the agent above it.
  const byId = new Map<string | undefined, Draft>(actions.map((action) => [action.id, action]));
  const subAgents = new Map<string, Draft>();
  for (const action of actions) {
    const parent = action.kind === 'agent' ? byId.get(action.parent_id) : undefined;
    if (parent && parent.kind !== 'tool_call') subAgents.set(`${action.time} ${parent.agent}`, action);
  }
  let next: Draft | undefined;
  for (const action of actions.toReversed()) {
    if (action.kind === 'agent') next = action;
    if (action.kind !== 'handoff') continue;
    const target = subAgents.get(`${action.time} ${action.agent}`) ?? next;
    if (target?.agent !== action.agent) action.to ??= target?.agent;
  }
}

/** Clocks count whole milliseconds in some SDKs, so at one instant a parent comes first, then what ended first. */
const inReadingOrder = (left: Node, right: Node): number =>
  startOf(left.observation) - startOf(right.observation) ||
  Number(right.observation.kind === 'agent') - Number(left.observation.kind === 'agent') ||
  (left.parent === right.parent ? left.observation.end - right.observation.end : left.depth - right.depth) ||
  compareText(left.observation.id, right.observation.id);

/** Log records name their span, so if none has come, a sampler dropped the trace or it is sent elsewhere. */
const isPartial = (nodes: readonly Node[]): boolean =>
  nodes.every(({ observation }) => observation.source === SOURCE.log) &&
  nodes.some(({ observation }) => observation.parentId !== '' && observation.kind !== 'evaluation');

function outcomeOfRoots(roots: readonly Node[], nodes: readonly Node[]): RunFrame['outcome'] {
  if (roots.length === 0) return isPartial(nodes) ? 'partial' : 'ok';
  return roots.map(rootOutcome).find((outcome) => outcome === 'error' || outcome === 'blocked') ?? 'ok';
}

function frameOf({ nodes, roots, invocation, awaitsRoot }: Members, first: Node, taken: string[]): RunFrame {
  const { trace, resource } = (roots[0] ?? first).observation;
  const id =
    trace.part > 0 || taken.includes(trace.id) ? `${trace.id}-${(roots[0] ?? first).observation.id}` : trace.id;
  if (id === trace.id) taken.push(id);
  let start = Number.POSITIVE_INFINITY;
  let end = 0;
  let rootsEnd = 0;
  let orphansStart = 0;
  for (const { observation, root, top } of nodes) {
    // An evaluation may come days later, and the run took no longer for it.
    if (observation.kind === 'step' || (observation.kind === 'evaluation' && observation !== first.observation))
      continue;
    // Another service has another clock, and the time spent in it lies within the span that called it.
    if (!root || root.observation.resource.service === observation.resource.service) {
      start = Math.min(start, startOf(observation));
      end = Math.max(end, endOf(observation));
    }
    if (root) rootsEnd = Math.max(rootsEnd, endOf(observation));
    else if (isOrphan(top) && top.observation.source === SOURCE.span)
      orphansStart = Math.max(orphansStart, observation.start);
  }
  if (start > end) start = end = first.observation.start;
  return {
    id,
    trace_id: trace.id,
    invocation_id: invocation,
    session_id: outermost(nodes, (node) => node.session ?? node.observation.resource.session),
    user_id: outermost(nodes, (node) => node.user ?? node.observation.resource.user),
    labels: overlay(resource.labels, (roots[0] ?? first).labels),
    service: resource.service,
    agent:
      outermost(nodes, (node) => (node.observation.kind === 'agent' ? node.agent : undefined)) ??
      outermost(nodes, (node) => node.agent),
    outcome: outcomeOfRoots(roots, nodes),
    in_progress: awaitsRoot || orphansStart > rootsEnd || roots.some(isOpen),
    time: toMicroseconds(start),
    duration_ms: toMicroseconds(end - start),
  };
}

const rootOutcome = (root: Node) => (root.group ? mergeFacts(root.group).outcome : outcomeOf(root.observation));

/** Like `assemble`, for observations that are no feedback, and without the runs' totals. */
export function assembleFrames(observations: readonly Observation[], priceOf: PriceOf): AssembledRun<RunFrame>[] {
  const nodes = buildTree(observations);
  mergeObservations(nodes);
  placeAgentUsage(nodes);
  const taken: string[] = [];
  const runs: AssembledRun<RunFrame>[] = [];
  for (const members of groupRuns(nodes)) {
    const primaries = sortShort(members.nodes.filter(isPrimary), inReadingOrder);
    const first = primaries[0] ?? members.roots[0];
    if (!first) continue;
    const run = frameOf(members, first, taken);
    const actions = primaries.map((node) => toAction(node, run, priceOf));
    nameHandoffTargets(actions);
    runs.push({ run, actions, primaries, nodes: members.nodes });
  }
  return runs;
}

const withTotals = ({ run, actions, primaries, nodes }: AssembledRun<RunFrame>): AssembledRun => ({
  run: summariseRun(run, actions),
  actions,
  primaries,
  nodes,
});

/** The runs that the observations of one trace, or of traces that share a call, tell of. */
export function assemble(observations: readonly Observation[], priceOf: PriceOf): AssembledRun[] {
  if (!observations.some(isFeedback)) return assembleFrames(observations, priceOf).map(withTotals);
  const runs = assemble(
    observations.filter((observation) => !isFeedback(observation)),
    priceOf,
  );
  return addFeedback(runs, observations.filter(isFeedback), (node, run) => toAction(node, run, priceOf));
}
