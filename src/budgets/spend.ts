// What a commit's model calls spent, in slices of the rolling windows that budgets look at.
import type { Action } from '../actions/action.js';
import type { RunChange } from '../actions/change.js';
import { append } from '../actions/multimap.js';
import { tokensOf } from '../alerts/rules/action-fields.js';
import type { Scope } from '../net/budget-protocol.js';
import type { Spend } from './tables.js';

export interface Window {
  readonly scope: Scope;
  readonly window_ms: number;
}

/** Kept for every agent, with or without a budget, since `total_cost_24h` reports it. */
export const AGENT_DAY: Window = { scope: 'agent', window_ms: 86_400_000 };

/** A slice leaves the window whole, so spend counts for up to one slice too long: five minutes in a day. */
const SLICES_PER_WINDOW = 288;

/** When what was spent at `time` leaves the window. */
export function expiryOf(time: number, windowMs: number): number {
  const slice = Math.ceil(windowMs / SLICES_PER_WINDOW);
  return (Math.floor(time / slice) + 1) * slice + windowMs;
}

export interface Slice extends Spend {
  /** The latest call that added to it, if any did. */
  cause?: { readonly action: Action; readonly change: RunChange };
}

/** Until its agent is known, which may be never, a call is charged to the name of its service. */
const spenderOf = (action: Action): string => action.agent ?? action.service;

function subjectOf(action: Action, scope: Scope): string | undefined {
  if (scope === 'agent') return spenderOf(action);
  return scope === 'session' ? action.session_id : action.run_id;
}

/** Revisions count by their difference, so a call moves to its agent once that is known. */
export function sliceSpend(changes: readonly RunChange[], { scope, window_ms }: Window, now: number): Slice[] {
  const bySubject = new Map<string, Slice[]>();
  let last: Slice | undefined;

  function sliceFor(action: Action): Slice | undefined {
    const subject = subjectOf(action, scope);
    const expires_at = expiryOf(Math.min(action.time + (action.duration_ms ?? 0), now), window_ms);
    if (subject === undefined || expires_at <= now) return undefined;
    const { service } = action;
    const agent = spenderOf(action);
    const fits = (slice: Slice): boolean =>
      slice.expires_at === expires_at && slice.service === service && slice.agent === agent;
    // The calls of a run follow each other.
    if (last?.subject !== subject || !fits(last))
      last = bySubject.get(subject)?.find(fits) ?? open(subject, action, expires_at);
    return last;
  }

  function open(subject: string, action: Action, expires_at: number): Slice {
    const [service, agent] = [action.service, spenderOf(action)];
    const slice = { scope, window_ms, subject, service, agent, expires_at, usd: 0, tokens: 0, cause: undefined };
    append(bySubject, subject, slice);
    return slice;
  }

  function add(action: Action, sign: 1 | -1, change: RunChange): void {
    const tokens = tokensOf(action);
    const slice = tokens ? sliceFor(action) : undefined;
    if (!tokens || !slice) return;
    slice.usd += sign * (action.cost_usd ?? 0);
    slice.tokens += sign * tokens;
    if (sign > 0) slice.cause = { action, change };
  }

  for (const change of changes) {
    for (const action of change.absorbed) add(action, -1, change);
    for (const { action, previous } of change.revisions) {
      if (previous) add(previous, -1, change);
      add(action, 1, change);
    }
  }
  return [...bySubject.values()].flat().filter(({ usd, tokens }) => usd !== 0 || tokens !== 0);
}
