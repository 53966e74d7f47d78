// Most numbers are amounts, dates and ids. They are told apart here, before any detector looks at their context.
import { anyOf, matchEnd, matches } from '../chars.js';
import { CARD_GROUPS, findCard, TABLE } from './card.js';
import { findIpv4 } from './ip.js';
import { findSsn } from './national-id.js';
import type { Passage } from './passage.js';
import { findPhone } from './phone.js';

const HARMLESS = {
  fraction: /(?<=\d\.)/,
  exponent: /(?<=\d[eE][+-])/,
  decimal: /\d{1,11}\.\d+(?![\d.-]| \d{4} )/,
  date: /\d{4}-\d\d-\d\d(?!\d)/,
};
/** With the bytes of the no-break and thin spaces and the dashes that editors put between groups. */
const SEVEN_DIGITS = /\d(?:[ .()/+\xc2\xa0\xe2\x80\x89\x91\x93\xaf-]{0,3}\d){6}/;
const CANDIDATE = new RegExp(`(?!${anyOf(HARMLESS)})(?:${SEVEN_DIGITS.source}|\\d{1,3}\\.\\d+\\.\\d+\\.\\d)`, 'y');
const LATER_GROUP = /(?<=\d-)/y;

/** A number that is too short for a card, or a timestamp. */
const LIST_ITEM = /-?(?:\d{1,11}(?:\.\d{1,24})?(?:[eE][+-]?\d{1,3})?|1\d{12,18})(?=[ \t\r\n,;|\]]|$)/;
/** Numbers in groups, which the detectors must see. */
const GROUPED_START = anyOf({
  card: CARD_GROUPS,
  shortCard: /[2-6]\d{3} \d{4,6} \d{4}(?!(?: \d{1,11}){10})/,
  domesticPhone: /(?<!\d )0\d{1,4} \d\d/,
});
/** After three numbers with spaces between them, more of their kind are a row of a matrix. */
const REST_OF_ROW = `(?<=\\d \\d{1,11} \\d{1,11})(?: (?!${CARD_GROUPS.source})\\d{1,11}(?=[ \\r\\n]|$)){1,256}`;
const GAP = /[ \t\r\n,;|]{1,32}/.source;
const LIST = new RegExp(
  `(?:(?:${GAP}\\d{4})?${TABLE.source}|${REST_OF_ROW}|${GAP}(?!${GROUPED_START})${LIST_ITEM.source}){1,256}`,
  'y',
);

/** At the first digit of a number. */
export function findNumber(passage: Passage, start: number): number {
  const { text } = passage;
  if (!matches(CANDIDATE, text, start)) return 0;
  const addressEnd = findIpv4(passage, start);
  if (addressEnd > 0 || matches(LATER_GROUP, text, start)) return addressEnd;
  return findCard(passage, start) || findSsn(passage, start) || findPhone(passage, start);
}

/** After a number, the end of those that follow it in a table. They have no label, and no shape that tells. */
export function numberListEnd(passage: Passage, from: number): number {
  const hint = passage.hintAt(from);
  return hint === 'phone' || hint === 'ssn' ? from : matchEnd(LIST, passage.text, from);
}
