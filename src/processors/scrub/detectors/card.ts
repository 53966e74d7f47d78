import { anyOf, groupsAt, matchEnd, matches } from '../chars.js';
import { after, afterLabel, type Passage } from './passage.js';

const ZERO = '0'.charCodeAt(0);
const MIN_CARD_DIGITS = 12;
const MAX_CARD_DIGITS = 19;

/** Prefixes at the lengths that are really issued. Other lengths would take one long id in thirty for a card. */
const ISSUED = new RegExp(
  `^${anyOf({
    visa: '4\\d{15}',
    mastercard: '(?:5[1-5]\\d\\d|222[1-9]|22[3-9]\\d|2[3-6]\\d\\d|27[01]\\d|2720)\\d{12}',
    amex: '3[47]\\d{13}',
    discover: '(?:6011|64[4-9]\\d|65\\d\\d)\\d{12}',
    diners: '3(?:0[0-5]|[689]\\d)\\d{11}',
    jcb: '35(?:2[89]|[3-8]\\d)\\d{12}',
    unionPay: '62\\d{14,17}',
    maestro: '(?:5018|5020|5038|5893|6304|6759|676[1-3])\\d{8,15}',
    mir: '220[0-4]\\d{12}',
    ruPay: '(?:60\\d|508)\\d{13}',
    oldVisa: '4\\d{12}',
  })}$`,
);
/** Issuers whose rarer lengths count when the number is written in groups. */
const ISSUED_IN_GROUPS = /^[3-6]\d{15,18}$/;
const GROUPED = /^\d{4}([ .+-])\d{4,6}(?:\1\d{4,6})*(?:\1\d{1,3})?$/;
/** Milliseconds, microseconds or nanoseconds from 2001 to 2039, ids made from them, and `20270102093000`. */
const TIMESTAMP = /^1\d{17}$|^(?:1\d|2[01])\d{11}(?:\d{3}){0,2}$|^20\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d/;
const AFTER_LABEL = afterLabel('card', "[a-z']{1,12}(?![a-z])", 8);
const BEFORE_LABEL = /\W{1,3}(?:is (?:my|the) )?(?:credit |debit )?card\b/iy;
const AFTER_OTHER_LABEL = after(
  '(?<![a-z])(?:order|invoice|tracking|trace|span|request|transaction|serial|imei|seed|call)(?:[ _]?(?:id|number|no))?',
);
const CANDIDATE =
  /\d{12,19}(?!\d)|\d{4,11}(?:(?:[ .+-]| - | {2}|\xc2\xa0|\xe2\x80[\x89\x91\x93\xaf])\d{1,12}(?!\d)){1,5}/y;
const GOES_ON = /[a-zA-Z]|(?<! \d+)(?:-\d|\.(?!0(?![\deE]))\d)/y;
/** A float that holds a card ends in `.0`. */
const ZERO_FRACTION = /(?:\.0(?!\d))?/y;
/**
 * Many four-digit numbers, each after a space, with few shorter ones between. Nothing shows where a card would begin
 * among them, and one window in ten passes Luhn.
 */
export const TABLE = /(?: \d\d\d\d(?: \d\d?\d?){0,2}(?=[ \r\n]|$)(?! \d{6})){15,256}/;
const IN_TABLE = new RegExp(`\\d{4}${TABLE.source}`, 'y');
/** Groups that may be a card among other numbers. */
export const CARD_GROUPS = /[2-6]\d\d\d (?:\d{4} \d{4} |\d{6} )\d{4}/;
const NEXT_CARD = / ((?:\d{4} ){3}\d{4})/y;

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let index = digits.length - 1, doubled = false; index >= 0; index--, doubled = !doubled) {
    const digit = (digits.charCodeAt(index) - ZERO) * (doubled ? 2 : 1);
    sum += digit > 9 ? digit - 9 : digit;
  }
  return sum % 10 === 0;
}

function isCard(passage: Passage, start: number, written: string): boolean {
  const { text } = passage;
  const end = start + written.length;
  const digits = written.replace(/\D/g, '');
  if (digits.length < MIN_CARD_DIGITS || digits.length > MAX_CARD_DIGITS || !passesLuhn(digits)) return false;
  const isPlain = digits === written;
  if (
    /^\d+\.\d+$/.test(written) ||
    /^0+$/.test(digits) ||
    (isPlain && TIMESTAMP.test(digits)) ||
    matches(GOES_ON, text, end)
  )
    return false;
  const hint = passage.hintAt(start);
  if (hint === 'card') return true;
  if (isPlain && (hint === 'technical' || matches(AFTER_OTHER_LABEL, text, start))) return false;
  const isGrouped = GROUPED.test(written.replace(/\D{2,}/g, ' '));
  if (isPlain ? ISSUED.test(digits) : isGrouped && (ISSUED.test(digits) || ISSUED_IN_GROUPS.test(digits))) {
    if (isPlain || !matches(IN_TABLE, text, start)) return true;
    const [, next] = groupsAt(NEXT_CARD, text, end);
    if (next !== undefined && passesLuhn(next.replaceAll(' ', ''))) return true;
  }
  if (!isPlain && !isGrouped && !ISSUED.test(digits)) return false;
  return matches(AFTER_LABEL, text, start) || matches(BEFORE_LABEL, text, end);
}

/** At a number. An expiry date or an amount may follow a card, so shorter parts are tried too. */
export function findCard(passage: Passage, start: number): number {
  let [written = ''] = groupsAt(CANDIDATE, passage.text, start);
  for (; written.length >= MIN_CARD_DIGITS; written = written.replace(/(?:^|\D+)\d+$/, '')) {
    if (isCard(passage, start, written))
      return passage.redact('card', start, matchEnd(ZERO_FRACTION, passage.text, start + written.length));
  }
  return 0;
}
