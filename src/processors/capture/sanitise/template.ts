// A message's template is constant only if the program did not build it from its input, which loggers cannot know:
// .NET gives an interpolated string as its own template. So one counts only where it shows that it was filled in.
import { ATTR } from '../../../conventions.js';
import { stringsOf, textOf } from '../../index/attribute.js';
import type { Message } from '../../index/message.js';
import { isPersonal } from '../prose.js';

const MAX_TEMPLATE_LENGTH = 512;
/** With an alignment or a format, but no value: `{id=42}` and `{q:rash}` are maps that were printed into a line. */
const NAMED_PLACEHOLDER =
  /\{[@$]?([a-zA-Z_][\w.]*)=?(?:![rs]|,-?\d{1,3})?(?::(?:[0#.,]{1,12}|[.,]?\d?[a-zA-Z%]\d?|lj|[yMdHhmsfT:/. -]{2,24}))?\}/g;
const POSITIONAL_PLACEHOLDER = /\{\d?\}|%[sdrfvoj]\b/;

/** Input may have been joined to a text that has placeholders as well. */
const holdsInput = (template: string): boolean => isPersonal(template.replace(NAMED_PLACEHOLDER, ' '));

/** Whether the text has named placeholders, and the record has, or had, an attribute for each. */
export function isFilledTemplate(text: string, record: Message): boolean {
  if (text.length > MAX_TEMPLATE_LENGTH || !text.includes('{') || holdsInput(text)) return false;
  const missing = new Set(Array.from(text.matchAll(NAMED_PLACEHOLDER), (match) => match[1]));
  if (missing.size === 0) return false;
  for (let part = record.first; part !== undefined; part = part.next) {
    if (part.key.name === ATTR.contentRemoved) for (const key of stringsOf(part)) missing.delete(key);
    else missing.delete(part.key.name);
  }
  return missing.size === 0;
}

/** The template that the record gives for its message, if it can be trusted. */
export function templateOf(record: Message): string | undefined {
  let part = record.first;
  while (part !== undefined && part.key.syntax !== 'template') part = part.next;
  const template = textOf(part);
  if (template === undefined || isFilledTemplate(template, record)) return template;
  if (template.length > MAX_TEMPLATE_LENGTH || holdsInput(template)) return undefined;
  const body = textOf(record.body);
  const hasPlaceholder = POSITIONAL_PLACEHOLDER.test(template) || template.search(NAMED_PLACEHOLDER) >= 0;
  return hasPlaceholder && body !== undefined && body !== template ? template : undefined;
}
