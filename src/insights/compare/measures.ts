// What is compared.
import type { ComparedMeasure } from '../../conventions.js';

export interface Meaning {
  /** For a sentence. A tool's or a score's name follows. */
  readonly words: string;
  readonly unit: 'rate' | 'usd' | 'ms' | 'number';
  /** Absent where neither is. */
  readonly better?: 'less' | 'more';
  /** Whether a run has less of it for ending early. */
  readonly isEffort?: true;
}

export const MEANINGS: Readonly<Record<ComparedMeasure, Meaning>> = {
  error_rate: { words: 'the error rate', unit: 'rate', better: 'less' },
  escalation_rate: { words: 'the escalation rate', unit: 'rate', better: 'less' },
  block_rate: { words: 'the block rate', unit: 'rate', better: 'less' },
  unfinished_rate: { words: 'the share of runs that never ended', unit: 'rate', better: 'less' },
  cost_per_run: { words: 'the cost per run', unit: 'usd', better: 'less', isEffort: true },
  tokens_per_run: { words: 'the tokens per run', unit: 'number', better: 'less', isEffort: true },
  model_calls_per_run: { words: 'the model calls per run', unit: 'number', better: 'less', isEffort: true },
  avg_duration_ms: { words: 'the average duration', unit: 'ms', better: 'less', isEffort: true },
  typical_duration_ms: { words: 'the typical duration', unit: 'ms', better: 'less', isEffort: true },
  cache_hit_rate: { words: 'the cache hit rate', unit: 'rate', better: 'more' },
  score: { words: 'the score', unit: 'number', better: 'more' },
  score_label_rate: { words: 'the share of', unit: 'rate' },
  tool_error_rate: { words: 'the error rate of', unit: 'rate', better: 'less' },
  tool_calls_per_run: { words: 'the calls per run of', unit: 'number' },
};

/** Further columns of a run. */
export const DERIVED = '1 AS runs, LN(GREATEST(duration_ms, 1)) AS log_duration';
/** Runs that agree in these, the counts only in being zero or not, are added up before the measures are worked out. */
export const TRAITS = ['outcome', 'in_progress', 'is_timed'];
export const COUNTED_TRAITS = ['escalations', 'blocked', 'unpriced_calls', 'calls_without_usage'];
// biome-ignore format: a list of names
export const AMOUNTS = [
  'cost_usd', 'input_tokens', 'output_tokens', 'cache_read_tokens', 'model_calls', 'duration_ms', 'log_duration',
];

/**
 * A measure that every run has, in SQL: the sum of `amount` over that of `base`, in the runs in which it is `known`. A row
 * may stand for many runs, so conditions read only traits, and amounts are sums of `runs` or `AMOUNTS`.
 */
export interface RunMeasure {
  readonly measure: ComparedMeasure;
  readonly amount: string;
  /** `runs` unless given. */
  readonly base?: string;
  readonly known?: string;
  /** What the other runs lack, where leaving them out could tilt a verdict. */
  readonly lack?: string;
  /** Whether `amount` is a logarithm, so that its mean gives the geometric mean. */
  readonly isLogarithm?: true;
}

const share = (condition: string): string => `CASE WHEN ${condition} THEN runs ELSE 0 END`;
const TIMED = 'is_timed = 1';
/** Such a run may have left its work undone. */
export const ENDED_EARLY = "CAST(outcome IN ('error', 'blocked') OR escalations + in_progress > 0 AS INTEGER)";

export const RUN_MEASURES: readonly RunMeasure[] = [
  { measure: 'error_rate', amount: share("outcome = 'error'") },
  { measure: 'escalation_rate', amount: share('escalations > 0') },
  { measure: 'block_rate', amount: share("blocked > 0 OR outcome = 'blocked'") },
  { measure: 'unfinished_rate', amount: share('in_progress = 1') },
  {
    measure: 'cost_per_run',
    amount: 'cost_usd',
    known: 'unpriced_calls + calls_without_usage = 0',
    lack: 'price or usage',
  },
  {
    measure: 'tokens_per_run',
    amount: 'input_tokens + output_tokens',
    known: 'calls_without_usage = 0',
    lack: 'usage',
  },
  { measure: 'model_calls_per_run', amount: 'model_calls' },
  { measure: 'avg_duration_ms', amount: 'duration_ms', known: TIMED },
  { measure: 'typical_duration_ms', amount: 'log_duration', known: TIMED, isLogarithm: true },
  { measure: 'cache_hit_rate', amount: 'cache_read_tokens', base: 'input_tokens' },
];
