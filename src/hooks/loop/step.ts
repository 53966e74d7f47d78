import { type Context, context, type SpanKind, trace } from '@opentelemetry/api';
import { ATTR, type RecordKind } from '../../conventions.js';
import {
  type After,
  type Before,
  type Ending,
  GUARDRAIL_ERROR,
  runAfter,
  runBefore,
  takeVerdict,
} from '../callbacks.js';
import { now, toHrTime } from '../clock.js';
import { learnCaptures } from '../content/on-demand.js';
import { noteActivity } from '../evaluations.js';
import { markBlocked, markFailed, noteVerdict } from '../outcome.js';
import { safely } from '../safely.js';
import { attachScope, identityOf, type Run, type Scope, scopeIn, type Verdict } from '../scope.js';

export interface StepStart {
  readonly run: Run;
  readonly agent: string | undefined;
  readonly kind: RecordKind;
  readonly operation: string;
  readonly target: string | undefined;
  readonly spanKind?: SpanKind;
}

/** A wrapped run, agent, model call or tool call in progress. */
export interface Step extends Scope {
  readonly startedAt: number;
  /** Where the wrapped work runs. */
  context: Context;
  blocked: boolean;
  /** Whether its run ends with it. */
  readonly isRoot: boolean;
}

/** What sets one kind of step apart. None of it may harm the agent, so all of it is run `safely`. */
export interface Plan<Info> {
  readonly before: Before<Info>;
  readonly after: After<Info>;
  /** Only called when there are callbacks. */
  info(): Info;
  describe?(): void;
  /** Throws to refuse the step. */
  readonly guard?: (() => Promise<void>) | undefined;
  /** Whether `{ error }` is a result that the caller expects. If not, what a before-callback throws is thrown on. */
  readonly returnsErrors?: boolean;
  /** Records the result, and may correct the outcome. */
  conclude?(ending: Ending): Ending;
}

export function startStep(parent: Context, { run, agent, kind, operation, target, spanKind }: StepStart): Step {
  noteActivity(run);
  const startedAt = now();
  const name = target ? `${operation} ${target}` : operation;
  const span = run.tracer.startSpan(name, { kind: spanKind, startTime: toHrTime(startedAt) }, parent);
  span.setAttributes(identityOf(run, agent));
  span.setAttribute(ATTR.kind, kind);
  span.setAttribute(ATTR.operation, operation);
  const step = {
    run,
    agent,
    span,
    startedAt,
    context: trace.setSpan(parent, span),
    blocked: false,
    isRoot: scopeIn(parent)?.run !== run,
    verdict: undefined,
  };
  attachScope(span, step);
  return step;
}

export function blockStep(step: Step, verdict: Verdict): void {
  step.blocked = true;
  safely(() => markBlocked(step, verdict));
}

export const isGated = <Info>(plan: Plan<Info>): boolean => plan.before !== undefined || plan.guard !== undefined;

/** Asks the before-callbacks and the guard. Gives the override, if there is one. */
export async function passGate<Info>(step: Step, plan: Plan<Info>): Promise<unknown> {
  const override = await context.with(step.context, () => runBefore(plan.before, plan.info(), step));
  const verdict = takeVerdict(step);
  if (override !== undefined) {
    blockStep(step, verdict ?? {});
    if (verdict?.reason === GUARDRAIL_ERROR && !plan.returnsErrors) throw verdict.error;
    return override;
  }
  await plan.guard?.();
  if (verdict) safely(() => noteVerdict(step, verdict));
  return undefined;
}

export function endStep<Info>(step: Step, plan: Plan<Info>, given: Ending): void {
  const known: Ending = step.blocked ? { ...given, outcome: 'blocked' } : given;
  const ending = safely(() => plan.conclude?.(known)) ?? known;
  if (ending.outcome === 'error') safely(() => markFailed(step, ending.error));
  if (plan.after) context.with(step.context, () => runAfter(plan.after, { ...plan.info(), ...ending }));
  if (step.isRoot) safely(() => step.run.held?.end(ending.outcome === 'error'));
  safely(() => step.span.end(toHrTime(now())));
}

/** Runs the work as the step. Its result and its error pass through untouched. */
export async function perform<Info, T>(step: Step, plan: Plan<Info>, work: () => T): Promise<Awaited<T>> {
  if (step.run.onDemand) await learnCaptures(step);
  if (plan.describe) safely(plan.describe);
  try {
    const override = isGated(plan) ? await passGate(step, plan) : undefined;
    const result = step.blocked ? (override as Awaited<T>) : await context.with(step.context, work);
    endStep(step, plan, { outcome: 'ok', result });
    return result;
  } catch (error) {
    endStep(step, plan, { outcome: 'error', error });
    throw error;
  }
}
