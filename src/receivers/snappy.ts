// Snappy is one block or a stream of frames, and the OpenTelemetry Collector has sent both under the one name.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Decompressor, uncompress } from 'snappy';
import type { Codec } from './inflate.js';

const STREAM_HEADER = Buffer.from('\xff\x06\x00\x00sNaPpY', 'latin1');
/** Snappy shrinks nothing by more than 22 times, so a step yields little. */
const STEP_BYTES = 64 * 1024;
const FRAME_TYPE = { compressed: 0, uncompressed: 1 } as const;
const [FRAME_HEADER_BYTES, CHECKSUM_BYTES] = [4, 4];
const MAX_SIZE_BYTES = 5;
const MORE_BYTES = 0x80;

const isFramed = (bytes: Buffer): boolean => bytes.subarray(0, STREAM_HEADER.length).equals(STREAM_HEADER);

/** A block begins with its size as a varint, and the library writes no more than that. */
function blockSize(bytes: Buffer, start: number): number {
  let size = 0;
  for (let index = 0; index < MAX_SIZE_BYTES && start + index < bytes.length; index++) {
    const byte = bytes[start + index] as number;
    size += (byte % MORE_BYTES) * MORE_BYTES ** index;
    if (byte < MORE_BYTES) return size;
  }
  throw new Error('it does not begin with its size');
}

/** The library decodes a stream on a thread that nothing holds back, so its size must be known before. */
function streamSize(bytes: Buffer): number {
  let size = 0;
  for (let at = 0; at + FRAME_HEADER_BYTES <= bytes.length; ) {
    const [type, length] = [bytes[at], bytes.readUIntLE(at + 1, FRAME_HEADER_BYTES - 1)];
    at += FRAME_HEADER_BYTES;
    if (type === FRAME_TYPE.compressed) size += blockSize(bytes, at + CHECKSUM_BYTES);
    else if (type === FRAME_TYPE.uncompressed) size += Math.max(0, length - CHECKSUM_BYTES);
    at += length;
  }
  return size;
}

async function decodeStream(bytes: Buffer): Promise<Buffer> {
  const decompressor = new Decompressor();
  const pieces: Buffer[] = [];
  for (let at = 0; at < bytes.length; at += STEP_BYTES) {
    if (at > 0) await nextTurn();
    pieces.push(decompressor.update(bytes.subarray(at, at + STEP_BYTES)));
  }
  return Buffer.concat([...pieces, await decompressor.finish()]);
}

export const SNAPPY: Codec = {
  sizeOf: (bytes) => (isFramed(bytes) ? streamSize(bytes) : blockSize(bytes, 0)),
  decode: (bytes) =>
    isFramed(bytes) ? decodeStream(bytes) : (uncompress(bytes, { copyOutputData: true }) as Promise<Buffer>),
};
