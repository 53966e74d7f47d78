// Decompresses a request, without ever making much more than its claim allows, and a large one off the main thread.
import { promisify } from 'node:util';
import { constants, unzip, unzipSync } from 'node:zlib';
import { LARGE_REQUEST_BYTES } from '../otlp/batch.js';
import { Refusal } from '../otlp/refusal.js';
import type { Claim } from './in-flight.js';

const SIZE_TRAILER_BYTES = 4;
/** Deflate cannot shrink anything further. */
const MAX_RATIO = 1032;

export interface Codec {
  /** The size to expect, or 0 if the bytes do not tell. Above `maxBytes` only if the request is too large for certain. */
  sizeOf(bytes: Buffer, maxBytes: number): number;
  /** Undefined if there is more than `roomBytes`. The result has an allocation of its own, or lies in Node's pool. */
  decode(bytes: Buffer, roomBytes: number, expectedBytes: number): Promise<Buffer | undefined>;
}

const unzipOffThread = promisify(unzip);

const DEFLATE: Codec = {
  sizeOf: () => 0,
  async decode(bytes, roomBytes, expectedBytes) {
    // One chunk that fits saves a copy, and its pages cost nothing until they are written.
    const options = { chunkSize: Math.max(expectedBytes + 1, constants.Z_DEFAULT_CHUNK), maxOutputLength: roomBytes };
    try {
      return roomBytes > LARGE_REQUEST_BYTES ? await unzipOffThread(bytes, options) : unzipSync(bytes, options);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_BUFFER_TOO_LARGE') throw error;
      return undefined;
    }
  },
};

const GZIP: Codec = {
  ...DEFLATE,
  /** gzip ends with its size, which may be a lie. */
  sizeOf(bytes, maxBytes) {
    const stated = bytes.length > SIZE_TRAILER_BYTES ? bytes.readUInt32LE(bytes.length - SIZE_TRAILER_BYTES) : 0;
    return stated <= Math.min(bytes.length * MAX_RATIO, maxBytes) ? stated : 0;
  },
};

/** Each native library loads only if it is used. */
const CODECS = {
  gzip: () => GZIP,
  deflate: () => DEFLATE,
  zstd: async () => (await import('./zstd.js')).ZSTD,
  snappy: async () => (await import('./snappy.js')).SNAPPY,
};
const ALIASES = new Map([
  ['x-gzip', 'gzip'],
  ['zlib', 'deflate'],
  ['x-snappy-framed', 'snappy'],
]);

export type Compression = keyof typeof CODECS | 'identity';
export const COMPRESSIONS = Object.keys(CODECS);

export function compressionOf(header: string | undefined): Compression {
  const given = header?.toLowerCase() || 'identity';
  const name = ALIASES.get(given) ?? given;
  if (name === 'identity' || COMPRESSIONS.includes(name)) return name as Compression;
  throw new Refusal('unsupported', `this compression is not supported: use ${COMPRESSIONS.join(', ')} or none`);
}

async function decode(bytes: Buffer, codec: Codec, claim: Claim): Promise<Buffer> {
  const { maxRequestBytes } = claim;
  let expected = codec.sizeOf(bytes, maxRequestBytes);
  claim.checkSize(expected);
  // A request that proves larger than it said is decoded again, with room for the largest.
  for (;;) {
    const room = Math.min(Math.max(expected, LARGE_REQUEST_BYTES), maxRequestBytes);
    if (expected > LARGE_REQUEST_BYTES) await claim.enterAsLarge(expected);
    if (expected > 0) claim.settle(expected);
    const decoded = await codec.decode(bytes, room, expected);
    if (decoded !== undefined) return decoded;
    if (room === maxRequestBytes) throw claim.tooLarge();
    expected = maxRequestBytes;
  }
}

/** Also settles the claim. */
export async function inflate(bytes: Buffer, compression: Compression, claim: Claim): Promise<Buffer> {
  let inflated = bytes;
  if (compression !== 'identity' && bytes.length > 0) {
    inflated = await decode(bytes, await CODECS[compression](), claim).catch((error: Error) => {
      if (error instanceof Refusal) throw error;
      throw new Refusal('malformed', `the body is not valid ${compression}: ${error.message}`);
    });
  }
  claim.settle(inflated.length);
  return inflated;
}
