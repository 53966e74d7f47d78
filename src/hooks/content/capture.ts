import { CONTENT, CONTENT_EVENT, capturesInEvents, capturesInSpans } from '../../conventions.js';
import type { Run, Scope } from '../scope.js';
import { cleanText, MAX_CONTENT_LENGTH, serialize } from './serialize.js';

export type ContentKey = (typeof CONTENT)[keyof typeof CONTENT];

export const capturesContent = ({ run, span }: Scope): boolean => run.mode !== 'NO_CONTENT' && span.isRecording();

/** Text stays text, and all else becomes JSON. */
export function contentText({ tempTexts }: Run, value: unknown): string {
  const options = { maxLength: MAX_CONTENT_LENGTH, tempTexts };
  return typeof value === 'string' ? cleanText(value, options) : serialize(value, options);
}

/** Puts content where the run's mode allows it. */
export function capture(scope: Scope, key: ContentKey, value: unknown): void {
  if (value === undefined || !capturesContent(scope)) return;
  const text = contentText(scope.run, value);
  if (capturesInSpans(scope.run.mode)) scope.span.setAttribute(key, text);
  if (capturesInEvents(scope.run.mode)) scope.span.addEvent(CONTENT_EVENT, { [key]: text });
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
