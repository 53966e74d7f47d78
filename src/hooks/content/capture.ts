import type { ATTR_EXCEPTION_MESSAGE } from '@opentelemetry/semantic-conventions';
import { CONTENT } from '../../conventions.js';
import type { Run, Scope } from '../scope.js';
import { addContent, contentOf, sendContent } from './carrier.js';
import { demandedMode } from './on-demand.js';
import { cleanText, MAX_CONTENT_LENGTH, serialize } from './serialize.js';

export type ContentKey = (typeof CONTENT)[keyof typeof CONTENT] | typeof ATTR_EXCEPTION_MESSAGE;

export const capturesContent = (scope: Scope): boolean =>
  (scope.run.mode !== 'NO_CONTENT' || scope.run.held !== undefined || demandedMode(scope) !== undefined) &&
  scope.span.isRecording();

/** Text stays text, and all else becomes JSON. */
export function contentText({ tempTexts }: Run, value: unknown): string {
  const options = { maxLength: MAX_CONTENT_LENGTH, tempTexts };
  return typeof value === 'string' ? cleanText(value, options) : serialize(value, options);
}

/** For a run whose mode is NO_CONTENT. */
function sendOrHold(scope: Scope, key: ContentKey, text: string): void {
  const mode = demandedMode(scope);
  if (mode) sendContent(contentOf(scope, key, text), mode, 'demand');
  // A copy, since a text that was cut keeps all of the original in memory.
  else scope.run.held?.add(contentOf(scope, key, structuredClone(text)));
}

/** Puts content where the run's mode allows it. Failing that, it may be wanted on demand or on failure. */
export function capture(scope: Scope, key: ContentKey, value: unknown): void {
  if (value === undefined || !capturesContent(scope)) return;
  const text = contentText(scope.run, value);
  if (scope.run.mode === 'NO_CONTENT') sendOrHold(scope, key, text);
  else addContent(scope.span, scope.run.mode, { [key]: text });
}

/** Text becomes a part in the form of the GenAI conventions. Other content is recorded as it is. */
export function partsOf(content: unknown): unknown[] {
  if (typeof content === 'string') return [{ type: 'text', content }];
  return Array.isArray(content) ? content : [content];
}

export function captureMessage(scope: Scope, role: 'user' | 'assistant', content: unknown): void {
  if (content === undefined || !capturesContent(scope)) return;
  capture(scope, role === 'user' ? CONTENT.input : CONTENT.output, [{ role, parts: partsOf(content) }]);
}
