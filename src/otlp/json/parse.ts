import { Refusal } from '../refusal.js';

/** A parsed value costs up to 60 bytes, however short its text. It takes some 100,000 spans to reach this. */
export const MAX_VALUES = 5_000_000;
export const CHARACTER = {
  quote: 0x22,
  comma: 0x2c,
  openBracket: 0x5b,
  backslash: 0x5c,
  closeBracket: 0x5d,
  openBrace: 0x7b,
  closeBrace: 0x7d,
} as const;
const { quote, comma, openBracket, backslash, openBrace } = CHARACTER;
/** Behind an even number of backslashes the `u` is a letter, as in JSON that is itself the text of a string. */
const NON_ASCII_ESCAPE = /\\u(?!00[0-7])(?<=[^\\](?:\\\\)*\\u)/;
/** A key and the long number or array of numbers after it. Inside a string that quote would have a backslash. */
const LONG_NUMBERS = /(\w"\s*:\s*)(-?\d[\d.eE+-]{15,}|\[[\d\s,]+\])/g;

export const tooCrowded = (): Refusal =>
  new Refusal('too_large', `the JSON holds more than ${MAX_VALUES} values; send smaller batches`);

export interface Decoded {
  readonly text: string;
  readonly encoding: 'latin1' | 'utf8';
}

/**
 * Read as latin1, UTF-8 passes through JSON.parse byte for byte and is never decoded or encoded. Only an escape such as
 * \u00e9 could not be told from a byte.
 */
export function decodeJson(bytes: Buffer): Decoded {
  const text = bytes.toString('latin1');
  const hasEscape = text.includes('\\u') && NON_ASCII_ESCAPE.test(text);
  return hasEscape ? { text: bytes.toString('utf8'), encoding: 'utf8' } : { text, encoding: 'latin1' };
}

/** Node 20's JSON.parse does not show a number's source, so the rare sender of long bare numbers is parsed again. */
export function quoteLongNumbers(text: string): string {
  return text.replace(LONG_NUMBERS, (_, key: string, numbers: string) => key + numbers.replace(/[^\s,[\]]+/g, '"$&"'));
}

/** Each value follows a comma or an opening bracket. */
function refuseIfCrowded(text: string): void {
  if (text.length <= MAX_VALUES) return;
  let values = 0;
  let inString = false;
  for (let at = 0; at < text.length && values <= MAX_VALUES; at++) {
    const code = text.charCodeAt(at);
    if (code === quote) inString = !inString;
    else if (code === backslash) at++;
    else if (!inString && (code === comma || code === openBrace || code === openBracket)) values++;
  }
  if (values > MAX_VALUES) throw tooCrowded();
}

/** JSON.parse for what a sender wrote. The engine's own error quotes the text, so only its position is passed on. */
export function parseJson(text: string, offset = 0): unknown {
  refuseIfCrowded(text);
  try {
    return JSON.parse(text);
  } catch (error) {
    const { message } = error as SyntaxError;
    const position = / JSON at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(message)?.[1];
    if (message.includes('after JSON')) {
      throw new Refusal(
        'malformed',
        `not valid JSON: more follows the first value, at position ${offset + Number(position)}`,
      );
    }
    const cutOff = message.startsWith('Unexpected end') || Number(position) >= text.length;
    const where =
      position === undefined
        ? ': look for UTF-16, binary data, a comment, a code fence, NaN or text without quotes'
        : ` at position ${offset + Number(position)}`;
    throw new Refusal('malformed', cutOff ? 'the JSON is cut off' : `not valid JSON in UTF-8${where}`);
  }
}
