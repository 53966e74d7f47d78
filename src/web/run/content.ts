// Recorded values as the page writes them.
import { exactText, isJsonObject } from '../../exact-json.js';
import { count } from '../format.js';

const MAX_NAMED_FIELDS = 5;
/** Too short and plain to say anything of its own. */
const FIELD_NAME = /^\w{1,24}$/;

/** Tells the shape of a value and none of its text. */
export function summaryOf(value: unknown): string {
  if (Array.isArray(value)) return `a list of ${count(value.length, 'item')}`;
  if (!isJsonObject(value)) return `${count(exactText(value).length, 'character')} of text`;
  const names = Object.keys(value);
  const areNamed = names.length > 0 && names.length <= MAX_NAMED_FIELDS && names.every((name) => FIELD_NAME.test(name));
  return count(names.length, 'field') + (areNamed ? ` (${names.join(', ')})` : '');
}

/** Control characters, those that reorder text, and tag characters, which can spell out a hidden instruction. */
const UNSEEN = /[^\P{Cc}\t\n\r]|[\u200b\u202a-\u202e\u2060-\u2069\u{e0000}-\u{e007f}]/gu;

/** The value as text in which nothing is hidden. */
export const plainText = (value: unknown, indent = 2): string =>
  exactText(value, indent).replace(
    UNSEEN,
    (character) => `‹U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}›`,
  );
