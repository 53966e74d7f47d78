import { formatLabels, type LabelSet } from './series.js';

/** Stands for every label value that found no room under the series limit. */
export const OVERFLOW = '(overflow)';
const MAX_VALUE_LENGTH = 128;
/** Agents that keep an overflow series of their own, as a share of the limit. The rest share one. */
const AGENT_OVERFLOW_SHARE = 0.1;

/** Finds the label set for a service, an agent, and up to two more values. */
export type ResolveLabels = (service: string, agent: string, third?: string, fourth?: string) => LabelSet;

interface Node {
  children?: Map<string, Node>;
  set?: LabelSet;
}

const shorten = (value: string): string =>
  value.length <= MAX_VALUE_LENGTH ? value : `${Buffer.from(value.slice(0, MAX_VALUE_LENGTH - 1))}…`;

function child(node: Node, value: string): Node {
  node.children ??= new Map();
  const found = node.children.get(value) ?? {};
  node.children.set(value, found);
  return found;
}

/**
 * At most `limit` label sets with the labels `service`, `agent` and `moreNames`. Past it, an agent's further values
 * share one overflow set, so that sums by agent stay exact, and further agents share another.
 */
export function createLabelSets(moreNames: readonly string[], limit: number, onOverflow: () => void): ResolveLabels {
  const names = ['service', 'agent', ...moreNames];
  const root: Node = {};
  let room = limit;
  let overflowRoom = moreNames.length > 0 ? Math.ceil(limit * AGENT_OVERFLOW_SHARE) : 0;

  function find(service: string, agent: string, third?: string, fourth?: string): LabelSet | undefined {
    let node = root.children?.get(service)?.children?.get(agent);
    if (third !== undefined) node = node?.children?.get(third);
    if (fourth !== undefined) node = node?.children?.get(fourth);
    return node?.set;
  }

  function obtain(values: string[]): LabelSet {
    const node = values.reduce(child, root);
    const labels = Object.fromEntries(names.map((name, index) => [name, values[index]]));
    node.set ??= { labels: formatLabels(labels), series: [] };
    return node.set;
  }

  function admit(service: string, agent: string, more: string[]): LabelSet {
    const known = find(service, agent, ...more);
    if (known) return known;
    if (room > 0) {
      room--;
      return obtain([service, agent, ...more]);
    }
    onOverflow();
    const rest = more.map(() => OVERFLOW);
    const shared = find(service, agent, ...rest);
    if (shared) return shared;
    if (overflowRoom === 0) return find(OVERFLOW, OVERFLOW, ...rest) ?? obtain([OVERFLOW, OVERFLOW, ...rest]);
    overflowRoom--;
    return obtain([service, agent, ...rest]);
  }

  return (service, agent, third, fourth) =>
    find(service, agent, third, fourth) ??
    admit(shorten(service), shorten(agent), [third, fourth].filter((value) => value !== undefined).map(shorten));
}
