// The page imports this file: no Node here.
import type { Target } from '../budgets/budget.js';

/** An admin's request for one subject's content, which agents that have opted in follow while it lasts. */
export interface Capture extends Target {
  readonly since: number;
  readonly until: number;
  /** The name of the admin's token. */
  readonly by: string;
}
