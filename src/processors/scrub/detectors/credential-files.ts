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

const SECRET_KIND =
  /(?<=(?:^|\n)(?: {0,8}\d{1,6}(?:\t|\xe2\x86\x92))?([ -]{0,64})kind): ["']?Secret["']?[ \t]*(?:\r?\n|$)/y;
const LINE_NUMBER = /^ {0,8}\d{1,6}(?:\t|\xe2\x86\x92)/;
const DATA_KEY = /^(?:data|stringData):\s*$/;
const ENTRY_KEY = /^["']?[\w.-]{1,253}["']?:(?: +["']?|\r?$)/;
/** The start of a block, a comment, or a template's variable. */
const NO_VALUE = /^(?:[|>][+-]?\r?$|#|\{\{|\$\{)/;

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
  !line.replace(LINE_NUMBER, '').startsWith('---') && line.replace(LINE_NUMBER, '').slice(0, indent).trim() === '';

/** Masks the values in the lines of a Secret's mapping that begin at `first`. Returns where the mapping ends. */
function redactData(passage: Passage, first: number, indent: number): number {
  const { text } = passage;
  let isData = false;
  let entryIndent: number | undefined;
  let at = first;
  while (at < text.length) {
    const numbered = lineAt(text, at);
    if (at > first && !continuesMapping(numbered, indent)) break;
    const line = numbered.replace(LINE_NUMBER, '');
    const depth = line.search(/\S/);
    at += numbered.length + 1;
    if (depth < 0) continue;
    if (depth <= indent) {
      isData = DATA_KEY.test(line.slice(indent));
      entryIndent = undefined;
    } else if (isData) {
      entryIndent ??= depth;
      // Deeper lines are those of a block value, and have no key.
      const rest = depth === entryIndent ? line.slice(depth).replace(ENTRY_KEY, '') : line.slice(depth);
      const start = at - 1 - rest.length;
      if (!NO_VALUE.test(rest)) redactUnlessMasked(passage, start, start + rest.replace(/["']?\r?$/, '').length);
    }
  }
  return at;
}

/** At the colon of `kind: Secret` in YAML. `kubectl` prints the data before the kind. */
export function findKubernetesSecret(passage: Passage, colon: number): void {
  const { text, done } = passage;
  const indent = colon < done.yaml ? undefined : groupsAt(SECRET_KIND, text, colon)[1]?.length;
  if (indent === undefined) return;
  let first = lineStart(text, colon);
  while (first > done.yaml && continuesMapping(lineAt(text, first), indent)) first = lineStart(text, first - 1);
  done.yaml = redactData(passage, first, indent);
}
