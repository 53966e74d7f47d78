// Decides which run each report belongs to.

import { endOf, SLACK_MS } from './merge.js';
import { append } from './multimap.js';
import { SOURCE } from './report.js';
import { isOrphan, type Node } from './tree.js';

/** A run's reports, and what they say of it as a whole. */
export interface Members {
  /** In order of time. */
  readonly nodes: Node[];
  /** The outermost agents and wrappers. */
  readonly roots: Node[];
  invocation: string | undefined;
}

const speakerOf = (node: Node): Node => node.group?.[0] ?? node;

/** The top of the subtree that the node goes with. A second report of an action goes with the first. */
function anchorOf(node: Node): Node {
  const speaker = speakerOf(node);
  return speakerOf(speaker.root ?? speaker.top);
}

/** What the shallowest report says, since a nested agent may have an invocation and a session of its own. */
export function outermost(nodes: readonly Node[], fact: (node: Node) => string | undefined): string | undefined {
  let found: string | undefined;
  let depth = Number.POSITIVE_INFINITY;
  for (const node of nodes) {
    const said = node.depth < depth ? fact(node) : undefined;
    if (said === undefined) continue;
    found = said;
    ({ depth } = node);
  }
  return found;
}

/** An agent of which only the start was reported. */
export const isOpen = (node: Node): boolean => node.report.bracket === 'start' && node.group === undefined;

export const endOfAgent = (node: Node): number =>
  (node.group ?? [node]).reduce((end, { report }) => Math.max(end, endOf(report)), 0);

/** The latest of the roots, which are in order of time, that was going when the node started. */
function rootAround(roots: readonly Node[], node: Node): Node | undefined {
  const { start } = node.report;
  // Where the chain of parents is whole and passes no agent, there is none, unless it was reported by brackets.
  const mayHold = (root: Node): boolean => isOrphan(node) || root.report.bracket !== undefined;
  const slack = node.report.source === SOURCE.log ? SLACK_MS : 0;
  return roots.findLast(
    (root) => root.report.start <= start && mayHold(root) && (isOpen(root) || start <= endOfAgent(root) + slack),
  );
}

/** Splits the nodes, which are in order of time, into runs. */
export function groupRuns(nodes: readonly Node[]): Members[] {
  const subtrees = new Map<Node, Node[]>();
  for (const node of nodes) append(subtrees, anchorOf(node), node);

  const runs: Members[] = [];
  const byInvocation = new Map<string, Members>();
  const runOfAnchor = new Map<Node, Members>();
  const start = (invocation?: string): Members => {
    const run = { nodes: [], roots: [], invocation };
    runs.push(run);
    if (invocation !== undefined) byInvocation.set(invocation, run);
    return run;
  };

  const unclaimed: Node[] = [];
  const roots: Node[] = [];
  for (const [anchor, subtree] of subtrees) {
    const invocation = outermost(subtree, ({ report }) => report.invocation);
    if (invocation === undefined && !anchor.root) {
      unclaimed.push(anchor);
      continue;
    }
    const run = (invocation !== undefined && byInvocation.get(invocation)) || start(invocation);
    runOfAnchor.set(anchor, run);
    if (!anchor.root) continue;
    run.roots.push(anchor);
    roots.push(anchor);
  }

  const unfinished = runs.findLast((run) => run.roots.length === 0);
  const outside = new Map<string, Members>();
  for (const anchor of unclaimed) {
    const root = rootAround(roots, anchor);
    const trace = anchor.report.trace.id;
    let run = root ? runOfAnchor.get(root) : isOrphan(anchor) ? unfinished : undefined;
    if (!run) {
      run = outside.get(trace) ?? start();
      outside.set(trace, run);
    }
    runOfAnchor.set(anchor, run);
  }

  for (const node of nodes) runOfAnchor.get(anchorOf(node))?.nodes.push(node);
  return runs;
}
