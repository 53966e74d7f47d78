// The verdict on a set of runs.
import { type Baseline, type Variant, variantsOf } from './baseline.js';
import { behaviourDifferences, type Difference, doubtsAbout, limitDifferences } from './differences.js';
import { type RunWithPath, type Trajectory, trajectoriesOf } from './trajectory.js';

export type Verdict = 'pass' | 'fail' | 'unknown';

/** A run or a session that did not pass. */
export interface Finding {
  readonly subject: string;
  /** From the variant that it is most like. */
  readonly differences: readonly Difference[];
  readonly doubts: readonly string[];
}

export interface ScenarioResult {
  readonly name: string;
  readonly verdict: Verdict;
  readonly per: 'run' | 'session';
  /** How many runs or sessions it had. */
  readonly count: number;
  /** Where the scenario is missing from. */
  readonly missing_from?: 'baseline' | 'runs';
  readonly findings: readonly Finding[];
  /** The variants that nothing took. */
  readonly untaken: readonly Variant[];
}

export interface CheckResult {
  readonly verdict: Verdict;
  /** What kept the check as a whole from telling. */
  readonly problems: readonly string[];
  readonly scenarios: readonly ScenarioResult[];
}

const worstOf = (verdicts: readonly Verdict[]): Verdict =>
  verdicts.includes('fail') ? 'fail' : verdicts.includes('unknown') ? 'unknown' : 'pass';

/** The variant that shares the most with the trajectory. Of equals, one that no other run took. */
function nearest(variants: readonly Variant[], trajectory: Trajectory, taken: ReadonlySet<Variant>): Variant {
  function distance(variant: Variant): number {
    const path = variant.path ?? trajectory.path;
    const shared = path.filter((name) => trajectory.called.has(name)).length;
    const unshared = Math.max(path.length, trajectory.path.length) - shared;
    return unshared + behaviourDifferences(variant, trajectory).length + (taken.has(variant) ? 0.5 : 0);
  }
  const distances = variants.map(distance);
  return variants[distances.indexOf(Math.min(...distances))] as Variant;
}

function findingOf(variant: Variant, trajectory: Trajectory): Finding {
  const behaviour = trajectory.incomplete ? [] : behaviourDifferences(variant, trajectory);
  const differences = [...behaviour, ...limitDifferences(variant, trajectory)];
  return { subject: trajectory.subject, differences, doubts: doubtsAbout(variant, trajectory) };
}

const verdictOf = ({ differences, doubts }: Finding): Verdict =>
  differences.length > 0 ? 'fail' : doubts.length > 0 ? 'unknown' : 'pass';

function judgeScenario(variants: readonly Variant[], trajectories: readonly Trajectory[]) {
  const fits = trajectories.map((trajectory) =>
    trajectory.incomplete ? [] : variants.filter((variant) => behaviourDifferences(variant, trajectory).length === 0),
  );
  const taken = new Set(fits.flat());
  const findings = trajectories.flatMap((trajectory, index) => {
    const candidates = fits[index] as Variant[];
    if (candidates.length === 0) {
      const variant = nearest(variants, trajectory, taken);
      // The finding tells of this variant, so it is not reported as untaken too.
      taken.add(variant);
      candidates.push(variant);
    }
    const all = candidates.map((variant) => findingOf(variant, trajectory));
    if (all.some((finding) => verdictOf(finding) === 'pass')) return [];
    return all.find((finding) => verdictOf(finding) === 'unknown') ?? (all[0] as Finding);
  });
  const untaken = variants.filter((variant) => !variant.optional && !taken.has(variant));
  return { verdict: untaken.length > 0 ? 'fail' : worstOf(findings.map(verdictOf)), findings, untaken };
}

export const cannotTell = (...problems: string[]): CheckResult => ({ verdict: 'unknown', problems, scenarios: [] });

/** The runs are oldest first. */
export function judge(baseline: Baseline, runs: readonly RunWithPath[]): CheckResult {
  const perOf = (name: string) => baseline.scenarios.get(name)?.per ?? 'run';
  const byScenario = trajectoriesOf(runs, (name) => perOf(name) === 'session');
  const names = new Set([...baseline.scenarios.keys(), ...byScenario.keys()]);
  for (const name of baseline.ignore ?? []) names.delete(name);
  if (names.size === 0) return cannotTell('the baseline ignores every run, so nothing was checked');

  const scenarios = [...names].map((name): ScenarioResult => {
    const scenario = baseline.scenarios.get(name);
    const trajectories = byScenario.get(name) ?? [];
    const facts = { name, per: perOf(name), count: trajectories.length };
    if (scenario && trajectories.length > 0)
      return { ...facts, ...judgeScenario(variantsOf(baseline, scenario), trajectories) };
    return { ...facts, verdict: 'fail', missing_from: scenario ? 'runs' : 'baseline', findings: [], untaken: [] };
  });
  return { verdict: worstOf(scenarios.map(({ verdict }) => verdict)), problems: [], scenarios };
}
