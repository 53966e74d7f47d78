// The library has no limit on what it decompresses, so the headers of the blocks are read first (RFC 8878).
import zstd from '@mongodb-js/zstd';
import type { Codec } from './inflate.js';

const FRAME_MAGIC = 0xfd2f_b528;
/** Without its last four bits, which are free. */
const SKIPPABLE_MAGIC = 0x184d_2a5;
const WORD_BYTES = 4;
const BLOCK_HEADER_BYTES = 3;
const BLOCK_TYPE = { repeated: 1, compressed: 2 } as const;
const MAX_BLOCK_BYTES = 128 * 1024;
const DESCRIPTOR = { singleSegment: 0x20, checksum: 0x04 } as const;
const DICTIONARY_ID_BYTES = [0, 1, 2, 4];
const CONTENT_SIZE_BYTES = [0, 2, 4, 8];
/** A compressed block counts as full, but Go's fastest level fills only half of each. */
const MAX_OVERESTIMATE = 2;

function frameHeaderBytes(descriptor: number): number {
  const contentSize = CONTENT_SIZE_BYTES[descriptor >> 6] as number;
  // A single segment has no window's byte, and always a size.
  const sizes = descriptor & DESCRIPTOR.singleSegment ? contentSize || 1 : contentSize + 1;
  return WORD_BYTES + 1 + (DICTIONARY_ID_BYTES[descriptor & 3] as number) + sizes;
}

/** The most that the frames can decompress to. */
function upperBound(bytes: Buffer): number {
  let bound = 0;
  let at = 0;
  function read(offset: number, length: number): number {
    if (at + offset + length > bytes.length) throw new Error('it is cut off');
    return bytes.readUIntLE(at + offset, length);
  }
  while (at < bytes.length) {
    const magic = read(0, WORD_BYTES);
    if (magic >>> 4 === SKIPPABLE_MAGIC) {
      at += 2 * WORD_BYTES + read(WORD_BYTES, WORD_BYTES);
      continue;
    }
    if (magic !== FRAME_MAGIC) throw new Error('a frame has no header');
    const descriptor = read(WORD_BYTES, 1);
    at += frameHeaderBytes(descriptor);
    for (let isLast = false; !isLast; ) {
      const header = read(0, BLOCK_HEADER_BYTES);
      const type = (header >> 1) & 3;
      const size = header >> 3;
      isLast = (header & 1) === 1;
      bound += type === BLOCK_TYPE.compressed ? MAX_BLOCK_BYTES : size;
      at += BLOCK_HEADER_BYTES + (type === BLOCK_TYPE.repeated ? 1 : size);
    }
    if (descriptor & DESCRIPTOR.checksum) at += WORD_BYTES;
  }
  if (at > bytes.length) throw new Error('it is cut off');
  return bound;
}

export const ZSTD: Codec = {
  sizeOf(bytes, maxBytes) {
    const bound = upperBound(bytes);
    return bound > MAX_OVERESTIMATE * (maxBytes + MAX_BLOCK_BYTES) ? bound : Math.min(bound, maxBytes);
  },
  async decode(bytes, roomBytes) {
    const decoded = await zstd.decompress(bytes);
    // The library's own memory can neither be freed early nor move to a worker.
    return decoded.length > roomBytes ? undefined : Buffer.from(decoded);
  },
};
