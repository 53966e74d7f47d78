import { Refusal } from '../refusal.js';

/** A parsed value costs up to 60 bytes, however short its text. It takes some 100,000 spans to reach this. */
const MAX_VALUES = 5_000_000;
const QUOTE = 0x22;
const COMMA = 0x2c;
const OPEN_BRACKET = 0x5b;
const BACKSLASH = 0x5c;
const OPEN_BRACE = 0x7b;

/** Each value follows a comma or an opening bracket. */
function refuseIfCrowded(text: string): void {
  if (text.length <= MAX_VALUES) return;
  let values = 0;
  let inString = false;
  for (let at = 0; at < text.length && values <= MAX_VALUES; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) inString = !inString;
    else if (code === BACKSLASH) at++;
    else if (!inString && (code === COMMA || code === OPEN_BRACE || code === OPEN_BRACKET)) values++;
  }
  if (values > MAX_VALUES) {
    throw new Refusal('too_large', `the JSON holds more than ${MAX_VALUES} values; send smaller batches`);
  }
}

/** JSON.parse for what a sender wrote. The engine's own error quotes the text, so only its position is passed on. */
export function parseJson(text: string): unknown {
  refuseIfCrowded(text);
  try {
    return JSON.parse(text);
  } catch (error) {
    const { message } = error as SyntaxError;
    const position = / JSON at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(message)?.[1];
    if (message.includes('after JSON')) {
      throw new Refusal('malformed', `not valid JSON: more follows the first value, at position ${position}`);
    }
    const cutOff = message.startsWith('Unexpected end') || Number(position) >= text.length;
    const where =
      position === undefined
        ? ': look for UTF-16, binary data, a comment, a code fence, NaN or text without quotes'
        : ` at position ${position}`;
    throw new Refusal('malformed', cutOff ? 'the JSON is cut off' : `not valid JSON in UTF-8${where}`);
  }
}

export type JsonObject = Record<string, unknown>;

export const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
