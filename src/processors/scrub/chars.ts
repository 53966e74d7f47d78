// The scrubber holds text as byte strings: UTF-8 with one character for each byte. Node converts those by copying, and
// offsets in them are byte offsets. Note that `\s` matches the byte A0 within a character; `[\0- ]` does not.

export const BYTES = 'latin1';
export const toByteString = (text: string): string => Buffer.from(text).toString(BYTES);

/** 1 for each byte in the set. The byte 0 also stands for either end of the text. */
export type CharSet = Uint8Array;

export const charSet = (member: RegExp): CharSet =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(member.test(String.fromCharCode(byte))));

export const DIGITS = charSet(/\d/);
export const LETTERS = charSet(/[a-z]/i);
export const ALPHANUMERIC = charSet(/[a-z\d]/i);
export const BASE64_URL = charSet(/[\w-]/);
export const BLANKS = charSet(/[ \t]/);
export const WHITESPACE = charSet(/[ \t\r\n]/);
export const QUOTES = charSet(/["']/);

// Both check the bounds themselves, since V8 stops inlining its own methods after a read outside them.
export const charAt = (text: string, at: number): string => (at >= 0 && at < text.length ? text.charAt(at) : '');
export const isAt = (set: CharSet, text: string, at: number): boolean =>
  set[at >= 0 && at < text.length ? text.charCodeAt(at) : 0] === 1;

/** The first position from `from` whose byte is not in the set. */
export function skip(set: CharSet, text: string, from: number, limit = text.length): number {
  const end = Math.min(limit, text.length);
  let at = from;
  while (at < end && set[text.charCodeAt(at)] === 1) at++;
  return at;
}

/** Where the run of the set's bytes that ends just before `from` begins. */
export function skipBack(set: CharSet, text: string, from: number, limit = 0): number {
  const start = Math.max(limit, 0);
  let at = from;
  while (at > start && set[text.charCodeAt(at - 1)] === 1) at--;
  return at;
}

/** Whether a sticky expression matches at a position. */
export function matches(sticky: RegExp, text: string, at: number): boolean {
  sticky.lastIndex = at;
  return sticky.test(text);
}

/** Where a sticky expression's match ends, or `at` if it has none. */
export const matchEnd = (sticky: RegExp, text: string, at: number): number =>
  matches(sticky, text, at) ? sticky.lastIndex : at;

/** The groups of a sticky expression's match at a position, or none. */
export function groupsAt(sticky: RegExp, text: string, at: number): readonly (string | undefined)[] {
  sticky.lastIndex = at;
  return sticky.exec(text) ?? [];
}

/** The source of an expression that matches any of the named forms. */
export const anyOf = (forms: Record<string, RegExp | string>): string =>
  `(?:${Object.values(forms)
    .map((form) => (typeof form === 'string' ? form : form.source))
    .join('|')})`;

/** The source of an expression that matches any of the patterns in a list with spaces between them. */
export const oneOf = (words: string): string => `(?:${words.trim().split(/\s+/).join('|')})`;

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
