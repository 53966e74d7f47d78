// Finds the observations that tell of one and the same action, and merges what they say.
import type { Outcome } from '../conventions.js';
import { hashText, PROCESS_SEED } from '../otlp/hash.js';
import { HashChains, NONE } from './hash-chains.js';
import { append } from './multimap.js';
import { type Facts, type Observation, SOURCE } from './observation.js';
import { byTime, type Node } from './tree.js';

/** Two instrumentations' clocks and a log record's delay. */
export const SLACK_MS = 1000;
/** Mock servers repeat one id for ever, so only the latest calls with that id are compared. */
const NEIGHBOURS = 4;
const MAX_OBSERVATIONS_OF_A_CALL = 16;
const NESTING_KINDS = new Set(['agent', 'model_call', 'tool_call']);

/** A log record is written when the call has ended. */
export const startOf = (observation: Observation): number =>
  observation.source === SOURCE.log ? observation.start - (observation.seconds ?? 0) * 1000 : observation.start;
export const endOf = (observation: Observation): number => Math.max(observation.start, observation.end);

/** How long both were going on; negative for a gap. */
const overlap = (left: Observation, right: Observation): number =>
  Math.min(endOf(left), endOf(right)) - Math.max(startOf(left), startOf(right));

/** One reporter does not tell of a call twice. A call outside any span counts as another reporter's. */
export const reporterOf = ({ resource, source, parentId }: Observation): number =>
  resource.scope * 8 + source * 2 + Number(parentId === '');

/** A span within a run knows the action best: of a call the innermost, and of an agent the outermost or first. */
const byAuthority = (left: Node, right: Node): number =>
  Number(left.root === undefined) - Number(right.root === undefined) ||
  Number(left.top.observation.parentId === '' && !left.root) -
    Number(right.top.observation.parentId === '' && !right.root) ||
  left.observation.source - right.observation.source ||
  (left.observation.kind === 'agent' ? left.depth - right.depth : right.depth - left.depth) ||
  byTime(left.observation, right.observation);

export function join(left: Node, right: Node): void {
  const group = left.group ?? [left];
  if (group === right.group) return;
  left.group = group;
  for (const node of right.group ?? [right]) {
    node.group = group;
    group.push(node);
  }
}

const differ = <Fact>(left: Fact | undefined, right: Fact | undefined): boolean =>
  left !== undefined && right !== undefined && left !== right;

/** A callback can ask another model, a guard for one, while the outer call's span is still open. */
function isOtherCall(outer: Observation, inner: Observation): boolean {
  const [left = '', right = ''] = [outer, inner].map(
    (observation) => observation.requestModel ?? observation.responseModel,
  );
  return !left.includes(right) && !right.includes(left) && differ(outer.output, inner.output);
}

function repeats(outer: Observation, inner: Observation): boolean {
  const isOneService = outer.resource.service === inner.resource.service;
  // The clocks of two services cannot be compared.
  if (isOneService && inner.source === SOURCE.span && overlap(outer, inner) < -SLACK_MS) return false;
  if (inner.kind === 'agent') return inner.agent !== undefined && inner.agent === outer.agent;
  // A client and its gateway, like the client and the server of a tool, are different services.
  if (inner.kind === 'model_call') return !isOtherCall(outer, inner);
  return outer.callId !== undefined && inner.callId !== undefined
    ? outer.callId === inner.callId
    : !differ(outer.tool, inner.tool);
}

function mergeNested(nested: readonly Node[]): void {
  const inner = new Map<Node, Node[]>();
  for (const node of nested) {
    const above = node.above as Node;
    if (!repeats(above.observation, node.observation)) continue;
    if (node.observation.kind !== 'tool_call' && node.observation.source === SOURCE.span) append(inner, above, node);
    else join(above, node);
  }
  for (const [outer, calls] of inner) {
    const responses = new Set(calls.map(({ observation }) => observation.responseId ?? observation));
    if (responses.size === 1) for (const call of calls) join(outer, call);
    else outer.wraps = outer.observation.kind === 'model_call';
  }
}

