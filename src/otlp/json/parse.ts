import { Refusal } from '../refusal.js';

/** Each parsed object or array costs some 60 bytes, however short its text. Real requests of 64 MiB stay below this. */
const MAX_CONTAINERS = 4_000_000;
const OPENERS = ['{', '['];

function refuseIfCrowded(text: string): void {
  if (text.length <= MAX_CONTAINERS) return;
  let count = 0;
  for (const opener of OPENERS) {
    for (let at = text.indexOf(opener); at >= 0; at = text.indexOf(opener, at + 1)) {
      if (++count > MAX_CONTAINERS) {
        throw new Refusal('too_large', `the JSON holds more than ${MAX_CONTAINERS} objects and arrays`);
      }
    }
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
    const cutOff = message.startsWith('Unexpected end') || Number(position) >= text.length;
    const where = position === undefined ? '' : ` at position ${position}`;
    throw new Refusal('malformed', cutOff ? 'the JSON is cut off' : `not valid JSON in UTF-8${where}`);
  }
}

export type JsonObject = Record<string, unknown>;

export const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
