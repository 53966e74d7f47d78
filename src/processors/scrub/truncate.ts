// Brings a text under the size limit. JSON stays JSON, and keeps its shape if cutting its longest strings is enough.
import { BYTES, toByteString } from './chars.js';
import { TRUNCATED_MARKER } from './markers.js';

/** Cutting strings shorter than this would leave nothing to read. */
const MIN_STRING_BYTES = 64;
const MAX_WORD_BYTES = 32;
const MAX_NESTED_JSON = 4;
const QUOTED_MARKER = `"${TRUNCATED_MARKER}"`;

function isJson(text: string): boolean {
  if (!/^\s*["[{]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Cuts between words if it can, and never within a character, an escape or a marker. */
function cutText(text: string, limit: number): string {
  let end = Math.max(0, limit - TRUNCATED_MARKER.length);
  while (end > 0 && /[\x80-\xbf]/.test(text.charAt(end))) end--;
  const tailStart = Math.max(0, end - MAX_WORD_BYTES);
  const tail = text.slice(tailStart, end);
  const loose = /\[[A-Z][^\]]*$|\[$|(?:\\+u[dD][89abAB]\w\w)?\\+(?:u\w{0,4})?$|(?<= )[^ ]+$/.exec(tail);
  if (loose !== null) end = tailStart + loose.index;
  while (text.charAt(end - 1) === '\\') end--;
  return text.slice(0, end) + TRUNCATED_MARKER;
}

/** Calls back with the start and end of each string literal of valid JSON, and of each bracket and comma. */
function eachToken(json: string, visit: (start: number, end: number) => boolean | undefined): void {
  const tokens = /["[\]{},]/g;
  const stringStops = /\\.|"/g;
  for (let token = tokens.exec(json); token !== null; token = tokens.exec(json)) {
    if (token[0] === '"') {
      stringStops.lastIndex = tokens.lastIndex;
      while (stringStops.exec(json)?.[0].length === 2);
      tokens.lastIndex = stringStops.lastIndex;
    }
    if (visit(token.index, tokens.lastIndex) === false) return;
  }
}

/** The largest size such that cutting all strings to it saves `excess` bytes. */
function stringCap(sizes: number[], excess: number): number {
  sizes.sort((left, right) => right - left);
  let total = 0;
  for (const [index, size] of sizes.entries()) {
    total += size;
    const cap = Math.floor((total - excess) / (index + 1));
    if (cap >= (sizes[index + 1] ?? MIN_STRING_BYTES)) return cap;
  }
  return 0;
}

function cutLiteral(literal: string, limit: number, depth: number): string {
  if (depth < MAX_NESTED_JSON && /^"[[{]/.test(literal)) {
    const inner = toByteString(JSON.parse(Buffer.from(literal, BYTES).toString()));
    // Escaping adds to the size, unevenly.
    for (let size = (limit * inner.length) / literal.length; size >= MIN_STRING_BYTES && isJson(inner); size /= 2) {
      const shorter = JSON.stringify(truncate(inner, Math.floor(size) - MAX_WORD_BYTES, depth + 1));
      if (shorter.length <= limit) return shorter;
    }
  }
  return `"${cutText(literal.slice(1, -1), limit - 2)}"`;
}

function cutStrings(json: string, limit: number, depth: number): string | undefined {
  const long: [start: number, end: number][] = [];
  eachToken(json, (start, end) => void (end - start > MIN_STRING_BYTES && long.push([start, end])));
  const cap = stringCap(
    long.map(([start, end]) => end - start),
    json.length - limit,
  );
  if (cap === 0) return undefined;
  let result = '';
  let from = 0;
  for (const [start, end] of long) {
    if (end - start <= cap) continue;
    result += json.slice(from, start) + cutLiteral(json.slice(start, end), cap, depth);
    from = end;
  }
  return result + json.slice(from);
}

/** Keeps the members that fit, and closes what is open there. */
function cutMembers(json: string, limit: number): string {
  const lastMember = (closer: string | undefined): string => (closer === '}' ? `${QUOTED_MARKER}:true` : QUOTED_MARKER);
  interface Open {
    readonly closer: string;
    readonly outer: Open | undefined;
    readonly depth: number;
  }
  let open: Open | undefined;
  let kept: { end: number; open: Open | undefined } = { end: 0, open };
  eachToken(json, (start, end) => {
    const token = json.charAt(start);
    if (token === '"') return true;
    if (token === '}' || token === ']') {
      open = open?.outer;
      return true;
    }
    if (token !== ',') open = { closer: token === '{' ? '}' : ']', outer: open, depth: (open?.depth ?? 0) + 1 };
    if (end + lastMember('}').length + (open?.depth ?? 0) > limit) return false;
    kept = { end, open };
    return true;
  });
  let result = json.slice(0, kept.end) + lastMember(kept.open?.closer);
  for (let group = kept.open; group !== undefined; group = group.outer) result += group.closer;
  return result;
}

/** `text` is a byte string of valid UTF-8, and so is the result. */
export function truncate(text: string, limit: number, depth = 0): string {
  if (text.length <= limit) return text;
  return isJson(text) ? (cutStrings(text, limit, depth) ?? cutMembers(text, limit)) : cutText(text, limit);
}
