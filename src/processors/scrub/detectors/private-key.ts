import { byteSet, excerpt, skip, skipBack, WHITESPACE } from '../ascii.js';
import type { Passage } from './passage.js';

const MAX_ARMOUR_BYTES = 64;
const MAX_HEADERS_BYTES = 512;
const MIN_BODY_BYTES = 8;
const BEGIN = /^-----BEGIN [A-Z\d ]*PRIVATE KEY(?: BLOCK)?-----/;
const END = /^-----END [A-Z\d ]*-----/;
const HEADERS = /^(?:(?:\s|\\+[nr])*(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\"]*)*/;
/** With backslashes, for a key whose line breaks are escaped, as in an environment variable. */
const BODY_BYTES = byteSet(/[A-Za-z\d+/=\\ \t\r\n]/);
const LOOSE_END = byteSet(/[\\ \t\r\n]/);

/** At five hyphens. A key that is cut off goes as far as it runs. */
export function findPrivateKey(passage: Passage, start: number): number {
  const begin = BEGIN.exec(excerpt(passage, start, start + MAX_ARMOUR_BYTES))?.[0];
  if (begin === undefined) return 0;
  let body = start + begin.length;
  body += HEADERS.exec(excerpt(passage, body, body + MAX_HEADERS_BYTES))?.[0].length ?? 0;
  const bodyEnd = skip(BODY_BYTES, passage.bytes, body, passage.end);
  const footer = END.exec(excerpt(passage, bodyEnd, bodyEnd + MAX_ARMOUR_BYTES))?.[0];
  if (footer !== undefined) return passage.redact('private_key', start, bodyEnd + footer.length);
  const first = skip(WHITESPACE, passage.bytes, body, bodyEnd);
  // Prose that only names the header goes on with words.
  if (!/^[^ ]{8}/.test(excerpt(passage, first, Math.min(bodyEnd, first + MIN_BODY_BYTES)))) return 0;
  return passage.redact('private_key', start, skipBack(LOOSE_END, passage.bytes, bodyEnd, body));
}
