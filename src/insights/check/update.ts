// Makes a baseline from good runs. What a person chose in the earlier one stays, for as long as the runs bear it out.
import { append } from '../../actions/multimap.js';
import { compareText } from '../../sort.js';
import {
  type Baseline,
  FIGURES,
  type Figure,
  MAX_VARIANTS,
  resolveVariant,
  type Scenario,
  type Variant,
} from './baseline.js';
import { behaviourDifferences, distinctSorted } from './differences.js';
import { type RunWithPath, scenarioOf, sessionsOf, type Trajectory, trajectoriesOf } from './trajectory.js';

export const NEW_BASELINE: Baseline = { tolerance: '20%', scenarios: new Map() };

const WRITTEN_FIGURES = FIGURES.filter((figure) => figure !== 'blocked');
const COST_DIGITS = 3;

/** Rounded up, so that a cost is short to read and the run that it came from stays within it. */
function shortCost(usd: number): number {
  const nearest = Number(usd.toPrecision(COST_DIGITS));
  if (nearest >= usd) return nearest;
  return Number((nearest + 10 ** (Math.floor(Math.log10(usd)) + 1 - COST_DIGITS)).toPrecision(COST_DIGITS));
}

/** A figure that is not known keeps its earlier ceiling, or gets none. */
function ceilings(figures: readonly Figure[], trajectories: readonly Trajectory[], earlier: Variant['max']) {
  const known = figures.filter((figure) => trajectories.every(({ gaps }) => !gaps[figure]));
  const entries = known.map((figure) => {
    const most = trajectories.reduce((highest, each) => Math.max(highest, each.figures[figure]), 0);
    return [figure, figure === 'cost_usd' ? shortCost(most) : most];
  });
  return { ...earlier, ...Object.fromEntries(entries) };
}

/** Renews the ceilings that it has, and adds none that a person took out. */
function renewed<Holder extends Variant>(holder: Holder, trajectories: readonly Trajectory[]): Holder {
  const figures = FIGURES.filter((figure) => holder.max?.[figure] !== undefined);
  return figures.length === 0 ? holder : { ...holder, max: ceilings(figures, trajectories, holder.max) };
}

/** One for each behaviour, in an order that does not depend on the runs'. */
function newVariants(trajectories: readonly Trajectory[]): Variant[] {
  const hasSteps = trajectories.some(({ steps }) => steps.length > 0);
  const hasPaths = trajectories.every(({ gaps }) => !gaps.tool_calls);
  const behaviourOf = ({ path, steps, outcome, escalated }: Trajectory) =>
    ({ path: hasPaths ? path : undefined, steps: hasSteps ? steps : undefined, outcome, escalated }) as Variant;
  const groups = new Map<string, Trajectory[]>();
  for (const trajectory of trajectories) append(groups, JSON.stringify(behaviourOf(trajectory)), trajectory);
  return [...groups]
    .sort(([left], [right]) => compareText(left, right))
    .map(([, group]) => ({ ...behaviourOf(group[0] as Trajectory), max: ceilings(WRITTEN_FIGURES, group, {}) }));
}

/** Every path has the empty one as a subsequence, so a run without tools is matched exactly. */
const narrowed = <Holder extends Variant>(holder: Holder, match = holder.match): Holder =>
  match === 'subsequence' && holder.path?.length === 0 ? { ...holder, match: 'exact' } : holder;

/** The scenario's only behaviour has changed: the keys that no longer hold are rewritten. */
function rewritten(scenario: Scenario, trajectories: readonly Trajectory[]): Scenario {
  const changed = trajectories.flatMap((each) => behaviourDifferences(scenario, each));
  const keys = Object.fromEntries(changed.map(({ key, actual }) => [key, actual]));
  const result = { ...renewed(scenario, trajectories), ...keys };
  return 'path' in keys ? narrowed(result) : result;
}