const lengthOf = (observation: Observation): number => Math.round((endOf(observation) - startOf(observation)) * 1000);

/** Mock servers and Ollama repeat ids, so across services the usage must agree too. */
function mayBeClientAndGateway(left: Observation, right: Observation): boolean {
  const agree = (count: (facts: Facts) => number | undefined) =>
    !differ(count(left) || undefined, count(right) || undefined);
  // A gateway takes less time than its client. One recording that is sent for two services does not.
  if (reporterOf(left) === reporterOf(right) && lengthOf(left) === lengthOf(right)) return false;
  return (
    (agree(({ input }) => input) || agree((facts) => facts.correctedInput ?? facts.input)) &&
    (agree(({ output }) => output) || agree((facts) => facts.correctedOutput ?? facts.output))
  );
}

/** How well two observations with one id fit, or minus infinity when they are of different actions. */
function fit(left: Observation, right: Observation): number {
  const shared = overlap(left, right);
  const { kind } = left;
  if (kind !== right.kind || differ(left.tool, right.tool)) return Number.NEGATIVE_INFINITY;
  if (kind === 'model_call' && left.resource.service !== right.resource.service)
    return shared >= -SLACK_MS && mayBeClientAndGateway(left, right) ? shared : Number.NEGATIVE_INFINITY;
  let least = kind === 'handoff' ? Number.NEGATIVE_INFINITY : -SLACK_MS;
  if (reporterOf(left) === reporterOf(right)) {
    if (kind !== 'model_call' || differ(left.input, right.input)) return Number.NEGATIVE_INFINITY;
    least = Math.min(endOf(left) - startOf(left), endOf(right) - startOf(right)) / 2;
  }
  return shared >= least ? shared : Number.NEGATIVE_INFINITY;
}

function mergeSameId(nodes: readonly Node[]): void {
  const pairs: { left: Node; right: Node; fit: number }[] = [];
  for (const [index, right] of nodes.entries()) {
    for (const left of nodes.slice(Math.max(0, index - NEIGHBOURS), index)) {
      pairs.push({ left, right, fit: fit(left.observation, right.observation) });
    }
  }
  for (const { left, right } of pairs.filter((pair) => Number.isFinite(pair.fit)).sort((a, b) => b.fit - a.fit)) {
    const clashes = ({ observation }: Node): boolean =>
      (right.group ?? [right]).some(
        (other) =>
          reporterOf(other.observation) === reporterOf(observation) &&
          !Number.isFinite(fit(observation, other.observation)),
      );
    const size = (left.group?.length ?? 1) + (right.group?.length ?? 1);
    if (size <= MAX_OBSERVATIONS_OF_A_CALL && !(left.group ?? [left]).some(clashes)) join(left, right);
  }
}

function mergeBrackets(brackets: readonly Node[]): void {
  const open = new Map<string, Node[]>();
  const isEnd = (node: Node): number => Number(node.observation.bracket === 'end');
  for (const node of brackets.toSorted((a, b) => a.observation.start - b.observation.start || isEnd(a) - isEnd(b))) {
    const key = JSON.stringify([node.observation.agent, node.observation.invocation]);
    const start = isEnd(node) ? open.get(key)?.pop() : void append(open, key, node);
    if (start) join(start, node);
  }
}

/** The id by which two observations of one call are known. */
function sharedIdOf(observation: Observation): string | undefined {
  if (observation.kind === 'model_call') return observation.responseId;
  return observation.kind === 'tool_call' || observation.kind === 'handoff' ? observation.callId : undefined;
}

const hashOfId = (id: string): number => hashText(id, PROCESS_SEED) | 0;

export function sharedHashOf(observation: Observation): number | undefined {
  const id = sharedIdOf(observation);
  if (id !== undefined) observation.sharedHash ??= hashOfId(id);
  return observation.sharedHash;
}

const firsts = new HashChains();

