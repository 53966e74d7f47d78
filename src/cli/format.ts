import type { Action, Labels, Totals } from '../actions/action.js';

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export function formatDuration(ms: number | undefined): string | undefined {
  if (ms === undefined) return undefined;
  const [unit, size] = UNITS.find(([, each]) => ms >= each) ?? ['ms', 1];
  return `${Number((ms / size).toPrecision(3))} ${unit}`;
}

/** In UTC, to the second. */
export const formatTime = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+/, '');

const formatUsd = (usd: number): string => `$${usd.toFixed(usd >= 1 || usd === 0 ? 2 : usd >= 0.001 ? 4 : 6)}`;

/** Calls without a price are never shown as free. */
export function formatCost({ cost_usd, unpriced_calls }: Pick<Totals, 'cost_usd' | 'unpriced_calls'>): string {
  if (unpriced_calls === 0) return formatUsd(cost_usd);
  return cost_usd === 0 ? 'unpriced' : `${formatUsd(cost_usd)} + ${unpriced_calls} unpriced`;
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const sumOf = (counts: Readonly<Record<string, number>>): number =>
  Object.values(counts).reduce((sum, count) => sum + count, 0);

/** Leaves out the labels that `shown` has with the same value. */
export const formatLabels = (labels: Labels = {}, shown: Labels = {}): string =>
  Object.entries(labels)
    .filter(([name, value]) => shown[name] !== value)
    .map(([name, value]) => `${name}=${value}`)
    .join(', ');

function formatState({ state = {}, state_keys: keys = [] }: Action): string {
  const all = new Set([...keys, ...Object.keys(state)]);
  return [...all].map((key) => (Object.hasOwn(state, key) ? `${key}=${JSON.stringify(state[key])}` : key)).join(', ');
}

/** What sets an action apart from others of its kind. */
export function formatFacts(action: Action): string {
  const { evaluation, cost_usd } = action;
  return [
    action.tool && `${action.tool}${action.argument_types ? `(${action.argument_types.join(', ')})` : ''}`,
    action.model,
    action.input_tokens !== undefined && `${action.input_tokens} in, ${action.output_tokens ?? 0} out`,
    action.unpriced ? 'unpriced' : cost_usd !== undefined && formatUsd(cost_usd),
    action.to && `to ${action.to}`,
    formatState(action),
    action.artifacts?.map(({ name, version }) => (version === undefined ? name : `${name} v${version}`)).join(', '),
    evaluation && [evaluation.name, evaluation.score, evaluation.label].filter((part) => part !== undefined).join(' '),
    action.waits_for && `waits for ${action.waits_for}`,
    action.policy && `policy ${action.policy}`,
    action.reason && `reason ${action.reason}`,
    action.error_type && `error ${action.error_type}`,
  ]
    .filter(Boolean)
    .join('  ');
}
