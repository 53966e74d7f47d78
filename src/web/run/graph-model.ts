// Who called what in a run: one node for each agent, tool and model however often it appears.
import { type Action, UNKNOWN } from '../../actions/action.js';
import type { ActionKind } from '../../conventions.js';

/** More could be neither read nor laid out at once. */
const MAX_NODES = 60;
const MAX_EDGES = 150;

export interface GraphNode {
  readonly id: string;
  readonly kind: ActionKind;
  readonly name: string;
  /** The first of its actions, or the first that went wrong. */
  action: Action;
  calls: number;
  failed: number;
  blocked: number;
}

export interface GraphEdge {
  readonly from: GraphNode;
  readonly to: GraphNode;
  readonly isHandoff: boolean;
  times: number;
}

export interface RunGraph {
  readonly nodes: readonly GraphNode[];
  readonly edges: readonly GraphEdge[];
  readonly isPartial: boolean;
}

export function graphOf(actions: readonly Action[]): RunGraph {
  const byId = new Map<string | undefined, Action>(actions.map((action) => [action.id, action]));
  const nodes = new Map<string, GraphNode>();
  const edges = new Map<string, GraphEdge>();

  function node(kind: ActionKind, name: string | undefined, action: Action): GraphNode {
    const key = `${kind}:${name ?? UNKNOWN}`;
    const found = nodes.get(key) ?? {
      id: `n${nodes.size}`,
      kind,
      name: name ?? UNKNOWN,
      action,
      calls: 0,
      failed: 0,
      blocked: 0,
    };
    nodes.set(key, found);
    return found;
  }

  function counted(target: GraphNode, action: Action): GraphNode {
    const wasClean = target.failed + target.blocked === 0;
    target.calls++;
    if (action.outcome === 'error') target.failed++;
    if (action.outcome === 'blocked') target.blocked++;
    if (wasClean && target.failed + target.blocked > 0) target.action = action;
    return target;
  }

  function join(from: GraphNode, to: GraphNode, isHandoff = false): void {
    const key = `${from.id}>${to.id}`;
    const edge = edges.get(key) ?? { from, to, isHandoff, times: 0 };
    // An agent that was handed the run often also runs nested in the one that handed it over.
    if (from === to || edge.isHandoff !== isHandoff) return;
    edge.times++;
    edges.set(key, edge);
  }

  for (const action of actions) {
    if (action.kind === 'handoff') join(node('agent', action.agent, action), node('agent', action.to, action), true);
  }
  for (const action of actions) {
    const { kind } = action;
    const author = (): GraphNode => node('agent', action.agent, action);
    if (kind === 'tool_call') join(author(), counted(node(kind, action.tool, action), action));
    if (kind === 'model_call') join(author(), counted(node(kind, action.model, action), action));
    if (kind === 'escalation') join(author(), counted(node(kind, 'A person', action), action));
    if (kind !== 'agent') continue;
    const agent = counted(author(), action);
    const parent = byId.get(action.parent_id);
    if (parent) join(node('agent', parent.agent, parent), agent);
  }

  const rank = ({ kind, failed, blocked }: GraphNode): number =>
    kind === 'tool_call' && failed + blocked === 0 ? 1 : 0;
  const kept = new Set([...nodes.values()].sort((a, b) => rank(a) - rank(b) || b.calls - a.calls).slice(0, MAX_NODES));
  const joined = [...edges.values()].filter(({ from, to }) => kept.has(from) && kept.has(to)).slice(0, MAX_EDGES);
  return {
    nodes: [...nodes.values()].filter((one) => kept.has(one)),
    edges: joined,
    isPartial: kept.size < nodes.size || joined.length < edges.size,
  };
}