/** The first node with this id. If there is none, and `node` is given, that becomes the first. */
function firstWithId(nodes: readonly Node[], id: string | undefined, node?: Node): Node | undefined {
  if (id === undefined) return undefined;
  const hash = (node && sharedHashOf(node.observation)) ?? hashOfId(id);
  for (let index = firsts.first(hash); index !== NONE; index = firsts.next(index)) {
    if (sharedIdOf((nodes[index] as Node).observation) === id) return nodes[index];
  }
  if (node) firsts.add(hash, node.index);
  return undefined;
}

/** Puts the primary observation first. A call through a gateway belongs to the client, which waits longest for it. */
function sortGroup(group: Node[]): void {
  group.sort(byAuthority);
  const { kind, resource } = (group[0] as Node).observation;
  if (kind !== 'model_call' || group.every((node) => node.observation.resource.service === resource.service)) return;
  const [client] = group.toSorted(
    (left, right) =>
      Number(left.root === undefined) - Number(right.root === undefined) ||
      lengthOf(right.observation) - lengthOf(left.observation) ||
      left.depth - right.depth,
  );
  const isGateway = (node: Node) => Number(node.observation.resource.service !== client?.observation.resource.service);
  group.sort((left, right) => isGateway(left) - isGateway(right));
}

/** Sets `group` and `wraps` on the nodes, which are in order of time. */
export function mergeObservations(nodes: readonly Node[]): void {
  if (nodes.length < 2) return;
  const nested: Node[] = [];
  const brackets: Node[] = [];
  let sameId: Map<Node, Node[]> | undefined;
  firsts.reset(nodes.length);
  for (const node of nodes) {
    const { kind, bracket } = node.observation;
    if (kind === 'agent' && bracket !== undefined) brackets.push(node);
    else if (kind === node.above?.observation.kind && NESTING_KINDS.has(kind)) nested.push(node);
    const first = firstWithId(nodes, sharedIdOf(node.observation), node);
    if (!first) continue;
    sameId ??= new Map();
    append(sameId, first, node);
  }
  for (const node of nodes) {
    const first = firstWithId(nodes, node.observation.rare?.requestId);
    if (!first || first === node) continue;
    sameId ??= new Map();
    append(sameId, first, node);
  }
  if (nested.length + brackets.length === 0 && !sameId) return;
  mergeNested(nested);
  mergeBrackets(brackets);
  const isWrapper = (node: Node): boolean => (node.group ?? [node]).some((member) => member.wraps);
  for (const node of nodes) node.wraps = node.observation.kind === 'model_call' && isWrapper(node);
  for (const [first, others] of sameId ?? []) mergeSameId([first, ...others].filter((node) => !node.wraps));
  for (const group of new Set(nodes.map((node) => node.group))) if (group) sortGroup(group);
}

const SEVERITY: readonly Outcome[] = ['ok', 'pending', 'error', 'blocked'];

export const outcomeOf = (observation: Observation): Outcome =>
  observation.outcome ?? (observation.failed || observation.errorType !== undefined ? 'error' : 'ok');

export const worseOutcome = (left: Outcome, right: Outcome): Outcome =>
  SEVERITY.indexOf(right) > SEVERITY.indexOf(left) ? right : left;

/** A count of zero is a gap too: a stream's wrapper often says so. */
function fillGaps(merged: Record<string, unknown>, observation: Observation): void {
  for (const key in observation) {
    const fact = observation[key as keyof Observation];
    if (fact !== undefined && (merged[key] === undefined || merged[key] === 0)) merged[key] = fact;
  }
}

/** Each fact from the first observation that has it. */
export function mergeFacts(group: readonly Node[]): Facts {
  const first = (group[0] as Node).observation;
  const merged = { ...first };
  let outcome: Outcome = 'ok';
  let rare: Facts['rare'];
  for (const { observation } of group) {
    if (observation !== first) fillGaps(merged, observation);
    if (observation.rare) rare = { ...observation.rare, ...rare };
    if (observation.bracket !== 'start') outcome = worseOutcome(outcome, outcomeOf(observation));
  }
  merged.outcome = outcome;
  merged.rare = rare;
  return merged;
}
