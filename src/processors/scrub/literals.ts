// Finds where a string literal ends, and which escapes it uses.
import type { Source } from '../../otlp/source.js';
import { BACKSLASH, byteSet, QUOTE, skipBack } from './ascii.js';
import { DOUBLE_QUOTED, type Encoding, SINGLE_QUOTED } from './escapes.js';
import { findEither } from './search.js';

const BACKSLASHES = byteSet(/\\/);
const SHORT_LITERAL_BYTES = 48;

/** A string literal: where its closing quote is (`end` of the text if it is cut off), and how to read it. */
export interface Literal {
  close: number;
  encoding: Encoding | undefined;
}

/** Python's triple quotes, within which a single one is text. */
export function readLongLiteral(source: Source, quote: number, from: number, end: number, literal: Literal): void {
  const { bytes } = source;
  const isTriple = (at: number): boolean => at + 2 < end && bytes[at + 1] === quote && bytes[at + 2] === quote;
  let at = findEither(source, quote, quote, from, end);
  while (at < end && (!isTriple(at) || (at + 3 < end && isTriple(at + 1))))
    at = findEither(source, quote, quote, at + 1, end);
  literal.close = at;
  literal.encoding = undefined;
}

/** The first quote from `from` that is not escaped, or `end`. The search is native, which pays on long texts. */
function findClosingQuote(bytes: Buffer, quote: number, from: number, end: number): number {
  for (let at = bytes.indexOf(quote, from); at >= 0 && at < end; at = bytes.indexOf(quote, at + 1)) {
    if ((at - skipBack(BACKSLASHES, bytes, at, from)) % 2 === 0) return at;
  }
  return end;
}

/** Reads the string literal whose text begins at `from` into `literal`. */
export function readLiteral(source: Source, quote: number, from: number, end: number, literal: Literal): void {
  const { bytes } = source;
  // A long text in double quotes is decoded whether or not it has escapes, which costs no more than looking for them.
  const stop = findEither(
    source,
    quote,
    BACKSLASH,
    from,
    quote === QUOTE ? Math.min(end, from + SHORT_LITERAL_BYTES) : end,
  );
  if (stop === end || bytes[stop] === quote) {
    literal.close = stop;
    literal.encoding = undefined;
    return;
  }
  literal.close = findClosingQuote(bytes, quote, stop, end);
  if (quote === QUOTE) literal.encoding = DOUBLE_QUOTED;
  else literal.encoding = escapesQuote(source, stop, literal.close) ? undefined : SINGLE_QUOTED;
}

/** Python never writes \" between single quotes. A shell does, and takes nothing between them for an escape. */
function escapesQuote(source: Source, from: number, end: number): boolean {
  for (let at = from; at + 1 < end; at = findEither(source, BACKSLASH, BACKSLASH, at + 2, end)) {
    if (source.bytes[at + 1] === QUOTE) return true;
  }
  return false;
}
