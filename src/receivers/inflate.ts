import { constants, unzipSync } from 'node:zlib';
import { Refusal } from '../otlp/refusal.js';
import type { Claim } from './in-flight.js';

const SIZE_TRAILER_BYTES = 4;
/** Deflate cannot shrink anything further. */
const MAX_RATIO = 1032;

export type Compression = 'gzip' | 'deflate' | 'identity';

export function compressionOf(header: string | undefined): Compression {
  const name = header?.toLowerCase() || 'identity';
  if (name === 'gzip' || name === 'deflate' || name === 'identity') return name;
  if (name === 'x-gzip') return 'gzip';
  throw new Refusal('unsupported', 'this compression is not supported: use gzip, deflate or none');
}

/** Also settles the claim. Synchronous, which costs least and lets only one request at a time outgrow its claim. */
export function inflate(bytes: Buffer, compression: Compression, claim: Claim): Buffer {
  if (compression === 'identity' || bytes.length === 0) {
    claim.settle(bytes.length);
    return bytes;
  }
  // gzip ends with its size. That may be a lie, but when true it gives one buffer that fits, and no copy.
  const stated =
    compression === 'gzip' && bytes.length > SIZE_TRAILER_BYTES
      ? bytes.readUInt32LE(bytes.length - SIZE_TRAILER_BYTES)
      : 0;
  const expected = stated <= Math.min(bytes.length * MAX_RATIO, claim.maxRequestBytes) ? stated : 0;
  claim.expect(expected);
  let inflated: Buffer;
  try {
    const chunkSize = Math.max(expected + 1, constants.Z_DEFAULT_CHUNK);
    inflated = unzipSync(bytes, { chunkSize, maxOutputLength: claim.maxRequestBytes });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw claim.tooLarge();
    throw new Refusal('malformed', `the body is not valid ${compression}: ${(error as Error).message}`);
  }
  claim.settle(Math.max(inflated.length, expected));
  return inflated;
}
