import { context } from '@opentelemetry/api';
import type { Outcome } from '../conventions.js';
import type { CaptureOptions } from './mode.js';
import { warnOfFailure, warnOnce } from './safely.js';
import { type Scope, scopeIn, type Verdict } from './scope.js';

/** Whose step it is. */
export interface StepInfo {
  readonly agent: string | undefined;
  readonly invocationId: string | undefined;
  readonly session: string | undefined;
  readonly user: string | undefined;
}

export interface ModelInfo extends StepInfo {
  readonly model: string | undefined;
  /** The wrapper's `messages`, or ADK's request. */
  readonly request: unknown;
}

export interface ToolInfo extends StepInfo {
  readonly name: string;
  readonly args: Readonly<Record<string, unknown>>;
  readonly callId: string | undefined;
}

export interface Ending {
  readonly outcome: Outcome;
  readonly result?: unknown;
  readonly error?: unknown;
}

type OneOrMany<T> = T | readonly T[] | undefined;

/**
 * The first to return a value, other than null, overrides the step, and one that throws blocks it. Its function name is
 * the default policy name.
 */
export type Before<Info> = OneOrMany<(step: Info) => unknown>;

/** An observer. It is not awaited, and what it returns is ignored. */
export type After<Info> = OneOrMany<(step: Info & Ending) => unknown>;

export interface Callbacks {
  readonly beforeRun?: Before<StepInfo>;
  readonly afterRun?: After<StepInfo>;
  readonly beforeAgent?: Before<StepInfo>;
  readonly afterAgent?: After<StepInfo>;
  readonly beforeModel?: Before<ModelInfo>;
  readonly afterModel?: After<ModelInfo>;
  readonly beforeTool?: Before<ToolInfo>;
  readonly afterTool?: After<ToolInfo>;
}

export interface HookOptions extends Callbacks, CaptureOptions {
  /** The state keys whose values are safe to record in every mode. It replaces `DEFAULT_TRACK_STATE`. */
  readonly trackState?: readonly string[];
  /** Refuse model calls while the collector has paused the agent, its session or its run. */
  readonly guardBudget?: boolean;
}

/** The error in the result of a step that was blocked with no value to take its place. */
export const REFUSAL = 'Blocked by a policy.';
/** The reason of a step whose before-callback threw. */
export const GUARDRAIL_ERROR = 'guardrail_error';

function noteOnActiveStep(verdict: Verdict): void {
  const scope = scopeIn(context.active());
  if (scope) scope.verdict = verdict;
}

/** Names the policy and reason for the override that a before-callback returns. It works in ADK's own callbacks too. */
export function block<T>(override: T, verdict: Verdict): T {
  noteOnActiveStep(verdict);
  // Without a value the step would go ahead.
  return override ?? ({ error: REFUSAL } as T);
}

/** Names the policy that lets the step go ahead. */
export function allow(policy: string, reason?: string): undefined {
  noteOnActiveStep({ policy, reason });
  return undefined;
}

export function takeVerdict(scope: Scope): Verdict | undefined {
  const { verdict } = scope;
  scope.verdict = undefined;
  return verdict;
}

export const infoOf = ({ run, agent }: Scope): StepInfo => ({
  agent,
  invocationId: run.id,
  session: run.session,
  user: run.user,
});

const listOf = <T>(callbacks: OneOrMany<T>): readonly T[] =>
  Array.isArray(callbacks) ? callbacks : callbacks ? [callbacks as T] : [];

/** The override, or undefined when the step may go ahead. Leaves the verdict on the scope. */
export async function runBefore<Info>(callbacks: Before<Info>, step: Info, scope: Scope): Promise<unknown> {
  for (const callback of listOf(callbacks)) {
    const allowedBy = takeVerdict(scope);
    const policy = callback.name || 'before_callback';
    try {
      const override = await callback(step);
      if (override != null) {
        scope.verdict = { policy, ...scope.verdict };
        return override;
      }
    } catch (thrown) {
      warnOnce(`The before-callback ${policy} threw, so its step was blocked.`);
      const error = thrown ?? new Error(REFUSAL);
      scope.verdict = { policy, ...scope.verdict, reason: GUARDRAIL_ERROR, error };
      return { error: REFUSAL };
    }
    scope.verdict ??= allowedBy;
  }
  return undefined;
}

export function runAfter<Info>(callbacks: After<Info>, step: Info & Ending): void {
  for (const callback of listOf(callbacks)) {
    const observe = async (): Promise<unknown> => callback(step);
    observe().catch((error: unknown) => warnOfFailure(`The after-callback ${callback.name}`.trim(), error));
  }
}
