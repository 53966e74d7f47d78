import {
  type Attributes,
  type Context,
  context as contexts,
  createContextKey,
  type Span,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import { ATTR, type CaptureMode, HOOKS_SCOPE } from '../conventions.js';
import { HeldContent } from './content/held.js';
import { TempTexts } from './content/temp-texts.js';
import { type CaptureOptions, forbidsMore, modeOf, type RunConfig } from './mode.js';

export const DEFAULT_TRACK_STATE = ['current_step', 'pending_signals', 'escalation_reason', 'transfer_reason'] as const;

export interface RunIdentity extends CaptureOptions {
  /** Absent for a call that is made outside any run. */
  readonly id?: string | undefined;
  readonly session?: string | undefined;
  readonly user?: string | undefined;
  readonly runConfig?: RunConfig | undefined;
  readonly trackState?: readonly string[] | undefined;
}

/** What all steps of one invocation share. Only its spans refer to it, so it is freed with them. */
export interface Run {
  readonly id: string | undefined;
  readonly session: string | undefined;
  readonly user: string | undefined;
  readonly mode: CaptureMode;
  /** Whether this run, or one around it, rules out capture on failure and on demand. */
  readonly forbidsMore: boolean;
  /** These two only under NO_CONTENT. */
  readonly held: HeldContent | undefined;
  readonly onDemand: boolean;
  readonly trackState: readonly string[];
  readonly tracer: Tracer;
  /** Shared with the runs that start inside this one, which may be handed its state. */
  readonly tempTexts: TempTexts;
  outermostAgent?: string | undefined;
  /** Whether a model has answered in this run. Until then, all history comes from earlier runs. */
  answered: boolean;
}

/** What a policy said of a step. */
export interface Verdict {
  /** Such as `refund_limit`. */
  readonly policy?: string | undefined;
  /** A label such as `over_limit` is always recorded. Prose is content. */
  readonly reason?: string | undefined;
  /** What kept the policy from deciding. It is recorded like a step's error. */
  readonly error?: unknown;
}

/** A span's place in its run. */
export interface Scope {
  readonly run: Run;
  readonly agent: string | undefined;
  readonly span: Span;
  verdict?: Verdict | undefined;
  /** Lets a framework's plugin take charge of a child span that its framework has just started. */
  adopt?(span: Span, name: string): Scope | undefined;
}

export function newRun(identity: RunIdentity): Run {
  const { id, session, user, runConfig, trackState, captureOnFailure, captureOnDemand } = identity;
  const outer = scopeIn(contexts.active())?.run;
  const mode = modeOf(runConfig);
  const isForbidden = outer?.forbidsMore === true || forbidsMore(runConfig);
  const mayCaptureMore = mode === 'NO_CONTENT' && !isForbidden;
  const isSameUser = user === undefined || user === outer?.user;
  return {
    id,
    session,
    user,
    mode,
    forbidsMore: isForbidden,
    held:
      mayCaptureMore && captureOnFailure === true ? new HeldContent(isSameUser ? outer?.held : undefined) : undefined,
    onDemand: mayCaptureMore && captureOnDemand === true,
    trackState: trackState ?? DEFAULT_TRACK_STATE,
    tracer: trace.getTracer(HOOKS_SCOPE),
    tempTexts: outer?.tempTexts ?? new TempTexts(),
    outermostAgent: undefined,
    answered: false,
  };
}

/** What every agent span carries, so that a run can be read and charged before its root has ended. */
export function identityOf(run: Run, agent: string | undefined): Attributes {
  return {
    [ATTR.captureMode]: run.mode,
    [ATTR.invocationId]: run.id,
    [ATTR.session]: run.session,
    [ATTR.user]: run.user,
    [ATTR.agent]: agent,
  };
}

// An ADK plugin cannot change the context, so a scope travels on its span. The context key is for the wrappers: it
// reaches past spans that were not sampled, which no span processor sees.
const ON_SPAN = Symbol('agentcol scope');
const IN_CONTEXT = createContextKey('agentcol scope');

interface Carrier {
  [ON_SPAN]?: Scope;
}

export const scopeOfSpan = (span: object | undefined): Scope | undefined => (span as Carrier | undefined)?.[ON_SPAN];

export function attachScope(span: object, scope: Scope): void {
  (span as Carrier)[ON_SPAN] = scope;
}

export const scopeIn = (context: Context): Scope | undefined =>
  scopeOfSpan(trace.getSpan(context)) ?? (context.getValue(IN_CONTEXT) as Scope | undefined);

export const withScope = (context: Context, scope: Scope): Context => context.setValue(IN_CONTEXT, scope);
