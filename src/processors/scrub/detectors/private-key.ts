import { charSet, matchEnd, matches, skipBack } from '../chars.js';
import type { Passage } from './passage.js';

const BEGIN = /-----BEGIN [A-Z\d ]{0,32}PRIVATE KEY(?: BLOCK)?-----/y;
const END = /-----END [A-Z\d ]{0,48}-----/y;
const HEADERS = /(?:(?:\s|\\{1,8}[nr]){0,64}(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\"]{0,256}){0,8}/y;
/** With backslashes, for a key whose line breaks are escaped, as in an environment variable. */
const BODY = /[A-Za-z\d+/=\\ \t\r\n]*/y;
/** Prose that only names the header goes on with words. */
const BODY_START = /[ \t\r\n]*[A-Za-z\d+/=\\\r\n]{8}/y;
const LOOSE_END = charSet(/[\\ \t\r\n]/);

/** `-----BEGIN ` in base64, as kubeconfig files and Kubernetes Secrets hold keys. */
const ENCODED_PEM = /LS0tLS1CRUdJTi[\w+/-]*(?:\r?\n[ \t]{0,64}(?:[\w+/-]{60,}|[\w+/-]+(?==))){0,4096}={0,2}/y;
const ENCODED_HEADER_BYTES = 80;

/** At five hyphens. A key that is cut off goes as far as it runs. */
export function findPrivateKey(passage: Passage, start: number): number {
  const { text } = passage;
  if (!matches(BEGIN, text, start)) return 0;
  const body = matchEnd(HEADERS, text, BEGIN.lastIndex);
  const bodyEnd = matchEnd(BODY, text, body);
  if (matches(END, text, bodyEnd)) return passage.redact('private_key', start, END.lastIndex);
  return matches(BODY_START, text, body)
    ? passage.redact('private_key', start, skipBack(LOOSE_END, text, bodyEnd, body))
    : 0;
}

/** At a word. */
export function findEncodedPrivateKey(passage: Passage, start: number): number {
  const { text } = passage;
  if (!text.startsWith('LS0t', start)) return 0;
  const header = Buffer.from(text.slice(start, start + ENCODED_HEADER_BYTES), 'base64');
  const isKey = header.includes('PRIVATE KEY') && matches(ENCODED_PEM, text, start);
  return isKey ? passage.redact('private_key', start, ENCODED_PEM.lastIndex) : 0;
}
