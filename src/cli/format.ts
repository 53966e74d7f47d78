import { type Action, isCacheUseUnknown, isGoing, type Labels, type Run, type Totals } from '../actions/action.js';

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

export const formatUsd = (usd: number): string => `$${usd.toFixed(usd >= 1 || usd === 0 ? 2 : usd >= 0.001 ? 4 : 6)}`;

/** Calls without a price or without usage are never shown as free. */
export function formatCost(totals: Pick<Totals, 'cost_usd' | 'unpriced_calls' | 'calls_without_usage'>): string {
  const { cost_usd: usd, unpriced_calls: unpriced, calls_without_usage: unknown } = totals;
  if (usd === 0 && unpriced > 0 && !unknown) return 'unpriced';
  const missing = [unpriced > 0 && `${unpriced} unpriced`, unknown > 0 && `${unknown} without usage`].filter(Boolean);
  return (usd === 0 && missing.length > 0 ? missing : [formatUsd(usd), ...missing]).join(' + ');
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
    action.response_model ?? action.model,
    action.data_source,
    action.input_tokens !== undefined && `${action.input_tokens} in, ${action.output_tokens ?? 0} out`,
    cost_usd === undefined
      ? action.unpriced && 'unpriced'
      : `${action.unpriced ? 'at least ' : ''}${formatUsd(cost_usd)}`,
    isCacheUseUnknown(action) && 'cache use unknown',
    action.cost_source === 'stated' && 'as stated',
    action.cost_source === 'own' && 'at own prices',
    action.no_usage && 'no usage reported',
    action.aggregate_usage && "for all the agent's calls",
    action.service_tier && `tier ${action.service_tier}`,
    action.finish_reason === 'length' && 'cut off at its limit',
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

export function formatOutcome(run: Run): string {
  if (!run.in_progress) return run.outcome;
  return isGoing(run) ? 'running' : 'unfinished';
}
