import { charSet, groupsAt, matches, skipBack } from '../chars.js';
import type { Passage } from './passage.js';

const MAX_COMMAND_BYTES = 256;
const SHORT_OPTION = /(?<= )-[pa]/y;
const COMMAND_BYTES = charSet(/[^\n;|&]/);
const MYSQL = '(?:mysql(?:dump|admin|import|show|check)?|mariadb(?:-[a-z]+)?) ';
const MYSQL_OPTION = /^-p(?!ort\b|ass(?:word)?\b|\d+:\d)/;

/** Short options that take a password, each with all that must stand before it in the command. */
const OPTIONS: readonly (readonly [option: RegExp, ...signs: RegExp[]])[] = [
  // `mysql` names directories, users and containers too, so it counts only at a command's start or with a login.
  [MYSQL_OPTION, new RegExp(`(?:^ {0,16}|[(\`"']|[$>] |sudo )${MYSQL}`)],
  [MYSQL_OPTION, new RegExp(`\\b${MYSQL}`), / (?:-u(?!ser |id )|--user\b|-h|--host\b)/],
  [/^-p ?/, /\bsshpass $/],
  [/^-p /, /\b(?:(?:docker|podman|helm registry|az|oc|cf) login|mongo(?:sh|dump|restore|export|import)) /],
  [/^-a /, /\b(?:redis|valkey)-cli /],
];
/** Neither takes a variable, a placeholder, a marker or the next option for a password. */
const QUOTED = /(?<=^(["']))(?![$<[{*])[^\n\\]+?(?=\1)/;
const BARE = /^(?![$<[{*-])[^\0- "'`\\]*[^\0- "'`\\;,.)]/;

/** The password may not be the user's name again, as in `docker run -u node:node`. */
const CURL_USER =
  /(?<= )(-(?:u|-user) ["']?((?=[\d_.@-]{0,64}[a-z])[\w.@-]{1,128}):)(?!\/\/|\$|\[|\2(?![^\0- "']))([^\0- "'\\]+)/iy;

/** At the hyphen of `mysql -pX`, `curl -u name:X` and the like. */
export function findCommandPassword(passage: Passage, at: number): void {
  const { text } = passage;
  const [whole, user] = groupsAt(CURL_USER, text, at);
  if (whole && user) passage.redact('url_password', at + user.length, at + whole.length);
  if (!matches(SHORT_OPTION, text, at)) return;
  const before = text.slice(skipBack(COMMAND_BYTES, text, at, at - MAX_COMMAND_BYTES), at);
  const after = text.slice(at, at + MAX_COMMAND_BYTES);
  const option = OPTIONS.find(([name, ...signs]) => name.test(after) && signs.every((sign) => sign.test(before)));
  const name = option?.[0].exec(after)?.[0];
  if (name === undefined) return;
  const value = after.slice(name.length);
  const password = BARE.exec(value) ?? QUOTED.exec(value);
  if (password === null) return;
  const start = at + name.length + password.index;
  passage.redact('credential', start, start + password[0].length);
}
