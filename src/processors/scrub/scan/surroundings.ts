// What the text around a finding means for its replacement.
import { charAt, charSet, isAt, matches, skip, skipBack, WHITESPACE } from '../chars.js';
import type { Finding } from '../findings.js';

const BEFORE_JSON_VALUE = charSet(/[:,[]/);
const AFTER_JSON_VALUE = charSet(/[\0,\]}]/);
const JSON_NUMBER = /^-?\d[\d.eE+-]*$/;

const SET_OFF_BEFORE = /(?<=^|[ \n])/y;
const SET_OFF_AFTER = /[,.?!:]?(?:[ \n]|$)/y;
/** The two may have been read as one number. A date or a short amount is too little to be another finding. */
const AFTER_LONG_NUMBER = /(?<=(?<![a-z\d])(?:\d[ ().-]{0,3}){6,20})(?<!(?<![\d-] ?)\d{4}-\d\d-\d\d\.? )[\d(+]/y;
/** As in `my password "hunter2" is`, where the quotes stay and open no literal. */
const QUOTED_IN_PROSE = /(?<=[a-z] ")[^"]*"[ \n,.?!]/iy;

/** If so, its replacement needs quotes. */
export const isJsonNumber = (text: string, start: number, end: number): boolean =>
  isAt(BEFORE_JSON_VALUE, text, skipBack(WHITESPACE, text, start) - 1) &&
  isAt(AFTER_JSON_VALUE, text, skip(WHITESPACE, text, end)) &&
  JSON_NUMBER.test(text.slice(start, end));

/** See `Edit.isFinal`. */
export function isFinal(text: string, finding: Finding, start: number, end: number): boolean {
  if (finding === 'credential' && charAt(text, end) === '"') return matches(QUOTED_IN_PROSE, text, start);
  return (
    finding !== 'custom' &&
    finding !== 'reasoning' &&
    matches(SET_OFF_BEFORE, text, start) &&
    matches(SET_OFF_AFTER, text, end) &&
    !matches(AFTER_LONG_NUMBER, text, start)
  );
}
