import { UNKNOWN } from './action.js';
import { type Report, SOURCE } from './report.js';

/** A report in its place in the trace. */
export interface Node {
  readonly report: Report;
  parent: Node | undefined;
  /** The nearest ancestor that is no step. */
  above: Node | undefined;
  /** The outermost agent or run, this node included. */
  root: Node | undefined;
  /** The highest ancestor that has arrived, this node included. */
  top: Node;
  depth: number;
  agent: string | undefined;
  /** All reports of the same action, once there are several; the first speaks for them. */
  group: Node[] | undefined;
  /** A model call around several others, whose usage it only repeats. */
  wraps: boolean;
  /** When the first tool or agent below it started. */
  firstChildStart: number;
}

const UNPLACED = -1;
const PLACING = -2;

export const byTime = (left: Report, right: Report): number =>
  left.start - right.start || compareText(left.id, right.id) || compareText(left.trace.id, right.trace.id);

export const compareText = (left: string, right: string): number => (left < right ? -1 : Number(left > right));

/** Whether the node's parent has not arrived. */
export const isOrphan = (node: Node): boolean => node.parent === undefined && node.report.parentId !== '';

function inherit(node: Node): void {
  const { parent, report } = node;
  const { kind } = report;
  node.depth = parent ? parent.depth + 1 : 0;
  node.top = parent ? parent.top : node;
  node.root = parent?.root ?? (kind === 'agent' || kind === 'run' ? node : undefined);
  node.above = parent?.report.kind === 'step' ? parent.above : parent;
  node.agent = report.agent ?? parent?.agent ?? (kind === 'agent' ? UNKNOWN : undefined);
  if (node.above && (kind === 'tool_call' || kind === 'agent')) {
    node.above.firstChildStart = Math.min(node.above.firstChildStart, report.start);
  }
}

/** Places the node after its ancestors. Without recursion, since a chain can be long, and a cycle is cut. */
function place(node: Node, chain: Node[]): void {
  for (let next: Node | undefined = node; next?.depth === UNPLACED; next = next.parent) {
    next.depth = PLACING;
    chain.push(next);
    if (next.parent?.depth === PLACING) next.parent = undefined;
  }
  for (let next = chain.pop(); next; next = chain.pop()) inherit(next);
}

/** The reports' nodes, in order of time. The order of the reports makes no difference. */
export function buildTree(reports: readonly Report[]): Node[] {
  const nodes = reports.toSorted(byTime).map((report) => {
    const node: Node = {
      report,
      parent: undefined,
      above: undefined,
      root: undefined,
      top: undefined as never,
      depth: UNPLACED,
      agent: undefined,
      group: undefined,
      wraps: false,
      firstChildStart: Number.POSITIVE_INFINITY,
    };
    return node;
  });
  const firstTrace = reports[0]?.trace.id;
  const keyOf = ({ trace }: Report, id: string): string => (trace.id === firstTrace ? id : trace.id + id);
  const spans = new Map<string, Node>();
  for (const node of nodes) if (node.report.source === SOURCE.span) spans.set(keyOf(node.report, node.report.id), node);
  for (const node of nodes) {
    if (node.report.parentId !== '') node.parent = spans.get(keyOf(node.report, node.report.parentId));
  }
  const chain: Node[] = [];
  for (const node of nodes) place(node, chain);
  return nodes;
}
