import { charAt, groupsAt, matchEnd } from '../chars.js';
import { blobMarker, decodedSize } from '../markers.js';
import type { Passage } from './passage.js';

/** With nothing to say that it is a blob, a shorter run may be an id, a hash or a path. */
const MIN_BARE_BLOB_DIGITS = 256;
const MIN_WRAPPED_LINE = 60;
const SAMPLE_BYTES = 256;
const MAX_SEPARATORS_IN_SAMPLE = 20;

/** Of either alphabet. */
const BASE64_RUN = /[\w+/-]*/y;
const PADDING = /={0,2}/y;
const LINE_BREAK = /\r?\n/y;
const DATA_URL_HEAD = /(?<=data):([\w.+-]{1,32}\/[\w.+-]{1,96})?(?:;[\w-]{1,32}=[\w.-]{1,64}){0,4};base64,/iy;
const NOT_BASE64 = /[^\w+/=\r\n\\-]|\\(?![/nr])/;

/** The first digits of common formats. */
const SIGNATURES = Object.entries({
  iVBORw0KGgo: 'image/png',
  '/9j/': 'image/jpeg',
  R0lGOD: 'image/gif',
  JVBERi0: 'application/pdf',
});

/** How many base64 digits a string literal holds, or 0 if it holds anything else. */
export function base64Digits(literal: string): number {
  const plain = matchEnd(BASE64_RUN, literal, 0);
  const rest = literal.slice(plain);
  return NOT_BASE64.test(rest) ? 0 : plain + rest.replace(/\\[nr]?|[=\r\n]/g, '').length;
}

/** Follows base64 over the line breaks that e-mail and `base64` put in. */
function readRun(text: string, start: number, firstLineEnd: number): { end: number; digits: number } {
  let end = firstLineEnd;
  let digits = end - start;
  const width = digits;
  for (let line = width; line === width && width >= MIN_WRAPPED_LINE && width < MIN_BARE_BLOB_DIGITS; ) {
    const next = matchEnd(LINE_BREAK, text, end);
    const lineEnd = next > end ? matchEnd(BASE64_RUN, text, next) : next;
    line = lineEnd - next;
    // A short last line counts only if it is whole or padded, and so is no word.
    const endsThere = lineEnd === text.length || charAt(text, lineEnd) === '=';
    if (line === 0 || line > width || (line < width && !endsThere && line % 4 !== 0)) break;
    digits += line;
    end = lineEnd;
  }
  return { end: matchEnd(PADDING, text, end), digits };
}

/** At the colon of `data:image/png;base64,...`. */
export function findDataUrl(passage: Passage, colon: number): number {
  const { text } = passage;
  const [head, mediaType = ''] = passage.use === 'content' ? groupsAt(DATA_URL_HEAD, text, colon) : [];
  if (head === undefined) return 0;
  const start = colon + head.length;
  const { end, digits } = readRun(text, start, matchEnd(BASE64_RUN, text, start));
  if (digits === 0) return 0;
  return passage.replace('blob', colon - 'data'.length, end, blobMarker(mediaType.toLowerCase(), decodedSize(digits)));
}

function looksEncoded(sample: string): boolean {
  if (/^[\da-f]+$/i.test(sample)) return false;
  // Silence and blank pixels are long runs of `A`; paths and snake case have many separators.
  if (sample.includes('AAAAAAAA') && /[^ACGTUN]/.test(sample)) return true;
  return (
    /[a-z]/.test(sample) && /[A-Z].*[A-Z]/.test(sample) && sample.split(/[/_-]/).length <= MAX_SEPARATORS_IN_SAMPLE
  );
}

/** At the start of a run of base64 digits. */
export function findBareBlob(passage: Passage, start: number): number {
  const { text } = passage;
  const runEnd = passage.use === 'content' ? matchEnd(BASE64_RUN, text, start) : start;
  if (runEnd - start < MIN_WRAPPED_LINE) return 0;
  // Judged by its first line, so that many lines of something else are not followed from each of them.
  const sample = text.slice(start, Math.min(runEnd, start + SAMPLE_BYTES));
  const mediaType = SIGNATURES.find(([signature]) => sample.startsWith(signature))?.[1];
  if (mediaType === undefined && !looksEncoded(sample)) return 0;
  const { end, digits } = readRun(text, start, runEnd);
  if (digits < MIN_BARE_BLOB_DIGITS) return 0;
  return passage.replace('blob', start, end, blobMarker(mediaType ?? '', decodedSize(digits)));
}
