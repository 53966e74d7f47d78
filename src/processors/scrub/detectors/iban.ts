import { ALPHANUMERIC, byteSet, excerpt, isAt } from '../ascii.js';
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

const LETTER_BITS = 0x1f;
const countryIndex = (first: number, second: number): number => ((first & LETTER_BITS) << 5) | (second & LETTER_BITS);

const LENGTHS = new Uint8Array(1024);
for (const [length, countries] of Object.entries(COUNTRIES_BY_LENGTH)) {
  for (const country of countries.split(' '))
    LENGTHS[countryIndex(country.charCodeAt(0), country.charCodeAt(1))] = Number(length);
}

const GROUP_SEPARATORS = byteSet(/[ -]/);

function passesMod97(iban: string): boolean {
  let remainder = 0;
  for (const character of iban.slice(4) + iban.slice(0, 4)) {
    const value = Number.parseInt(character, 36);
    remainder = (remainder * (value > 9 ? 100 : 10) + value) % 97;
  }
  return remainder === 1;
}

/** At a word that begins with two letters and two digits. */
export function findIban(passage: Passage, start: number): number {
  const length = LENGTHS[countryIndex(passage.bytes[start] as number, passage.bytes[start + 1] as number)] as number;
  if (length === 0) return 0;
  let end = start;
  for (let count = 0; count < length; count++, end++) {
    if (isAt(GROUP_SEPARATORS, passage, end)) end++;
    if (!isAt(ALPHANUMERIC, passage, end)) return 0;
  }
  if (isAt(ALPHANUMERIC, passage, end)) return 0;
  const iban = excerpt(passage, start, end).replace(/\W/g, '');
  // One hex id in 97 would pass.
  const isHexId = /^[\da-f]+$/i.test(iban) && /[a-f]/i.test(iban.slice(2));
  return !isHexId && passesMod97(iban) ? passage.redact('iban', start, end) : 0;
}
