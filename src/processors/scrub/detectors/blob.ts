import { sourceFor } from '../../../otlp/source.js';
import { base64End } from '../anchors.js';
import {
  BACKSLASH,
  BASE64,
  byteSet,
  COMMA,
  EQUALS,
  excerpt,
  NEWLINE,
  peek,
  type Range,
  RETURN,
  SLASH,
  skip,
  skipBack,
} from '../ascii.js';
import { blobMarker, decodedSize } from '../markers.js';
import type { Passage } from './passage.js';

/** With nothing to say that it is a blob, a shorter run may be an id, a hash or a path. */
export const MIN_BARE_BLOB_DIGITS = 256;
const MIN_WRAPPED_LINE = 60;
const MAX_DATA_URL_HEAD = 160;
const SAMPLE_BYTES = 256;
const MAX_SEPARATORS_IN_SAMPLE = 20;

const PADDING = byteSet(/=/);
const DATA_URL_HEAD = /^:([\w.+-]+\/[\w.+-]+)?(?:;[\w-]+=[\w.-]+)*;base64(?=,)/i;
const ESCAPED_BREAKS = byteSet(/[nr]/);

/** The first digits of common formats. */
const SIGNATURES = Object.entries({
  iVBORw0KGgo: 'image/png',
  '/9j/': 'image/jpeg',
  R0lGOD: 'image/gif',
  JVBERi0: 'application/pdf',
});

/** How many base64 digits a string literal holds, or 0 if it holds anything else. */
export function base64Digits(literal: Range): number {
  const { bytes, end } = literal;
  const source = sourceFor(bytes);
  let digits = 0;
  for (let at = literal.start; at < end; ) {
    const runEnd = base64End(source, at, end);
    digits += runEnd - at;
    at = skip(PADDING, bytes, runEnd, end);
    if (at === end) break;
    if (bytes[at] === NEWLINE || bytes[at] === RETURN) at++;
    else if (bytes[at] !== BACKSLASH) return 0;
    else if (peek(literal, at + 1) === SLASH) at++;
    else if (ESCAPED_BREAKS[peek(literal, at + 1)] === 1) at += 2;
    else return 0;
  }
  return digits;
}

/** Follows base64 over the line breaks that e-mail and `base64` put in. */
function readRun(passage: Passage, start: number): { end: number; digits: number } {
  const { bytes, source } = passage;
  let end = base64End(source, start, passage.end);
  let digits = end - start;
  const width = digits;
  for (let line = width; line === width && width >= MIN_WRAPPED_LINE && width < MIN_BARE_BLOB_DIGITS; ) {
    const next = peek(passage, end) === RETURN ? end + 2 : end + 1;
    if (peek(passage, next - 1) !== NEWLINE) break;
    const lineEnd = base64End(source, next, Math.min(passage.end, next + width + 1));
    line = lineEnd - next;
    // A short last line counts only if it is whole or padded, and so is no word.
    const endsThere = lineEnd === passage.end || peek(passage, lineEnd) === EQUALS;
    if (line === 0 || line > width || (line < width && !endsThere && line % 4 !== 0)) break;
    digits += line;
    end = lineEnd;
  }
  return { end: skip(PADDING, bytes, end, Math.min(passage.end, end + 2)), digits };
}

/** At the colon of `data:image/png;base64,...`. */
export function findDataUrl(passage: Passage, colon: number): number {
  const head = DATA_URL_HEAD.exec(excerpt(passage, colon, colon + MAX_DATA_URL_HEAD));
  if (head === null || peek(passage, colon + head[0].length) !== COMMA) return 0;
  const { end, digits } = readRun(passage, colon + head[0].length + 1);
  if (digits === 0) return 0;
  return passage.replace(
    'blob',
    colon - 'data'.length,
    end,
    blobMarker(head[1]?.toLowerCase() ?? '', decodedSize(digits)),
  );
}

function looksEncoded(sample: string): boolean {
  if (/^[\da-f\s]+$/i.test(sample)) return false;
  // Silence and blank pixels are long runs of `A`; paths and snake case have many separators.
  if (sample.includes('AAAAAAAA') && /[^ACGTUN\s]/.test(sample)) return true;
  return (
    /[a-z]/.test(sample) && /[A-Z].*[A-Z]/.test(sample) && sample.split(/[/_-]/).length <= MAX_SEPARATORS_IN_SAMPLE
  );
}

/** At a word. Returns the end of a blob, or minus the end of a run that is none and need not be tried again. */
export function findBareBlob(passage: Passage, word: number, floor: number): number {
  const start = skipBack(BASE64, passage.bytes, word, floor);
  const firstLineEnd = base64End(passage.source, word, Math.min(passage.end, start + MIN_WRAPPED_LINE));
  if (firstLineEnd - start < MIN_WRAPPED_LINE) return -firstLineEnd;
  const { end, digits } = readRun(passage, start);
  if (digits < MIN_BARE_BLOB_DIGITS) return -end;
  const sample = excerpt(passage, start, start + SAMPLE_BYTES);
  const mediaType = SIGNATURES.find(([signature]) => sample.startsWith(signature))?.[1];
  if (mediaType === undefined && !looksEncoded(sample)) return -end;
  return passage.replace('blob', start, end, blobMarker(mediaType ?? '', decodedSize(digits)));
}
