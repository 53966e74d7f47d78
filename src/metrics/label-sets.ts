import { formatLabels, type LabelSet } from './series.js';

/** Stands for every label value beyond the series limit. */
export const OVERFLOW = '(overflow)';
const MAX_VALUE_LENGTH = 128;
/** Agents that keep an overflow series of their own, as a share of the limit. The rest share one. */
const AGENT_OVERFLOW_SHARE = 0.1;

/** Finds the label set for a service, an agent and the further values. */
export type ResolveLabels = (values: readonly string[]) => LabelSet;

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
  const shared = names.map(() => OVERFLOW);
  const root: Node = {};
  let setsLeft = limit;
  let overflowSetsLeft = moreNames.length > 0 ? Math.ceil(limit * AGENT_OVERFLOW_SHARE) : 0;

  function find(values: readonly string[]): LabelSet | undefined {
    let node: Node | undefined = root;
    for (const value of values) node = node?.children?.get(value);
    return node?.set;
  }

  function create(values: readonly string[]): LabelSet {
    const labels = Object.fromEntries(names.map((name, index) => [name, values[index]]));
    const set = { values, labels: formatLabels(labels), series: [] };
    values.reduce(child, root).set = set;
    return set;
  }

  function admit(values: readonly string[]): LabelSet {
    const known = find(values);
    if (known) return known;
    if (setsLeft-- > 0) return create(values);
    onOverflow();
    const ofAgent = values.map((value, index) => (index < 2 ? value : OVERFLOW));
    const own = find(ofAgent) ?? (overflowSetsLeft-- > 0 ? create(ofAgent) : undefined);
    return own ?? find(shared) ?? create(shared);
  }

  return (values) => find(values) ?? admit(values.map(shorten));
}
