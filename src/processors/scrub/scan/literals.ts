// Finds where a string literal ends, and which escapes it uses.
import { charAt, charSet, skipBack } from '../chars.js';
import { DOUBLE_QUOTED, type Encoding, SINGLE_QUOTED } from './escapes.js';

const BACKSLASHES = charSet(/\\/);
const ESCAPED_QUOTE = /(?<!\\)(?:\\\\){0,64}\\"/;

/** The first quote from `from` that is not escaped, or the text's length if the literal is cut off. */
export function closingQuote(text: string, quote: string, from: number): number {
  for (let at = text.indexOf(quote, from); at >= 0; at = text.indexOf(quote, at + 1)) {
    if ((at - skipBack(BACKSLASHES, text, at, from)) % 2 === 0) return at;
  }
  return text.length;
}

/** For Python's triple quotes, within which a single one is text. */
export function closingTripleQuote(text: string, quote: string, from: number): number {
  let at = text.indexOf(quote.repeat(3), from);
  if (at < 0) return text.length;
  while (charAt(text, at + 3) === quote) at++;
  return at;
}

/** Python never writes \" between single quotes. A shell does, and takes nothing between them for an escape. */
export function encodingOf(quote: string, body: string): Encoding | undefined {
  if (quote === '"') return DOUBLE_QUOTED;
  return body.includes('\\') && !ESCAPED_QUOTE.test(body) ? SINGLE_QUOTED : undefined;
}
