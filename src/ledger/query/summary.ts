// From the groups that SQL has added up to the summary that the API gives.
import { type ModelTotals, type Summary, UNKNOWN } from '../../actions/action.js';
import { append } from '../../actions/multimap.js';
import { roundUsd, UNSPECIFIED_REASON } from '../../actions/summarise.js';
import type { ActionKind, RunOutcome } from '../../conventions.js';

/** Runs, or an agent's invocations, of one outcome and about one duration. */
export interface TimedGroup {
  readonly outcome: RunOutcome;
  readonly count: number;
  /** Null for durations that are not known. */
  readonly bucket: number | null;
  readonly microseconds: number | null;
}

export interface RunGroup extends TimedGroup {
  readonly escalated: number;
}

export interface ActionGroup extends TimedGroup {
  readonly kind: ActionKind;
  readonly model: string | null;
  readonly tool: string | null;
  readonly reason: string | null;
  readonly is_sub_agent: number | null;
  /** How many have a duration. */
  readonly timed: number | null;
  readonly input_tokens: number | null;
  readonly output_tokens: number | null;
  readonly cache_read_tokens: number | null;
  readonly cache_write_tokens: number | null;
  readonly reasoning_tokens: number | null;
  readonly cost_usd: number | null;
  readonly unpriced: number | null;
  readonly no_usage: number | null;
  /** How many are invocations that escalated. */
  readonly is_escalated: number | null;
}

const P95 = 0.95;

export const sum = <Item>(items: readonly Item[], of: (item: Item) => number | null): number =>
  items.reduce((total, item) => total + (of(item) ?? 0), 0);

export const countOf = (groups: readonly TimedGroup[], outcome?: RunOutcome): number =>
  sum(groups, (group) => (outcome === undefined || group.outcome === outcome ? group.count : 0));

export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): [Key, Item[]][] {
  const groups = new Map<Key, Item[]>();
  for (const item of items) append(groups, keyOf(item), item);
  return [...groups].sort(([left], [right]) => (left < right ? -1 : 1));
}

/** Of runs, or of an agent's invocations. */
export const escalatedOf = (group: Partial<RunGroup & Pick<ActionGroup, 'is_escalated'>>): number =>
  group.escalated ?? group.is_escalated ?? 0;

const meanMs = (groups: readonly TimedGroup[], count: number): number | undefined =>
  count > 0 ? Math.round(sum(groups, (group) => group.microseconds) / count) / 1000 : undefined;

/** The p95 is the mean of the bucket that holds it, which is exact while durations are few. */
export function durationsOf(groups: readonly TimedGroup[]): Pick<Summary, 'avg_duration_ms' | 'p95_duration_ms'> {
  const timed = groups.filter(({ bucket }) => bucket !== null);
  const count = countOf(timed);
  if (count === 0) return {};
  let below = 0;
  const [, p95 = []] =
    groupBy(timed, ({ bucket }) => bucket as number).find(([, inBucket]) => {
      below += countOf(inBucket);
      return below >= P95 * count;
    }) ?? [];
  return { avg_duration_ms: meanMs(timed, count), p95_duration_ms: meanMs(p95, countOf(p95)) };
}

const modelTotals = (calls: readonly ActionGroup[]): ModelTotals => ({
  model_calls: countOf(calls) - countOf(calls, 'blocked'),
  model_errors: countOf(calls, 'error'),
  input_tokens: sum(calls, (group) => group.input_tokens),
  output_tokens: sum(calls, (group) => group.output_tokens),
  cost_usd: roundUsd(sum(calls, (group) => group.cost_usd)),
  unpriced_calls: sum(calls, (group) => group.unpriced),
  calls_without_usage: sum(calls, (group) => group.no_usage),
});

const countsBy = (groups: readonly ActionGroup[], nameOf: (group: ActionGroup) => string): Record<string, number> =>
  Object.fromEntries(groupBy(groups, nameOf).map(([name, named]) => [name, countOf(named)]));

/** `runs` may have a sub-agent's invocations among them. */
export function summaryOf(
  runs: readonly (TimedGroup & Partial<RunGroup>)[],
  actions: readonly ActionGroup[],
): Omit<Summary, 'scores'> {
  const ran = (kind: ActionKind) => actions.filter((group) => group.kind === kind && group.outcome !== 'blocked');
  const calls = actions.filter(({ kind }) => kind === 'model_call');
  const [models, tools, escalations] = [ran('model_call'), ran('tool_call'), ran('escalation')];
  const failedTools = tools.filter(({ outcome }) => outcome === 'error');
  const toolOf = ({ tool }: ActionGroup): string => tool ?? UNKNOWN;
  return {
    runs: countOf(runs),
    run_errors: countOf(runs, 'error'),
    partial_runs: countOf(runs, 'partial'),
    escalated_runs: sum(runs, escalatedOf),
    ...durationsOf(runs),
    ...modelTotals(calls),
    avg_model_duration_ms: meanMs(
      models,
      sum(models, (group) => group.timed),
    ),
    cache_read_tokens: sum(calls, (group) => group.cache_read_tokens),
    cache_write_tokens: sum(calls, (group) => group.cache_write_tokens),
    reasoning_tokens: sum(calls, (group) => group.reasoning_tokens),
    tool_calls: countsBy(tools, toolOf),
    tool_errors: countOf(failedTools),
    tool_errors_by_name: countsBy(failedTools, toolOf),
    blocked: countOf(actions, 'blocked'),
    escalations: countOf(escalations),
    escalation_reasons: countsBy(escalations, ({ reason }) => reason ?? UNSPECIFIED_REASON),
    handoffs: countOf(ran('handoff')),
    models: Object.fromEntries(
      groupBy(calls, ({ model }) => model ?? UNKNOWN).map(([name, own]) => [name, modelTotals(own)]),
    ),
  };
}
