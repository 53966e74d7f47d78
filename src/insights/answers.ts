// What comparisons and patterns answer. The page may import this file: no Node here.
import type { Totals } from '../actions/action.js';
import type { ComparedMeasure, RunOutcome } from '../conventions.js';

export const VERDICTS = ['better', 'worse', 'unclear'] as const;
export type Verdict = (typeof VERDICTS)[number];

/** One measure on both sides. */
export interface Change {
  readonly measure: ComparedMeasure;
  /** The tool's or the score's, for a measure that each of those has. */
  readonly name?: string;
  /** The score's label, for `score_label_rate`. */
  readonly label?: string;
  /** Absent where nothing on that side tells. */
  readonly a?: number;
  readonly b?: number;
  /** Where `b - a` lies in the long run. Absent when a side has too few sessions to say. */
  readonly interval?: readonly [low: number, high: number];
  /** Whether the interval leaves out zero. */
  readonly differs: boolean;
  /** Of `b`. Also `unclear` where neither more nor less is better, or where runs that end early explain the change. */
  readonly verdict: Verdict;
  /** What limits the figures. */
  readonly note?: string;
}

export interface Side {
  /** As it was asked for. */
  readonly value: string;
  readonly runs: number;
  /** Runs that are in no measure, since they are partial or still going. */
  readonly left_out: number;
  /** The ids of recent runs that show the first of the changes. */
  readonly examples: readonly string[];
}

/** A path that only one side took. */
export interface PathChange {
  readonly path: readonly string[];
  readonly runs: number;
  /** Of its side's runs. */
  readonly share: number;
  /** False where the other side may lack it by chance. */
  readonly differs: boolean;
  readonly example: string;
}

/** A comparison lists so many paths of each side, and measures so many tools, scores and labels of scores: the commonest. */
export const [MAX_PATHS, MAX_MEASURED_NAMES] = [10, 100];

export interface Comparison {
  readonly by: string;
  /** What changed most, in plain words. */
  readonly summary: string;
  readonly a: Side;
  readonly b: Side;
  /** The largest clear change first. */
  readonly changes: readonly Change[];
  /** The commonest paths of `b` alone, and of `a` alone. */
  readonly appeared: readonly PathChange[];
  readonly vanished: readonly PathChange[];
}

export const PATTERN_ORDERS = ['runs', 'cost_usd'] as const;

/** The runs that took one path to one outcome, and met the same error. */
export interface Pattern extends Pick<Totals, 'cost_usd' | 'unpriced_calls' | 'calls_without_usage'> {
  /** For the filter `pattern`. */
  readonly id: string;
  readonly path: readonly string[];
  readonly outcome: RunOutcome;
  readonly escalated: boolean;
  readonly error_type?: string;
  readonly error_frame?: string;
  readonly runs: number;
  /** Among `runs`. Their path may yet grow. */
  readonly in_progress: number;
  /** Of the runs that match the filter. */
  readonly share: number;
  /** Also before `since`. */
  readonly first_seen: number;
  readonly last_seen: number;
  /** Whether it was first seen after `since`, or without that, in the last day. */
  readonly is_new: boolean;
  /** The ids of the runs that were recorded last and first. */
  readonly examples: readonly string[];
}

export interface Patterns {
  readonly patterns: readonly Pattern[];
  /** Those past the limit. */
  readonly rest: { readonly patterns: number; readonly runs: number };
}
