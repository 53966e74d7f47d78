// Gives other instrumentations' spans and log records their run's mode, and withholds what it forbids.
import { type Attributes, type Context, context as contexts, type HrTime, type Span } from '@opentelemetry/api';
import { ATTR_EXCEPTION_MESSAGE, ATTR_EXCEPTION_STACKTRACE } from '@opentelemetry/semantic-conventions';
import {
  ATTR,
  type CaptureMode,
  capturesInEvents,
  capturesInSpans,
  HOOKS_SCOPE,
  type Incubating,
} from '../../conventions.js';
import { ADK_SCOPE, keepFactsOfContent } from '../adk/native.js';
import { AdkSpan } from '../adk/spans.js';
import { now, toHrTime } from '../clock.js';
import { type Allowance, framesOf, withhold, withoutTempKeys, withoutTempState } from '../content/withhold.js';
import { noteActivity } from '../evaluations.js';
import { environmentMode } from '../mode.js';
import { safely } from '../safely.js';
import { attachScope, identityOf, newRun, type Run, scopeIn, scopeOfSpan } from '../scope.js';
import { noteAncestors } from './ancestors.js';

/** What the processor needs of an SDK's span, in any release from 2.0 on. */
interface EndedSpan {
  readonly instrumentationScope: { readonly name: string };
  readonly attributes: Attributes;
  readonly events: readonly { readonly name: string; readonly attributes?: Attributes }[];
  readonly status: { message?: string };
}

interface OpenSpan extends Span, EndedSpan {
  readonly name: string;
  readonly startTime: HrTime;
}

interface LogRecord {
  readonly attributes: Record<string, unknown>;
  readonly eventName?: string;
  body?: unknown;
  setAttribute(key: string, value: string): unknown;
}

const modeOfRun = (run: Run | undefined): CaptureMode => run?.mode ?? environmentMode();

const GEN_AI_MARKERS = [
  ATTR.operation,
  ATTR.requestModel,
  'gen_ai.system' satisfies Incubating,
  'openinference.span.kind',
  'traceloop.span.kind',
  'ai.operationId',
];

const isGenAi = (attributes: Attributes): boolean => GEN_AI_MARKERS.some((key) => key in attributes);

function enter(span: OpenSpan, context: Context): void {
  const parent = scopeIn(context);
  const isAdk = span.instrumentationScope.name === ADK_SCOPE;
  if (!parent && !isAdk) return;
  if (parent && (isAdk || isGenAi(span.attributes))) noteActivity(parent.run);
  if (isAdk) Object.assign(span, { startTime: toHrTime(now()) });
  if (isAdk && parent?.adopt?.(span, span.name)) return;
  const run = parent?.run ?? newRun({});
  attachScope(span, { run, agent: parent?.agent, span, adopt: isAdk ? undefined : parent?.adopt?.bind(parent) });
  // A span may know its own agent, session or user better.
  span.setAttributes({ ...identityOf(run, undefined), ...span.attributes, [ATTR.captureMode]: run.mode });
}

/** A provider's error often echoes the prompt. */
function withholdErrorText({ status, events }: EndedSpan, inSpan: Allowance, inEvents: Allowance): void {
  if (status.message) status.message = inSpan.allowed ? withoutTempState(status.message, inSpan) : undefined;
  for (const { name, attributes } of events) {
    if (name !== 'exception' || !attributes) continue;
    const { [ATTR_EXCEPTION_MESSAGE]: message = '', [ATTR_EXCEPTION_STACKTRACE]: stack } = attributes;
    if (stack) attributes[ATTR_EXCEPTION_STACKTRACE] = framesOf(String(stack), String(message));
    if (inEvents.allowed) attributes[ATTR_EXCEPTION_MESSAGE] = withoutTempState(message, inEvents);
    else delete attributes[ATTR_EXCEPTION_MESSAGE];
  }
}

function leave(span: EndedSpan): void {
  const run = scopeOfSpan(span)?.run;
  const mode = modeOfRun(run);
  const inSpan = { allowed: capturesInSpans(mode), tempTexts: run?.tempTexts };
  const inEvents = { allowed: capturesInEvents(mode), tempTexts: run?.tempTexts };
  withhold(span.attributes, inSpan);
  for (const { name, attributes } of span.events) if (attributes) withhold(attributes, inEvents, name);
  if (span.instrumentationScope.name === ADK_SCOPE || isGenAi(span.attributes)) {
    // Some libraries say only now that the span is an agent's work.
    if (run) noteActivity(run);
    withholdErrorText(span, inSpan, inEvents);
  }
}

const isOwn = (span: EndedSpan): boolean => span.instrumentationScope.name === HOOKS_SCOPE;

/** It changes spans as they end, so it has to come before the processors that export them. */
export class AgentcolSpanProcessor {
  onStart(span: OpenSpan, context: Context): void {
    noteAncestors(span, context);
    if (!isOwn(span)) safely(() => enter(span, context));
  }

  onEnding(span: OpenSpan): void {
    if (span.instrumentationScope.name !== ADK_SCOPE) return;
    const scope = scopeOfSpan(span);
    if (scope && !(scope instanceof AdkSpan)) safely(() => keepFactsOfContent(scope));
  }

  onEnd(span: EndedSpan): void {
    if (!isOwn(span)) safely(() => leave(span));
  }

  async forceFlush(): Promise<void> {}
  async shutdown(): Promise<void> {}
}

function emitLog(record: LogRecord, context: Context): void {
  const run = scopeIn(context)?.run;
  const mode = modeOfRun(run);
  const allowance = { allowed: capturesInEvents(mode), tempTexts: run?.tempTexts };
  const eventName = String(record.eventName ?? record.attributes['event.name' satisfies Incubating] ?? '');
  withhold(record.attributes, allowance, eventName);
  if (record.body != null && eventName.startsWith('gen_ai.')) {
    record.body = allowance.allowed ? withoutTempState(record.body, allowance) : undefined;
  } else record.body = withoutTempKeys(record.body);
  if (!run) return;
  // Written directly, an attribute would make an older SDK's count of dropped ones negative, which is invalid OTLP.
  record.setAttribute(ATTR.captureMode, mode);
  if (run.id) record.setAttribute(ATTR.invocationId, run.id);
}

/** It has to come before the processors that export log records. */
export class AgentcolLogProcessor {
  onEmit(record: LogRecord, context: Context = contexts.active()): void {
    safely(() => emitLog(record, context));
  }

  /** Whether a record is worth making is for the processors that export it to say. */
  enabled(): boolean {
    return false;
  }

  async forceFlush(): Promise<void> {}
  async shutdown(): Promise<void> {}
}
