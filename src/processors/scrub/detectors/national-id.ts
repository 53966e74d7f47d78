import { charSet, isAt, matchEnd, matches } from '../chars.js';
import { afterLabel, NUMBER_FILLERS, type Passage } from './passage.js';

/** A US number in the one form that speaks for itself, less those that are never issued. */
const SSN = /(?<!-)(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}(?![a-zA-Z\d]|[.-]\d)/y;
const AFTER_LABEL = afterLabel('nationalId', `${NUMBER_FILLERS}|[a-z]{1,2}`, 4);
/** Groups of digits and capitals: `123.456.789-09`, `12345678Z`, `RSSMRA85T10A562S`, `12 34 56 C`. */
const ID =
  /(?!\d{4}-\d\d-\d\d\b|\d\d[./]\d\d[./]\d{4}\b)[A-Z]{0,6}-?\d[A-Z\d]{0,19}(?:[ ./-]\d[A-Z\d]{0,11}){0,6}(?:[ -][A-Z](?![ '][a-z]))?(?![A-Za-z\d])/y;
const ID_STARTS = charSet(/[A-Z\d]/);
const MIN_DIGITS = 4;
const MIN_LENGTH = 7;

/** At the first digit of a number. */
export function findSsn(passage: Passage, start: number): number {
  const isSsn = matches(SSN, passage.text, start) && passage.hintAt(start) !== 'technical';
  return isSsn ? passage.redact('ssn', start, SSN.lastIndex) : 0;
}

/** At a word. Countries' numbers have too many forms and checks to list, so the label decides. */
export function findNationalId(passage: Passage, start: number): number {
  const { text } = passage;
  if (!isAt(ID_STARTS, text, start)) return 0;
  const end = matchEnd(ID, text, start);
  if (end - start < MIN_LENGTH || (passage.hintAt(start) !== 'ssn' && !matches(AFTER_LABEL, text, start))) return 0;
  return text.slice(start, end).replace(/\D/g, '').length < MIN_DIGITS ? 0 : passage.redact('ssn', start, end);
}
