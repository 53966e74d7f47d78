// What the text around a finding means for its replacement.
import {
  byteSet,
  COLON,
  excerpt,
  isAt,
  LETTERS,
  peek,
  QUOTE,
  type Range,
  SPACE,
  skip,
  skipBack,
  WHITESPACE,
} from './ascii.js';
import type { Passage } from './detectors/passage.js';
import { MIN_PHONE_DIGITS } from './detectors/phone.js';
import type { Finding } from './findings.js';

const BEFORE_JSON_VALUE = byteSet(/[:,[]/);
const AFTER_JSON_VALUE = byteSet(/[\0,\]}]/);
const JSON_NUMBER = /^-?\d[\d.eE+-]*$/;

const SELF_CONTAINED: ReadonlySet<Finding> = new Set(['email', 'card', 'blob', 'phone', 'ssn', 'ip', 'iban']);
const NEUTRAL_BEFORE = byteSet(/[\0 \n]/);
const NEUTRAL_AFTER = byteSet(/[\0 \n,.?!:]/);
const NUMBER_STARTS = byteSet(/[\d(+]/);
const NUMBER_BYTES = byteSet(/[\d ().-]/);
const MAX_NUMBER_BYTES = 20;
const DATES_AND_SEPARATORS = /\d{4}-\d\d-\d\d|\D/g;

/** If so, its replacement needs quotes. */
export const isJsonNumber = (text: Range, start: number, end: number): boolean =>
  isAt(BEFORE_JSON_VALUE, text, skipBack(WHITESPACE, text.bytes, start, text.start) - 1) &&
  isAt(AFTER_JSON_VALUE, text, skip(WHITESPACE, text.bytes, end, text.end)) &&
  JSON_NUMBER.test(excerpt(text, start, end));

/** As in `my password "hunter2" is`, where the quotes stay and open no literal. */
const isQuotedInProse = (text: Range, start: number, end: number): boolean =>
  peek(text, start - 1) === QUOTE &&
  peek(text, end) === QUOTE &&
  peek(text, start - 2) === SPACE &&
  isAt(LETTERS, text, start - 3) &&
  isAt(NEUTRAL_AFTER, text, end + 1) &&
  peek(text, end + 1) !== COLON;

/** Whether a finding is set off by spaces or stops, and cannot have hidden a number before it. See `Edit.settled`. */
export function isSettled(text: Passage, finding: Finding, start: number, end: number): boolean {
  if (finding === 'credential') return isQuotedInProse(text, start, end);
  if (!SELF_CONTAINED.has(finding) || !isAt(NEUTRAL_BEFORE, text, start - 1) || !isAt(NEUTRAL_AFTER, text, end))
    return false;
  if (peek(text, end) > SPACE && peek(text, end + 1) > SPACE) return false;
  if (!isAt(NUMBER_STARTS, text, start)) return true;
  const number = skipBack(NUMBER_BYTES, text.bytes, start, Math.max(text.contextStart, start - MAX_NUMBER_BYTES));
  return (
    start - number < MIN_PHONE_DIGITS ||
    excerpt(text, number, start).replace(DATES_AND_SEPARATORS, '').length < MIN_PHONE_DIGITS
  );
}
