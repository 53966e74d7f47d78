// Files that hold credentials without naming them as such.
import { groupsAt } from '../chars.js';
import { markerEnd } from '../markers.js';
import type { Passage } from './passage.js';

export const MIN_NETRC_BYTES = 'default login a password b'.length;
/** A line number may stand before each line, as agents' tools print them. */
const NETRC =
  /(password[ \t]{1,32})(?<=(?:(?:\bmachine\s{1,32}[!-~]{1,256}|(?:^|\n)default)\s[\s\d]{0,32}login|\bmachine(?=\s{1,32}[\w-]{1,64}\.\w))\s{1,32}[!-~]{1,256}\s[\s\d]{0,32}\1)("[^"\n]{1,256}"|[^\0- "'\\]+)/g;
/** From the colon after the host: `host:port:database:user:password`. */
const PGPASS =
  /(:(?:\d{4,5}|\*):(?:[a-z_][\w-]{0,63}|\*):(?:[a-z_][\w.@-]{0,63}|\*):)(?<=(?:^|[\0- "'])[\w./*-]{1,256}\1)((?:\\:|[^\0- :"']){1,256})(?=[\0- "']|$)/iy;

const SECRET_KIND = /(?<=(?:^|\n)([ -]{0,64})kind): ["']?Secret["']?[ \t]*(?:\r?\n|$)/y;
const DATA_KEY = /^(?:data|stringData):\s*$/;
const ENTRY = /^(?:["']?[\w.-]+["']?: +["']?)?/;

function redactUnlessMasked(passage: Passage, start: number, end: number): number {
  return end > start && markerEnd(passage.text, start) === 0 ? passage.redact('credential', start, end) : 0;
}

/** Searches a stretch of plain text, since a .netrc may be all lower case and so have no stop. */
export function findNetrcPasswords(passage: Passage, start: number, end: number): void {
  if (end - start < MIN_NETRC_BYTES) return;
  const text = passage.text.slice(start, end);
  NETRC.lastIndex = 0;
  for (let entry = NETRC.exec(text); entry !== null; entry = NETRC.exec(text)) {
    const [, label = '', password = ''] = entry;
    const quote = Number(password.startsWith('"'));
    redactUnlessMasked(passage, start + entry.index + label.length + quote, start + NETRC.lastIndex - quote);
  }
}

export function findPgpassPassword(passage: Passage, colon: number): number {
  const [whole, fields] = groupsAt(PGPASS, passage.text, colon);
  return whole && fields ? redactUnlessMasked(passage, colon + fields.length, colon + whole.length) : 0;
}

const lineStart = (text: string, at: number): number => (at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1);

function lineAt(text: string, start: number): string {
  const end = text.indexOf('\n', start);
  return text.slice(start, end < 0 ? text.length : end);
}

/** Whether a line of YAML lies within a mapping whose keys have this indent, and is not its first. */
const continuesMapping = (line: string, indent: number): boolean =>
  !line.startsWith('---') && line.slice(0, indent).trim() === '';

/** At the colon of `kind: Secret` in YAML. Masks each value under `data`, which `kubectl` prints before the kind. */
export function findKubernetesSecret(passage: Passage, colon: number): void {
  const { text, done } = passage;
  const indent = colon < done.yaml ? undefined : groupsAt(SECRET_KIND, text, colon)[1]?.length;
  if (indent === undefined) return;
  let first = lineStart(text, colon);
  while (first > done.yaml && continuesMapping(lineAt(text, first), indent)) first = lineStart(text, first - 1);
  let entryIndent: number | 'next' | undefined;
  let at = first;
  for (let line = lineAt(text, at); at < text.length; at += line.length + 1, line = lineAt(text, at)) {
    if (at > first && !continuesMapping(line, indent)) break;
    const depth = line.search(/[^ ]/);
    if (line.trim() === '') continue;
    if (depth <= indent) entryIndent = DATA_KEY.test(line.slice(indent)) ? 'next' : undefined;
    else if (entryIndent !== undefined) {
      if (entryIndent === 'next') entryIndent = depth;
      // Deeper lines are those of a block value, and have no key.
      const start = depth + (depth === entryIndent ? (ENTRY.exec(line.slice(depth))?.[0].length ?? 0) : 0);
      const value = line.slice(start).replace(/["']?\r?$/, '');
      if (!/^(?:[|>][+-]?$|#|\{\{|\$\{)/.test(value))
        redactUnlessMasked(passage, at + start, at + start + value.length);
    }
  }
  done.yaml = at;
}
