import { type EdgeLabel, type GraphLabel, Graph as Layout, layout, type NodeLabel, type Point } from '@dagrejs/dagre';
import { useMemo } from 'preact/hooks';
import type { RunDetail } from '../../actions/action.js';
import { runPath } from '../address.js';
import { count, whole } from '../format.js';
import type { Tone } from '../parts/badge.js';
import { Icon } from '../parts/icon.js';
import { Empty } from '../parts/states.js';
import { type GraphEdge, type GraphNode, graphOf, type RunGraph } from './graph-model.js';

const NODE = { width: 200, height: 52 };
/** About so many characters of a name fit on a line of a node. */
const LINE = { characters: 16, height: 19 };
const LABEL_LIFT = 11;
const LABEL_CHARACTER_WIDTH = 6.5;

const sizeOf = ({ name }: GraphNode): typeof NODE => ({
  width: NODE.width,
  height: NODE.height + LINE.height * Math.max(0, Math.ceil(name.length / LINE.characters) - 1),
});

function labelOf({ isHandoff, times, to }: GraphEdge): string {
  const verb = isHandoff ? 'hands off' : to.kind === 'escalation' ? 'escalates' : '';
  return [verb, times > 1 ? `${whole(times)}×` : ''].join(' ').trim();
}

function arrange({ nodes, edges }: RunGraph) {
  const plan = new Layout<GraphLabel, NodeLabel, EdgeLabel>();
  plan.setGraph({ rankdir: 'LR', nodesep: 24, ranksep: 72, marginx: 24, marginy: 24 });
  for (const node of nodes) plan.setNode(node.id, sizeOf(node));
  for (const edge of edges) {
    plan.setEdge(edge.from.id, edge.to.id, {
      width: labelOf(edge).length * LABEL_CHARACTER_WIDTH,
      height: 16,
      labelpos: 'c',
    });
  }
  layout(plan);
  return plan;
}

/** Leaves and enters each node level, through the bends that the layout chose. */
function curve(from: NodeLabel, bends: readonly Point[], to: NodeLabel): string {
  const side = (Math.sign((to.x ?? 0) - (from.x ?? 0)) * NODE.width) / 2;
  // An arrow that goes back keeps clear of the one that came.
  const lift = side < 0 ? NODE.height / 4 : 0;
  let last = { x: (from.x ?? 0) + side, y: (from.y ?? 0) + lift };
  const path = [`M${last.x},${last.y}`];
  for (const next of [...bends, { x: (to.x ?? 0) - side, y: (to.y ?? 0) + lift }]) {
    const middle = (last.x + next.x) / 2;
    path.push(`C${middle},${last.y} ${middle},${next.y} ${next.x},${next.y}`);
    last = next;
  }
  return path.join('');
}

function captionOf({ kind, calls, failed, blocked, action }: GraphNode): string {
  if (kind === 'escalation') return action.reason ?? 'Escalation';
  const what = kind === 'agent' ? 'Agent' : count(calls, kind === 'tool_call' ? 'tool call' : 'model call');
  return [what, failed > 0 && `${whole(failed)} failed`, blocked > 0 && `${whole(blocked)} blocked`]
    .filter(Boolean)
    .join(', ');
}

const toneOf = ({ kind, failed, blocked }: GraphNode): Tone =>
  kind === 'escalation' ? 'warn' : failed > 0 ? 'bad' : blocked > 0 ? 'stop' : 'plain';

export function Graph({ run }: { run: RunDetail }) {
  const graph = useMemo(() => graphOf(run.actions), [run]);
  const plan = useMemo(() => arrange(graph), [graph]);
  if (graph.nodes.length === 0) return <Empty title="No agent, model or tool has been reported yet" />;
  const { width, height } = plan.graph();
  return (
    <div class="panel">
      <div class="graph-frame">
        <div class="graph" style={{ width: `${width}px`, height: `${height}px` }}>
          <svg width={width} height={height} aria-hidden="true">
            <marker
              id="arrow"
              viewBox="0 0 8 8"
              refX="7"
              refY="4"
              markerWidth="8"
              markerHeight="8"
              markerUnits="userSpaceOnUse"
              orient="auto"
            >
              <path d="M0 0L8 4L0 8z" />
            </marker>
            {graph.edges.map((edge) => {
              const { points = [], x, y = 0 } = plan.edge(edge.from.id, edge.to.id);
              return (
                <g key={edge.from.id + edge.to.id} class={edge.isHandoff ? 'edge handoff' : 'edge'}>
                  <path
                    d={curve(plan.node(edge.from.id), points.slice(1, -1), plan.node(edge.to.id))}
                    marker-end="url(#arrow)"
                  />
                  <text x={x} y={y - LABEL_LIFT}>
                    {labelOf(edge)}
                  </text>
                </g>
              );
            })}
          </svg>
          {graph.nodes.map((node) => {
            const { x = 0, y = 0 } = plan.node(node.id);
            const size = sizeOf(node);
            const box = { left: x - size.width / 2, top: y - size.height / 2, ...size };
            const style = Object.fromEntries(Object.entries(box).map(([side, pixels]) => [side, `${pixels}px`]));
            return (
              <a
                key={node.id}
                class={`node ${toneOf(node)} kind-${node.kind}`}
                style={style}
                title={node.name}
                href={runPath(run.id, node.action.id)}
              >
                <span class="card-mark">
                  <Icon name={node.kind} />
                </span>
                <span class="card-text">
                  <b class="name">{node.name}</b>
                  <span class="cut soft">{captionOf(node)}</span>
                </span>
              </a>
            );
          })}
        </div>
      </div>
      <ul class="connections" aria-label="Connections">
        {graph.edges.map(({ from, to, isHandoff, times }) => (
          <li key={from.id + to.id}>
            <b>{from.name}</b> {isHandoff ? 'handed off to' : to.kind === 'escalation' ? 'escalated to' : 'called'}{' '}
            <b>{to.name}</b>
            {times > 1 && `, ${count(times, 'time')}`}
          </li>
        ))}
      </ul>
      {graph.isPartial && (
        <p class="panel-body soft">The run has more than fits here. The least used tools are left out.</p>
      )}
    </div>
  );
}
