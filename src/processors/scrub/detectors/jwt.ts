import { BASE64_URL, DOT, isAt, peek, skip } from '../ascii.js';
import type { Passage } from './passage.js';

const MIN_HEADER_BYTES = 12;
const MAX_HEADER_BYTES = 8192;
const MIN_PAYLOAD_BYTES = 3;
/** An encrypted token has five. */
const MAX_SEGMENTS = 5;
const SIGNED_SEGMENTS = 3;

/** At `eyJ`, which is `{"` in base64. A token that has lost its signature still holds its claims, and goes too. */
export function findJwt(passage: Passage, start: number): number {
  const { bytes } = passage;
  const headerEnd = skip(BASE64_URL, bytes, start, Math.min(passage.end, start + MAX_HEADER_BYTES));
  if (headerEnd - start < MIN_HEADER_BYTES || peek(passage, headerEnd) !== DOT) return 0;
  const isEncrypted = declaresEncryption(bytes, start, headerEnd);
  let end = headerEnd;
  for (let segment = 1; segment < (isEncrypted ? MAX_SEGMENTS : SIGNED_SEGMENTS); segment++) {
    if (peek(passage, end) !== DOT || !(isEncrypted || isAt(BASE64_URL, passage, end + 1))) break;
    end = skip(BASE64_URL, bytes, end + 1, passage.end);
  }
  return end - headerEnd > MIN_PAYLOAD_BYTES ? passage.redact('jwt', start, end) : 0;
}

const declaresEncryption = (bytes: Buffer, start: number, end: number): boolean =>
  Buffer.from(bytes.toString('latin1', start, end), 'base64url').includes('"enc"');
