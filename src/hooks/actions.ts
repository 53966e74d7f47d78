// Actions without a duration. Each is a short span of its own, so that it is exported while its run goes on.
import { type Attributes, type AttributeValue, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { type ActionKind, ATTR, CONTENT, isLabel, TRACKED_STATE_PREFIX } from '../conventions.js';
import { now, toHrTime } from './clock.js';
import { capture, captureMessage } from './content/capture.js';
import { isTempKey } from './content/temp-texts.js';
import { errorInResult, markFailed, markPending, noteReason, type Wait } from './outcome.js';
import { identityOf, type Scope } from './scope.js';

export type StateDelta = Readonly<Record<string, unknown>>;

export interface Handoff {
  readonly to: string;
  readonly reason?: unknown;
  /** The tool call that asked for the handoff, if one did. */
  readonly callId?: string | undefined;
}

export interface ToolResult {
  readonly name: string;
  /** The `callId` of the pending tool call that this answers. */
  readonly callId: string | undefined;
  readonly result?: unknown;
}

export interface Evaluation {
  readonly name: string;
  readonly score?: number;
  readonly label?: string;
  readonly explanation?: string;
}

const MAX_LIST_LENGTH = 256;
const MAX_TRACKED_LENGTH = 256;
export const REASON_KEYS = ['escalation_reason', 'transfer_reason'];

function emit(parent: Scope, kind: ActionKind, target: string | undefined, fill: (scope: Scope) => void): void {
  const { run, agent } = parent;
  const time = toHrTime(now());
  const span = run.tracer.startSpan(
    target ? `${kind} ${target}` : kind,
    { startTime: time },
    trace.setSpan(ROOT_CONTEXT, parent.span),
  );
  span.setAttributes(identityOf(run, agent)).setAttribute(ATTR.kind, kind);
  try {
    fill({ run, agent, span });
  } finally {
    span.end(time);
  }
}

const isScalar = (value: unknown): boolean => ['string', 'number', 'boolean', 'bigint'].includes(typeof value);

const shortText = (value: unknown): string => String(value).slice(0, MAX_TRACKED_LENGTH);

function trackedValue(key: string, value: unknown): AttributeValue | undefined {
  if (REASON_KEYS.includes(key)) return typeof value === 'string' && isLabel(value) ? value : undefined;
  if (typeof value === 'number' || typeof value === 'boolean') return value;
  if (isScalar(value)) return shortText(value);
  // An attribute cannot be null, so a cleared key is an empty list.
  const list: unknown = value ?? [];
  if (!Array.isArray(list) || !list.every(isScalar)) return undefined;
  const items = list.slice(0, MAX_LIST_LENGTH);
  return items.every((item) => typeof item === 'number') ? items : items.map(shortText);
}

export function emitStateChange(parent: Scope, delta: StateDelta): void {
  parent.run.tempTexts.note(delta);
  const keys = Object.keys(delta).filter((key) => !isTempKey(key));
  if (keys.length === 0) return;
  emit(parent, 'state_change', undefined, (scope) => {
    const attributes: Attributes = { [ATTR.stateKeys]: keys.slice(0, MAX_LIST_LENGTH).map(shortText) };
    for (const key of scope.run.trackState) {
      if (keys.includes(key)) attributes[TRACKED_STATE_PREFIX + key] = trackedValue(key, delta[key]);
    }
    scope.span.setAttributes(attributes);
    capture(scope, CONTENT.stateDelta, delta);
  });
}

export function emitArtifacts(parent: Scope, versions: Readonly<Record<string, number>>): void {
  const saved = Object.entries(versions).slice(0, MAX_LIST_LENGTH);
  if (saved.length === 0) return;
  emit(parent, 'artifact', undefined, ({ span }) => {
    span.setAttribute(
      ATTR.artifactNames,
      saved.map(([name]) => shortText(name)),
    );
    span.setAttribute(
      ATTR.artifactVersions,
      saved.map(([, version]) => Number(version)),
    );
  });
}

/** A model chooses a handoff's target, and can write anything there. */
export const targetOf = (name: string): string | undefined => (/^\S{1,128}$/.test(name) ? name : undefined);

export function emitHandoff(parent: Scope, { to, reason, callId }: Handoff): void {
  const target = targetOf(to);
  emit(parent, 'handoff', target, (scope) => {
    scope.span.setAttributes({ [ATTR.handoffTarget]: target, [ATTR.toolCallId]: callId });
    noteReason(scope, reason);
  });
}

export function emitEscalation(parent: Scope, reason: unknown): void {
  emit(parent, 'escalation', undefined, (scope) => noteReason(scope, reason));
  parent.run.held?.release('escalation');
}

export function emitMessage(parent: Scope, role: 'user' | 'agent', content: unknown): void {
  emit(parent, 'message', role, (scope) => {
    scope.span.setAttribute(ATTR.messageRole, role);
    captureMessage(scope, role === 'user' ? 'user' : 'assistant', content);
  });
}

/** A request that waits for someone outside and that no tool's span stands for. */
export function emitPendingCall(parent: Scope, { name, callId }: ToolResult, waitsFor: Wait): void {
  emit(parent, 'tool_call', name, (scope) => {
    scope.span.setAttributes({ [ATTR.tool]: name, [ATTR.toolCallId]: callId });
    markPending(scope, waitsFor);
  });
}

export function emitToolResult(parent: Scope, { name, callId, result }: ToolResult): void {
  emit(parent, 'tool_result', name, (scope) => {
    scope.span.setAttributes({ [ATTR.tool]: name, [ATTR.toolCallId]: callId });
    capture(scope, CONTENT.result, result);
    const error = errorInResult(result);
    if (error) markFailed(scope, error);
  });
}

export function emitEvaluation(parent: Scope, { name, score, label, explanation }: Evaluation): void {
  emit(parent, 'evaluation', name, (scope) => {
    // A model that judges may answer in prose.
    const isSafe = label !== undefined && isLabel(label);
    scope.span.setAttributes({
      [ATTR.evaluationName]: name,
      [ATTR.evaluationScore]: score,
      [ATTR.evaluationLabel]: isSafe ? label : undefined,
    });
    capture(scope, CONTENT.evaluationExplanation, explanation ?? (isSafe ? undefined : label));
  });
}

export function emitError(parent: Scope, error: unknown): void {
  emit(parent, 'error', undefined, (scope) => markFailed(scope, error));
}
