import { anyOf, groupsAt, matches } from '../chars.js';
import { after, afterLabel, NUMBER_FILLERS, type Passage } from './passage.js';

const MIN_PHONE_DIGITS = 7;
const MAX_PHONE_DIGITS = 15;
const MIN_INTERNATIONAL_DIGITS = 10;

const OPENING = /(?<=(\(\+?(?=\d{1,5}\))|(?<![a-z\d])\+)|)/iy;
const SHAPE =
  /(\+?(?:\(\+?\d{1,5}\)[ .-]?)?\d{1,16}(?:[ .-]?\(\d{1,5}\)[ .-]?\d{1,16}|(?:[ .-]|(?<=\b0\d{2,4})\/)\d{1,16}){0,8})(?: ?(?:x|ext\.?) ?\d{1,6})?/y;
const GOES_ON = /[a-zA-Z\d%@]|[:,/]\d/y;
const LATER_GROUP = /(?<=\d )\d/y;
const NORTH_AMERICAN = /^(?:1[ -]?)?\([2-9]\d\d\) ?\d{3}[ -]\d{4}$/;
/** Domestic forms that need no label. */
const DOMESTIC = new RegExp(
  `^${anyOf({
    northAmerica: /(?:1-)?[2-9]\d\d(?:-[2-9]\d\d-|\.[2-9]\d\d\.)\d{4}/,
    japanKoreaBritain: /0[1-9]\d?(?:-\d{4}-| \d{4} )\d{4}|07\d{3} \d{6}/,
    france: /0[1-9](?:(?: \d\d){4}|(?:\.\d\d){4})/,
    china: /1[3-9]\d-\d{4}-\d{4}/,
    brazil: /\([1-9]\d\) ?9?\d{4}-\d{4}/,
    russia: /8 ?\(\d{3}\) ?\d{3}-\d\d-\d\d/,
  })}$`,
);
const SOMETHING_ELSE = new RegExp(
  anyOf({
    date: '^(?:(?:19|20)\\d\\d([.-])[01]?\\d\\1[0-3]?\\d|[0-3]?\\d([.-])[0-3]?\\d\\2(?:19|20)\\d\\d)(?!\\d|[.-]\\d)',
    laterDate: ' (?:19|20)\\d\\d-[01]\\d-[0-3]\\d',
    years: '^(?:19|20)\\d\\d[ -](?:19|20)\\d\\d$',
    decimal: '^\\+?\\d+\\.\\d+$',
    version: '\\.\\d\\.|^\\d{1,3}(?:\\.\\d{1,3}){3}$|^[1-9]\\d*\\.\\d\\d?\\.\\d+$',
    epoch: '^1[5-9]\\d{8}(?:\\d{3})?$',
    list: '(?:^| )\\d \\d(?: |$)',
  }),
);

/** `100-2000` and `1 250 000`, which count only right after a word for a phone. */
const RANGE_OR_AMOUNT = /^[1-9]\d*0-\d+0$|^[1-9]\d?([ .])\d{3}\1\d{3}$|[ .]000[ .]000$/;

const NOUNS = '(?:tele|cell|mobile)?phones?|tel|mobile|cell|fax|whats ?app|sms|hotline|landline';
/** Enough for any run of digits. */
const AFTER_LABEL = afterLabel('phone', NUMBER_FILLERS, 4);
const AFTER_PHRASE = after(
  '\\b(?:(?:contact|callback|my|new) number|(?:call|text|reach|ring|contact) (?:me|us|him|her|them)|reached|(?:desk|office|home|work)(?=:))',
  NUMBER_FILLERS,
  4,
);
/** Enough for a number that is written in groups, within one sentence. */
const AFTER_SUGGESTION = after(
  `\\b(?:${NOUNS}|(?<!tool |function |model |api )call(?:s|ed|ing)?|dial(?:l?ed)?|text(?:ed|s)?|reach(?:ed|able)?|ring|contact|answer(?:s|ing)?|messages?|voicemail|office|desk)`,
  '(?<![.!?\\n] ?)[a-z]{1,20}',
  4,
);
const BEFORE_LABEL = new RegExp(`[ (-]{1,2}(?:${NOUNS}|office|home|work)\\b(?! ?[:/a-z])`, 'iy');
const AFTER_OTHER_LABEL = after(
  '(?<![a-z])(?:order|invoice|ticket|tracking|reference|ref|account|case|serial|imei|id|sku|model|build|version|code|item)',
  'number|no|is',
  3,
);
const IN_OTHER_VALUE = /(?<=[$@]|[a-z\d][/-]|call_)/iy;

/** At the first digit of a number. */
export function findPhone(passage: Passage, firstDigit: number): number {
  const { text } = passage;
  const start = firstDigit - (groupsAt(OPENING, text, firstDigit)[1]?.length ?? 0);
  const [written, number] = groupsAt(SHAPE, text, start);
  if (written === undefined || number === undefined) return 0;
  const end = start + written.length;
  const digits = number.replace(/\D/g, '').length;
  if (digits < MIN_PHONE_DIGITS || digits > MAX_PHONE_DIGITS || matches(GOES_ON, text, end)) return 0;
  return isPhone(passage, start, end, number, digits) && !SOMETHING_ELSE.test(number)
    ? passage.redact('phone', start, end)
    : 0;
}

function isPhone(passage: Passage, start: number, end: number, number: string, digits: number): boolean {
  const { text } = passage;
  const hint = passage.hintAt(start);
  if (hint === 'phone' || NORTH_AMERICAN.test(number)) return true;
  if (/^\(?\+[1-9]/.test(number) && digits >= MIN_INTERNATIONAL_DIGITS) return !RANGE_OR_AMOUNT.test(number);
  if (hint !== 'none' || matches(IN_OTHER_VALUE, text, start) || matches(AFTER_OTHER_LABEL, text, start)) return false;
  if (matches(LATER_GROUP, text, start)) return false;
  if (matches(AFTER_LABEL, text, start) || matches(AFTER_PHRASE, text, start)) return true;
  if (RANGE_OR_AMOUNT.test(number)) return false;
  const isGrouped = digits < number.length;
  if (isGrouped && (DOMESTIC.test(number) || matches(AFTER_SUGGESTION, text, start))) return true;
  return (isGrouped || digits >= MIN_INTERNATIONAL_DIGITS) && matches(BEFORE_LABEL, text, end);
}
