import { ALPHANUMERIC, excerpt, isAt, OPEN_PAREN, PLUS, peek } from '../ascii.js';
import { type Passage, wordsAfter, wordsBefore } from './passage.js';

export const MIN_PHONE_DIGITS = 7;
const MAX_PHONE_DIGITS = 15;
const MIN_INTERNATIONAL_DIGITS = 10;
const MAX_PHONE_BYTES = 48;

const SHAPE = /^(\+?(?:\(\+?\d{1,5}\)[ .-]?)?\d+(?:[ .-]?\(\d{1,5}\)[ .-]?\d+|[ .-]\d+)*)(?: ?(?:x|ext\.?) ?\d{1,6})?/;
const GOES_ON = /^(?:[a-zA-Z\d%@]|[:,/]\d)/;
const NORTH_AMERICAN = /^(?:1[ -]?)?\([2-9]\d\d\) ?\d{3}[ -]\d{4}$/;
const SOMETHING_ELSE = new RegExp(
  Object.values({
    date: '^(?:(?:19|20)\\d\\d([.-])[01]?\\d\\1[0-3]?\\d|[0-3]?\\d([.-])[0-3]?\\d\\2(?:19|20)\\d\\d)(?!\\d|[.-]\\d)',
    laterDate: ' (?:19|20)\\d\\d-[01]\\d-[0-3]\\d',
    years: '^(?:19|20)\\d\\d[ -](?:19|20)\\d\\d$',
    decimal: '^\\+?\\d+\\.\\d+$',
    version: '\\.\\d\\.|^\\d{1,3}(?:\\.\\d{1,3}){3}$|^[1-9]\\d*\\.\\d\\d?\\.\\d+$',
    epoch: '^1[5-9]\\d{8}(?:\\d{3})?$',
    list: '(?:^| )\\d \\d(?: |$)',
  }).join('|'),
);

/** `100-2000` and `1 250 000`, which count only right after a word for a phone. */
const RANGE_OR_AMOUNT = /^[1-9]\d*0-\d+0$|^[1-9]\d?([ .])\d{3}\1\d{3}$|[ .]000[ .]000$/;

const NOUNS =
  '(?:tele|cell|mobile)?phones?|tel|mobile|cell|fax|whats ?app|sms|hotline|landline|msisdn|telefon\\w*|t\\S{1,2}l\\S{1,2}(?:phone|fono)|handy|celular';
const FILLERS = 'numbers?|no|nr|is|was|at|on|to|my|me|us|his|her|their|our|back|changed|ist|est|es';
/** Enough for any run of digits. */
const NAMED = new RegExp(
  `\\b(?:${NOUNS}|(?:contact|callback|my|new) number|(?:call|text|reach|ring|contact) (?:me|us|him|her|them)|reached|(?:desk|office|home|work)(?=:))\\b(?:\\W+(?:${FILLERS})){0,4}\\W*$`,
);
/** Enough for a number that is written in groups, within one sentence. */
const SUGGESTED = new RegExp(
  `\\b(?:${NOUNS}|(?<!tool |function |model |api )call(?:s|ed|ing)?|dial(?:l?ed)?|text(?:ed|s)?|reach(?:ed|able)?|ring|contact|answer(?:s|ing)?|messages?|voicemail|office|desk)\\b(?:[^\\w.!?\\n]+[a-z]+){0,4}\\W*$`,
);
const LABEL_AFTER = new RegExp(`^[ (-]{1,2}(?:${NOUNS}|office|home|work)\\b(?! ?[:/a-z])`);
const OTHER_NUMBER =
  /\b(?:order|invoice|ticket|tracking|reference|ref|account|case|serial|imei|id|sku|model|build|version|code|item)(?: (?:number|no|is))*\W*$|[$@]$|[a-z\d][/-]$/;

/** At the first digit of a number. */
export function findPhone(passage: Passage, firstDigit: number): number {
  let start = firstDigit;
  if (peek(passage, start - 1) === PLUS && !isAt(ALPHANUMERIC, passage, start - 2)) start--;
  if (peek(passage, start - 1) === OPEN_PAREN && /^\+?\d{1,5}\)/.test(excerpt(passage, start, start + 7))) start--;
  const text = excerpt(passage, start, start + MAX_PHONE_BYTES);
  const [written, number] = SHAPE.exec(text) ?? [];
  if (written === undefined || number === undefined || GOES_ON.test(text.slice(written.length))) return 0;
  const digits = number.replace(/\D/g, '').length;
  if (digits < MIN_PHONE_DIGITS || digits > MAX_PHONE_DIGITS || SOMETHING_ELSE.test(number)) return 0;
  const end = start + written.length;
  return isPhone(passage, start, end, number, digits) ? passage.redact('phone', start, end) : 0;
}

function isPhone(passage: Passage, start: number, end: number, number: string, digits: number): boolean {
  const hint = passage.hintAt(start);
  if (hint === 'phone' || NORTH_AMERICAN.test(number)) return true;
  if (/^\(?\+[1-9]/.test(number) && digits >= MIN_INTERNATIONAL_DIGITS) return !RANGE_OR_AMOUNT.test(number);
  if (hint !== 'none') return false;
  const before = wordsBefore(passage, start);
  if (OTHER_NUMBER.test(before)) return false;
  if (NAMED.test(before)) return true;
  if (RANGE_OR_AMOUNT.test(number)) return false;
  const isGrouped = digits < number.length;
  if (isGrouped && SUGGESTED.test(before)) return true;
  return (isGrouped || digits >= MIN_INTERNATIONAL_DIGITS) && LABEL_AFTER.test(wordsAfter(passage, end));
}
