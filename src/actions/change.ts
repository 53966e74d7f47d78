import type { Action, Run } from './action.js';

/** An action as a commit left it, beside what it was before. */
export interface Revision {
  readonly action: Action;
  /** Undefined when the action is new. Its `id`, `run_id` and even `trace_id` may differ from the action's. */
  readonly previous: Action | undefined;
}

/**
 * What one commit did to one run. A resend changes nothing and is not reported. Over all commits, the sum of each
 * revision's `action` less its `previous`, less every `absorbed` action, is exactly what the ledger holds.
 */
export interface RunChange {
  readonly run: Run;
  /** False for a further part of an open run, which is assembled apart from what came before. */
  readonly isWhole: boolean;
  /** In order: all of the run's actions if `isWhole`, else those that this commit brought. */
  readonly actions: readonly Action[];
  /** Those of them that are new or differ from before, in order. */
  readonly revisions: readonly Revision[];
  /** Actions reported earlier that turned out to be second observations of one of `actions`. Rare. */
  readonly absorbed: readonly Action[];
  /** When the newest of the telemetry behind this change was acknowledged, by the collector's clock. */
  readonly receivedAt: number;
}
