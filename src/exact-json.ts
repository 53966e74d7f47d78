// JSON whose numbers keep their digits. JSON.parse rounds an id such as 1790123456789012345.
import { LosslessNumber, parse, stringify } from 'lossless-json';

export type JsonObject = Readonly<Record<string, unknown>>;

/** Deeper values would overflow the stack of whatever walks them. */
const MAX_DEPTH = 64;

export const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof LosslessNumber);

function isWalkable(value: unknown, depth: number): boolean {
  if (!Array.isArray(value) && !isJsonObject(value)) return true;
  return depth < MAX_DEPTH && Object.values(value).every((item) => isWalkable(item, depth + 1));
}

/** The value that the text holds. Where it is no JSON, has a key twice or is nested too deep, the text itself. */
export function parseExact(text: string): unknown {
  try {
    const value = parse(text);
    return isWalkable(value, 0) ? value : text;
  } catch {
    return text;
  }
}

/** Text as it is, and any other value as JSON. */
export const exactText = (value: unknown, indent?: number): string =>
  typeof value === 'string' ? value : (stringify(value, null, indent) ?? '');
