// Budgets and pauses as the API shows them. The page imports this file: no Node here.
import type { Scope } from '../conventions.js';
import type { PauseReason } from '../net/budget-protocol.js';

/** What can be paused. */
export interface Target {
  readonly scope: Scope;
  /** An agent's name, a session's or user's id, a label's value, or a run's invocation or trace id. */
  readonly id: string;
  /** Without it, every service. */
  readonly service?: string;
}

export interface Pause extends Target {
  readonly reason: PauseReason;
  readonly since: number;
}

export type BudgetLevel = 'ok' | 'warning' | 'exceeded';

export interface BudgetUse {
  readonly id: string;
  /** The id that its pause goes by, where that is another: a run's invocation id. */
  readonly pause_id?: string;
  readonly used: number;
  readonly level: BudgetLevel;
  readonly paused: boolean;
}

export interface BudgetReport {
  readonly each: Scope;
  readonly agent?: string;
  readonly service?: string;
  readonly unit: 'usd' | 'tokens';
  readonly limit: number;
  readonly per_ms: number;
  /** The subjects that have used most. */
  readonly use: readonly BudgetUse[];
}