function updateScenario(baseline: Baseline, scenario: Scenario, trajectories: readonly Trajectory[]): Scenario {
  const fitting = (expectation: Variant): Trajectory[] =>
    trajectories.filter((each) => behaviourDifferences(expectation, each).length === 0);
  const { path, steps, outcome, escalated, max, variants, ...chosen } = scenario;
  if (!variants) {
    const single = rewritten(scenario, trajectories);
    if (fitting(single).length === trajectories.length) return single;
  }

  // What the variants inherit stays with the scenario while it holds for all its runs.
  const inherited = { path, steps, outcome, escalated, max };
  const isShared = variants !== undefined && fitting(scenario).length === trajectories.length;
  const explained = new Set<Trajectory>();
  // The `never` of a variant that goes passes to those that replace it.
  const never: string[] = [];
  const kept = (variants ?? [{}]).flatMap((own) => {
    const group = fitting(resolveVariant(baseline, scenario, own));
    for (const trajectory of group) explained.add(trajectory);
    const variant = isShared ? own : { ...inherited, ...own, max: max ? { ...max, ...own.max } : own.max };
    if (group.length > 0) return renewed(variant, group);
    if (variant.optional) return variant;
    never.push(...(own.never ?? []));
    return [];
  });
  const added = newVariants(trajectories.filter((each) => !explained.has(each))).map((variant) => ({
    ...narrowed(variant, scenario.match),
    never: never.length > 0 ? distinctSorted(never) : undefined,
  }));
  return { ...(isShared ? renewed(scenario, trajectories) : chosen), variants: [...kept, ...added] };
}

function newScenario(trajectories: readonly Trajectory[], isPerSession: boolean): Scenario {
  const variants = newVariants(trajectories);
  return { per: isPerSession ? 'session' : undefined, ...(variants.length === 1 ? variants[0] : { variants }) };
}

/** The scenarios in which a workflow goes through its steps in several runs of one session. */
function workflowsIn(runs: readonly RunWithPath[]): Set<string> {
  const workflows = sessionsOf(runs).filter((session) => session.length > 1 && session.some((run) => run.steps[0]));
  return new Set(workflows.map(([first]) => scenarioOf(first)));
}

export interface Update {
  readonly baseline: Baseline;
  /** What a reader of the new baseline should not overlook. */
  readonly notes: readonly string[];
}

function notesOn(name: string, trajectories: readonly Trajectory[]): string[] {
  const notes = trajectories.flatMap(({ outcome, gaps }) => [
    ...(outcome === 'error' ? ['a run that ends in an error is expected'] : []),
    ...FIGURES.flatMap((figure) => (gaps[figure] ? `${figure} is not known: ${gaps[figure]}` : [])),
  ]);
  return [...new Set(notes)].map((note) => `${name}: ${note}`);
}

/** Throws if the runs cannot serve as a baseline. The runs are oldest first. */
export function updateBaseline(earlier: Baseline, runs: readonly RunWithPath[]): Update {
  const workflows = workflowsIn(runs);
  const isPerSession = (name: string): boolean =>
    earlier.scenarios.has(name) ? earlier.scenarios.get(name)?.per === 'session' : workflows.has(name);
  const byScenario = trajectoriesOf(runs, isPerSession);
  const scenarios = new Map<string, Scenario>();
  const notes: string[] = [];

  for (const name of new Set([...earlier.scenarios.keys(), ...[...byScenario.keys()].sort(compareText)])) {
    const before = earlier.scenarios.get(name);
    const trajectories = byScenario.get(name);
    if (earlier.ignore?.includes(name)) {
      if (before) scenarios.set(name, before);
    } else if (trajectories) {
      const cut = trajectories.find(({ incomplete }) => incomplete);
      if (cut) throw new Error(`${name}: ${cut.subject} is incomplete: ${cut.incomplete}`);
      const scenario = before
        ? updateScenario(earlier, before, trajectories)
        : newScenario(trajectories, isPerSession(name));
      if ((scenario.variants?.length ?? 0) > MAX_VARIANTS)
        throw new Error(`${name}: its runs behave in over ${MAX_VARIANTS} ways; tell them apart by a scenario label`);
      scenarios.set(name, scenario);
      notes.push(...notesOn(name, trajectories));
    } else notes.push(`${name}: removed, since it had no runs`);
  }
  return { baseline: { ...earlier, scenarios }, notes };
}
