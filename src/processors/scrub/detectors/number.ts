// Most numbers are amounts, dates and ids. They are told apart here, on the bytes, before any detector makes a string.
import { byteSet, DIGITS, DOT, excerpt, HYPHEN, isAt, PLUS, peek, SPACE } from '../ascii.js';
import { findCard, MIN_CARD_DIGITS } from './card.js';
import { findIpv4 } from './ip.js';
import type { Passage } from './passage.js';
import { findPhone, MIN_PHONE_DIGITS } from './phone.js';
import { findSsn } from './ssn.js';

const MAX_NUMBER_BYTES = 48;
const MAX_SEPARATOR_BYTES = 3;
const IPV4_DOTS = 3;
const SSN_DIGITS = 9;
const CARD_GROUP_DIGITS = 4;
/** With the bytes of the no-break and thin spaces and the dashes that editors put between groups. */
const SEPARATORS = byteSet(/[ .()+\xc2\xa0\xe2\x80\x89\x91\x93\xaf-]/);
const EXPONENT = byteSet(/e/i);

const isIsoDate = (passage: Passage, start: number): boolean =>
  peek(passage, start + 4) === HYPHEN && peek(passage, start + 7) === HYPHEN && !isAt(DIGITS, passage, start + 10);

/** At the first digit of a word whose leading digits end at `groupEnd`. */
export function findNumber(passage: Passage, start: number, groupEnd: number): number {
  const { bytes } = passage;
  const before = peek(passage, start - 1);
  const followsDigit = start - 2 >= passage.contextStart && isAt(DIGITS, passage, start - 2);
  if (followsDigit && before === DOT) return 0;
  if ((before === HYPHEN || before === PLUS) && isAt(EXPONENT, passage, start - 2) && isAt(DIGITS, passage, start - 3))
    return 0;

  const firstGroup = groupEnd - start;
  let digits = firstGroup;
  let dots = 0;
  const stop = Math.min(passage.end, start + MAX_NUMBER_BYTES);
  for (let at = groupEnd, gap = 0; at < stop && gap <= MAX_SEPARATOR_BYTES; at++) {
    const byte = bytes[at] as number;
    if (DIGITS[byte] === 1) {
      digits++;
      gap = 0;
    } else if (SEPARATORS[byte] === 1) {
      gap++;
      if (byte === DOT) dots++;
    } else break;
  }
  const mayBeAddress = dots >= IPV4_DOTS && passage.use !== 'metadata' && bytes[groupEnd] === DOT;
  if (digits < MIN_PHONE_DIGITS && !mayBeAddress) return 0;
  const isDecimal = dots === 1 && peek(passage, groupEnd) === DOT && firstGroup < MIN_CARD_DIGITS;
  if (isDecimal || (firstGroup === 4 && isIsoDate(passage, start))) return 0;

  const text = excerpt(passage, start, stop);
  const address = mayBeAddress ? findIpv4(passage, start, text) : 0;
  if (address > 0 || (followsDigit && before === HYPHEN)) return address;
  return (
    (digits >= MIN_CARD_DIGITS && firstGroup >= CARD_GROUP_DIGITS && findCard(passage, start, text)) ||
    (digits >= SSN_DIGITS && findSsn(passage, start, text)) ||
    (followsDigit && before === SPACE ? 0 : findPhone(passage, start))
  );
}
