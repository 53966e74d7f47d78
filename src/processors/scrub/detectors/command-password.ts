import { byteSet, excerpt, isAt, peek, SPACE, skipBack } from '../ascii.js';
import type { Passage } from './passage.js';

const MAX_COMMAND_BYTES = 256;
const OPTION_LETTERS = byteSet(/[pa]/);
const COMMAND_BYTES = byteSet(/[^\n;|&]/);
const MYSQL = '(?:mysql(?:dump|admin|import|show|check)?|mariadb(?:-[a-z]+)?) ';
const MYSQL_OPTION = /^-p(?!ort\b|ass(?:word)?\b|\d+:\d)/;

/** Short options that take a password, each with all that must stand before it in the command. */
const OPTIONS: readonly (readonly [option: RegExp, ...signs: RegExp[]])[] = [
  // `mysql` names directories, users and containers too, so it counts only at a command's start or with a login.
  [MYSQL_OPTION, new RegExp(`(?:^ {0,16}|[(\`"']|[$>] |sudo )${MYSQL}`)],
  [MYSQL_OPTION, new RegExp(`\\b${MYSQL}`), / (?:-u(?!ser |id )|--user\b|-h|--host\b)/],
  [/^-p ?/, /\bsshpass $/],
  [/^-p /, /\b(?:(?:docker|podman) login|mongo(?:sh|dump|restore|export|import)) /],
  [/^-a /, /\bredis-cli /],
];
/** Neither takes a variable, a placeholder, a marker or the next option for a password. */
const QUOTED = /(?<=^(["']))(?![$<[{*])[^\n\\]+?(?=\1)/;
const BARE = /^(?![$<[{*-])[^\s"'`\\]*[^\s"'`\\;,.)]/;

/** At the hyphen of `mysql -pX` and the like. */
export function findCommandPassword(passage: Passage, at: number): void {
  if (!isAt(OPTION_LETTERS, passage, at + 1) || peek(passage, at - 1) !== SPACE) return;
  const floor = Math.max(passage.start, at - MAX_COMMAND_BYTES);
  const before = excerpt(passage, skipBack(COMMAND_BYTES, passage.bytes, at, floor), at);
  const after = excerpt(passage, at, at + MAX_COMMAND_BYTES);
  const option = OPTIONS.find(([name, ...signs]) => name.test(after) && signs.every((sign) => sign.test(before)));
  const name = option?.[0].exec(after)?.[0];
  if (name === undefined) return;
  const value = after.slice(name.length);
  const password = BARE.exec(value) ?? QUOTED.exec(value);
  if (password === null) return;
  const start = at + name.length + password.index;
  passage.redact('credential', start, start + password[0].length);
}
