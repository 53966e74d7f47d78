import { BASE64_URL, charAt, isAt, skip } from '../chars.js';
import type { Passage } from './passage.js';

const MIN_HEADER_BYTES = 12;
const MAX_HEADER_BYTES = 8192;
const MIN_PAYLOAD_BYTES = 3;
/** An encrypted token has five. */
const MAX_SEGMENTS = 5;
const SIGNED_SEGMENTS = 3;

/** At a word. A token begins with `eyJ`, which is `{"` in base64. Without its signature it still holds its claims. */
export function findJwt(passage: Passage, start: number): number {
  const { text } = passage;
  if (text.charAt(start) !== 'e' || !text.startsWith('eyJ', start)) return 0;
  const headerEnd = skip(BASE64_URL, text, start, start + MAX_HEADER_BYTES);
  if (headerEnd - start < MIN_HEADER_BYTES || charAt(text, headerEnd) !== '.') return 0;
  const isEncrypted = Buffer.from(text.slice(start, headerEnd), 'base64url').includes('"enc"');
  let end = headerEnd;
  for (let segment = 1; segment < (isEncrypted ? MAX_SEGMENTS : SIGNED_SEGMENTS); segment++) {
    if (charAt(text, end) !== '.' || !(isEncrypted || isAt(BASE64_URL, text, end + 1))) break;
    end = skip(BASE64_URL, text, end + 1);
  }
  return end - headerEnd > MIN_PAYLOAD_BYTES ? passage.redact('jwt', start, end) : 0;
}
