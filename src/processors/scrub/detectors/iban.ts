import { ALPHANUMERIC, charSet, DIGITS, isAt } from '../chars.js';
import type { Passage } from './passage.js';

const COUNTRIES_BY_LENGTH = {
  15: 'NO',
  16: 'BE',
  18: 'DK FI FK FO GL NL SD',
  19: 'MK SI',
  20: 'AT BA EE KZ LT LU MN XK',
  21: 'CH HR LI LV',
  22: 'BG BH CR DE GB GE IE ME RS VA',
  23: 'AE GI IL IQ OM SO TL',
  24: 'AD CZ ES MD PK RO SA SE SK TN VG',
  25: 'LY PT ST',
  26: 'IR IS TR',
  27: 'BI DJ FR GR IT MC MR SM',
  28: 'AL AZ BY CY DO GT HN HU LB MA NI PL SV',
  29: 'BR EG PS QA UA',
  30: 'JO KW MU YE',
  31: 'MT SC',
  32: 'LC',
  33: 'RU',
};

const LENGTHS = new Map(
  Object.entries(COUNTRIES_BY_LENGTH).flatMap(([length, countries]) =>
    countries.split(' ').map((country) => [country, Number(length)] as const),
  ),
);
const GROUP_LENGTH = 4;
const LOWER_CASE = charSet(/[a-z]/);
const GROUP_SEPARATORS = charSet(/[ -]/);

function passesMod97(iban: string): boolean {
  let remainder = 0;
  for (const character of iban.slice(4) + iban.slice(0, 4)) {
    const value = Number.parseInt(character, 36);
    remainder = (remainder * (value > 9 ? 100 : 10) + value) % 97;
  }
  return remainder === 1;
}

/** At a word that begins with two letters. */
export function findIban(passage: Passage, start: number): number {
  const { text } = passage;
  const length = isAt(DIGITS, text, start + 3) ? LENGTHS.get(text.slice(start, start + 2).toUpperCase()) : undefined;
  if (length === undefined) return 0;
  let end = start;
  for (let count = 0; count < length; count++, end++) {
    if ((count % GROUP_LENGTH === 0 || !isAt(LOWER_CASE, text, end + 1)) && isAt(GROUP_SEPARATORS, text, end)) end++;
    if (!isAt(ALPHANUMERIC, text, end)) return 0;
  }
  if (isAt(ALPHANUMERIC, text, end)) return 0;
  const iban = text.slice(start, end).replace(/\W/g, '');
  // One hex id in 97 would pass.
  const isHexId = /^[\da-f]+$/i.test(iban) && /[a-f]/i.test(iban.slice(2));
  return !isHexId && passesMod97(iban) ? passage.redact('iban', start, end) : 0;
}
