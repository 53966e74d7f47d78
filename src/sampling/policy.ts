// Which traces an exporter's `sample` keeps, and why.
import { hash } from 'node:crypto';
import type { Verdict } from '../alerts/rules/cel.js';
import { labelAttributes } from '../config/labels.js';
import type { SampleSettings } from '../config/sample.js';
import type { Config } from '../config/schema.js';
import { SettingError } from '../config/setting-error.js';
import type { AlertedRun } from './run-fields.js';
import { SEEN } from './survey.js';

export const REASONS = ['keep', 'keep_failed', 'error', 'ratio', 'unfinished', 'before_sampling'] as const;
export type Reason = (typeof REASONS)[number];

const RATIO_DIGITS = 12;

export interface Policy extends SampleSettings {
  readonly test: (run: AlertedRun) => Verdict;
}

export interface Trace {
  readonly id: string;
  /** Bits of `SEEN`. */
  readonly seen: number;
  readonly runs: readonly AlertedRun[];
  /** Nothing of it has arrived for `wait`. */
  readonly isQuiet: boolean;
  /** It can wait no longer. */
  readonly isOverdue: boolean;
}

const keptByDefault = ({ run, alerts }: AlertedRun): boolean =>
  run.outcome === 'error' || run.escalations > 0 || alerts.length > 0;

/** By the exporter's name. Rejects with a `SettingError` for the first bad `keep`. */
export async function compilePolicies(config: Pick<Config, 'exporters' | 'labels'>): Promise<Map<string, Policy>> {
  const policies = new Map<string, Policy>();
  for (const target of config.exporters.targets) {
    const sample = 'sample' in target ? target.sample : undefined;
    if (sample === undefined) continue;
    try {
      const labels = Object.keys(labelAttributes(config.labels));
      const test =
        sample.keep === undefined ? keptByDefault : (await import('./keep.js')).compileKeep(sample.keep, labels);
      policies.set(target.name, { ...sample, test });
    } catch (cause) {
      throw new SettingError(`exporters.${target.name}.sample.keep`, (cause as Error).message, { cause });
    }
  }
  return policies;
}

/** By a hash, since an id's own digits may come from a counter, or have been chosen by a sampler before this one. */
const isInRatio = (id: string, ratio: number): boolean =>
  ratio > 0 && Number.parseInt(hash('sha256', id).slice(0, RATIO_DIGITS), 16) < ratio * 16 ** RATIO_DIGITS;

/** A partial run has only log records so far, and its spans may yet come. */
const isFinished = ({ run }: AlertedRun): boolean => !run.in_progress && run.outcome !== 'partial';

export const hasOpenRun = ({ runs }: Pick<Trace, 'runs'>): boolean => !runs.every(isFinished);

/** Undefined while nothing speaks for keeping the trace. */
export function reasonToKeep(policy: Policy, trace: Trace, onFailure: (failure: string) => void): Reason | undefined {
  const { id, seen, runs, isQuiet, isOverdue } = trace;
  const verdicts = runs.filter((run) => isFinished(run) || (isOverdue && !run.run.in_progress)).map(policy.test);
  if (verdicts.includes(true)) return 'keep';
  const failed = verdicts.find((verdict) => typeof verdict === 'object');
  if (failed) {
    onFailure(failed.failure);
    return 'keep_failed';
  }
  // Until its root has come, the spans of an agent may follow.
  const isWithoutAgent = runs.length === 0 && (isQuiet || isOverdue || (seen & SEEN.root) !== 0);
  if (policy.keep === undefined && isWithoutAgent && seen & SEEN.error) return 'error';
  if (isInRatio(id, policy.ratio)) return 'ratio';
  return isOverdue && runs.some(({ run }) => run.in_progress) ? 'unfinished' : undefined;
}
