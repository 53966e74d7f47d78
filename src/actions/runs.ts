// Decides which run each observation belongs to.

import { endOf, SLACK_MS } from './merge.js';
import { PARENT, SOURCE } from './observation.js';
import { isOrphan, type Node } from './tree.js';

/** A run's observations, and what they say of it as a whole. */
export interface Members {
  /** In order of time. */
  readonly nodes: Node[];
  /** The outermost agents and wrappers. */
  readonly roots: Node[];
  invocation: string | undefined;
  /** Whether its roots are stages below a span that has not arrived. */
  awaitsRoot: boolean;
}

const primaryOf = (node: Node): Node => node.group?.[0] ?? node;

/** The top of the subtree that the node goes with. A second observation of an action goes with the first. */
function anchorOf(node: Node): Node {
  const primary = primaryOf(node);
  return primaryOf(primary.root ?? primary.top);
}

/** What the shallowest observation says, since a nested agent may have an invocation and a session of its own. */
export function outermost(nodes: readonly Node[], fact: (node: Node) => string | undefined): string | undefined {
  let found: string | undefined;
  let depth = Number.POSITIVE_INFINITY;
  for (const node of nodes) {
    const said = node.depth < depth ? fact(node) : undefined;
    if (said === undefined) continue;
    found = said;
    ({ depth } = node);
    if (depth === 0) break;
  }
  return found;
}

/** An agent of which only the start was reported. */
export const isOpen = (node: Node): boolean => node.observation.bracket === 'start' && node.group === undefined;

export const endOfAgent = (node: Node): number =>
  (node.group ?? [node]).reduce((end, { observation }) => Math.max(end, endOf(observation)), 0);

/** The latest of the roots, which are in order of time, that was going when the node started. */
function rootAround(roots: readonly Node[], node: Node): Node | undefined {
  const { start } = node.observation;
  // Where the chain of parents is whole and passes no agent, there is none, unless it was reported by brackets.
  const mayHold = (root: Node): boolean => isOrphan(node) || root.observation.bracket !== undefined;
  const slack = node.observation.source === SOURCE.log ? SLACK_MS : 0;
  return roots.findLast(
    (root) => root.observation.start <= start && mayHold(root) && (isOpen(root) || start <= endOfAgent(root) + slack),
  );
}

/**
 * Whether a span above the root is still to come from the same process. A wrapper around an invocation is taken for the
 * outermost span unless it says otherwise.
 */
function isStage(root: Node): boolean {
  if (!isOrphan(root.top)) return false;
  for (let node: Node | undefined = root; node; node = node.parent) {
    const { parentPlace, kind } = node.observation;
    if (parentPlace === PARENT.remote || (parentPlace === PARENT.unstated && kind === 'run')) return false;
  }
  return true;
}

/** The nodes that have one anchor. */
interface Subtree {
  readonly anchor: Node;
  /** The shallowest of them that names an invocation. */
  naming: Node | undefined;
  run: Members | undefined;
}

/** In the order of their first nodes. `byAnchor` gets each under its anchor's index. */
function findSubtrees(nodes: readonly Node[], byAnchor: Subtree[]): Subtree[] {
  const subtrees: Subtree[] = [];
  for (const node of nodes) {
    const anchor = anchorOf(node);
    let subtree = byAnchor[anchor.index];
    if (!subtree) {
      subtree = { anchor, naming: undefined, run: undefined };
      byAnchor[anchor.index] = subtree;
      subtrees.push(subtree);
    }
    const { naming } = subtree;
    if (node.observation.invocation !== undefined && (!naming || node.depth < naming.depth)) subtree.naming = node;
  }
  return subtrees;
}

function startRun(runs: Members[], invocation?: string): Members {
  const run = { nodes: [], roots: [], invocation, awaitsRoot: false };
  runs.push(run);
  return run;
}

