// A run whose mode is NO_CONTENT sends content on failure or on demand in a span of its own, below the action's. That
// span may have ended long ago, and other libraries' spans, which can hold earlier runs, stay without content.
import { type Attributes, ROOT_CONTEXT, type Span, type SpanContext, trace } from '@opentelemetry/api';
import {
  ATTR,
  type CaptureMode,
  type CaptureTrigger,
  CONTENT_EVENT,
  capturesInEvents,
  capturesInSpans,
  HOOKS_SCOPE,
} from '../../conventions.js';
import { now, toHrTime } from '../clock.js';
import type { Scope } from '../scope.js';

/** Some content of one action. It refers to neither the span nor the run, so it keeps nothing else in memory. */
export interface ActionContent {
  readonly action: SpanContext;
  readonly identity: Attributes;
  readonly time: number;
  readonly texts: Record<string, string>;
}

export const contentOf = ({ run, span }: Scope, key: string, text: string): ActionContent => ({
  action: span.spanContext(),
  identity: { [ATTR.invocationId]: run.id, [ATTR.session]: run.session, [ATTR.user]: run.user },
  time: now(),
  texts: { [key]: text },
});

/** Puts content where the mode allows it. */
export function addContent(span: Span, mode: CaptureMode, texts: Record<string, string>): void {
  if (capturesInSpans(mode)) span.setAttributes(texts);
  if (capturesInEvents(mode)) span.addEvent(CONTENT_EVENT, texts);
}

export function sendContent(content: ActionContent, mode: CaptureMode, trigger: CaptureTrigger): void {
  const { action, identity, time, texts } = content;
  const startTime = toHrTime(time);
  const attributes = { ...identity, [ATTR.kind]: 'step', [ATTR.captureMode]: mode, [ATTR.captureTrigger]: trigger };
  const parent = trace.setSpanContext(ROOT_CONTEXT, action);
  const span = trace.getTracer(HOOKS_SCOPE).startSpan('content', { startTime, attributes }, parent);
  addContent(span, mode, texts);
  span.end(startTime);
}
