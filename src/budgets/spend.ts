// What a commit's model calls spent, in slices of the rolling windows that budgets look at.
import type { Action, Run } from '../actions/action.js';
import type { RunChange } from '../actions/change.js';
import { labelOfScope, type Scope } from '../conventions.js';
import type { SpendRow } from './tables.js';

export interface Window {
  readonly scope: Scope;
  readonly window_ms: number;
}

/** Kept for every agent, with or without a budget, since `total_cost_24h` reports it. */
export const AGENT_DAY: Window = { scope: 'agent', window_ms: 86_400_000 };

export const windowId = ({ scope, window_ms }: Window): string => `${scope} ${window_ms}`;

/** The windows in which spend is recorded, each once. */
export const windowsOf = (budgets: readonly Window[]): Window[] => [
  ...new Map([AGENT_DAY, ...budgets].map((window) => [windowId(window), window])).values(),
];

/** A slice leaves the window whole, so spend counts for up to one slice too long: five minutes in a day. */
const SLICES_PER_WINDOW = 288;

export const sliceMsOf = (windowMs: number): number => Math.ceil(windowMs / SLICES_PER_WINDOW);

/** When what was spent at `time` leaves the window. */
export function expiryOf(time: number, windowMs: number): number {
  const slice = sliceMsOf(windowMs);
  return (Math.floor(time / slice) + 1) * slice + windowMs;
}

export interface Slice extends SpendRow {
  /** The latest call that added to the slice, if any did. */
  cause?: { readonly action: Action; readonly run: Run };
  /** A call has left it only because its agent is known now. */
  hasPassedOn?: true;
}

export const tokensOf = (action: Action): number | undefined =>
  action.input_tokens === undefined ? action.output_tokens : action.input_tokens + (action.output_tokens ?? 0);

/** Until its agent is known, which may be never, a call is charged to the name of its service. */
export const agentOf = (action: Action): string => action.agent ?? action.service;

const endOf = (action: Action): number => action.time + (action.duration_ms ?? 0);

export function subjectReader(scope: Scope): (action: Action) => string | undefined {
  const label = labelOfScope(scope);
  if (label !== undefined) return (action) => action.labels?.[label];
  if (scope === 'session') return (action) => action.run_session_id ?? action.session_id;
  if (scope === 'user') return (action) => action.user_id;
  return scope === 'run' ? (action) => action.run_id : agentOf;
}

const spendsAlike = (left: Action, right: Action): boolean =>
  left.agent === right.agent &&
  left.cost_usd === right.cost_usd &&
  tokensOf(left) === tokensOf(right) &&
  endOf(left) === endOf(right) &&
  left.service === right.service;

function sliceWindow(changes: readonly RunChange[], window: Window, now: number, slices: Map<string, Slice>): void {
  const { scope, window_ms } = window;
  const subjectOf = subjectReader(scope);
  /** A subject's calls mostly share a slice, which saves building its key. */
  const latest = new Map<string, Slice>();

  function sliceFor(action: Action): Slice | undefined {
    const subject = subjectOf(action);
    const expires_at = expiryOf(Math.min(endOf(action), now), window_ms);
    if (subject === undefined || expires_at <= now) return undefined;
    const { service } = action;
    const agent = agentOf(action);
    const last = latest.get(subject);
    if (last?.expires_at === expires_at && last.service === service && last.agent === agent) return last;
    const key = [scope, window_ms, subject, service, agent, expires_at].join('\0');
    const slice = slices.get(key) ?? { scope, window_ms, subject, service, agent, expires_at, usd: 0, tokens: 0 };
    slices.set(key, slice);
    latest.set(subject, slice);
    return slice;
  }

  function add(action: Action, sign: 1 | -1, run: Run, passesOn = false): void {
    const tokens = tokensOf(action) ?? 0;
    const slice = tokens || action.cost_usd ? sliceFor(action) : undefined;
    if (!slice) return;
    slice.usd += sign * (action.cost_usd ?? 0);
    slice.tokens += sign * tokens;
    if (passesOn) slice.hasPassedOn = true;
    if (sign > 0) slice.cause = { action, run };
  }

  for (const { run, revisions, absorbed } of changes) {
    for (const action of absorbed) add(action, -1, run);
    for (const { action, previous } of revisions) {
      if (action.kind !== 'model_call' && previous?.kind !== 'model_call') continue;
      if (previous && spendsAlike(previous, action) && subjectOf(previous) === subjectOf(action)) continue;
      if (previous)
        add(previous, -1, run, previous.agent === undefined && action.agent !== undefined && scope === 'agent');
      add(action, 1, run);
    }
  }
}

/** Revisions count by their difference, so a call moves to its agent, user or label once that is known. */
export function sliceSpend(changes: readonly RunChange[], windows: readonly Window[], now: number): Slice[] {
  const slices = new Map<string, Slice>();
  for (const window of windows) sliceWindow(changes, window, now, slices);
  return [...slices.values()].filter(({ usd, tokens }) => usd !== 0 || tokens !== 0);
}