/** The stages of a trace are one run, unless they name different invocations. */
function placeStages(stages: readonly Subtree[], runs: Members[]): void {
  const ended = runs.flatMap((run) => run.roots.map((root) => ({ run, root })));
  const byInvocation = new Map(runs.map((run) => [run.invocation, run]));
  const latest = new Map<string, Members>();
  for (const stage of stages) {
    const { start, trace, resource } = stage.anchor.observation;
    const invocation = stage.naming?.observation.invocation;
    const named = invocation === undefined ? undefined : byInvocation.get(invocation);
    // The span between a stage and a root that has ended around it was lost, and is not waited for.
    const around = ended.findLast(
      ({ root }) =>
        root.observation.resource.service === resource.service &&
        root.observation.start <= start &&
        start <= endOfAgent(root),
    );
    stage.run = named ?? around?.run;
    if (around) continue;
    const last = latest.get(trace.id);
    stage.run ??= last && (invocation === undefined || last.invocation === undefined) ? last : startRun(runs);
    stage.run.invocation ??= invocation;
    stage.run.awaitsRoot = true;
    stage.run.roots.push(stage.anchor);
    byInvocation.set(stage.run.invocation, stage.run);
    latest.set(trace.id, stage.run);
  }
  // A run has the trace's id if it is the first, whether or not it has ended.
  const startOfRun = ({ roots }: Members): number => roots[0]?.index ?? Number.MAX_SAFE_INTEGER;
  runs.sort((left, right) => startOfRun(left) - startOfRun(right));
}

/** Gives a run to each subtree that has an agent at its top or names an invocation. */
function claimRuns(subtrees: readonly Subtree[]): Members[] {
  const runs: Members[] = [];
  const byInvocation = subtrees.length > 1 ? new Map<string, Members>() : undefined;
  let stages: Subtree[] | undefined;
  for (const subtree of subtrees) {
    const { anchor, naming } = subtree;
    const invocation = naming?.observation.invocation;
    if (invocation === undefined && !anchor.root) continue;
    if (anchor.root && isStage(anchor)) {
      stages ??= [];
      stages.push(subtree);
      continue;
    }
    subtree.run = (invocation !== undefined && byInvocation?.get(invocation)) || startRun(runs, invocation);
    if (invocation !== undefined) byInvocation?.set(invocation, subtree.run);
    if (anchor.root) subtree.run.roots.push(anchor);
  }
  if (stages) placeStages(stages, runs);
  return runs;
}

function placeUnclaimed(subtrees: readonly Subtree[], byAnchor: readonly Subtree[], runs: Members[]): void {
  const roots = subtrees.filter(({ anchor }) => anchor.root).map(({ anchor }) => anchor);
  const unfinished = runs.findLast((run) => run.roots.length === 0 || run.awaitsRoot);
  const outside = new Map<string, Members>();
  for (const subtree of subtrees) {
    if (subtree.run) continue;
    const { anchor } = subtree;
    const root = roots.length > 0 ? rootAround(roots, anchor) : undefined;
    const trace = anchor.observation.trace.id;
    subtree.run = root ? byAnchor[root.index]?.run : isOrphan(anchor) ? unfinished : undefined;
    if (subtree.run) continue;
    subtree.run = outside.get(trace) ?? startRun(runs);
    outside.set(trace, subtree.run);
  }
}

/** Whether they are of one trace and nothing in them tells runs apart, as in most requests of a run that is under way. */
function areLoose(nodes: readonly Node[]): boolean {
  const id = nodes[0]?.observation.trace.id;
  const isLoose = ({ root, observation }: Node) =>
    !root && observation.invocation === undefined && observation.trace.id === id;
  return id !== undefined && nodes.every(isLoose);
}

/** Splits the nodes, which are in order of time, into runs. */
export function groupRuns(nodes: Node[]): Members[] {
  if (areLoose(nodes)) return [{ nodes, roots: [], invocation: undefined, awaitsRoot: false }];
  const byAnchor = new Array<Subtree>(nodes.length);
  const subtrees = findSubtrees(nodes, byAnchor);
  const runs = claimRuns(subtrees);
  if (subtrees.some(({ run }) => !run)) placeUnclaimed(subtrees, byAnchor, runs);
  for (const node of nodes) byAnchor[anchorOf(node).index]?.run?.nodes.push(node);
  return runs;
}
