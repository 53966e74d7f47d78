// Snappy is one block or a stream of frames, and the OpenTelemetry Collector has sent both under the one name.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Decompressor, uncompress } from 'snappy';
import type { Codec } from './inflate.js';

const STREAM_HEADER = Buffer.from('\xff\x06\x00\x00sNaPpY', 'latin1');
/** Snappy shrinks nothing by more than 22 times, so a step yields little. */
const STEP_BYTES = 64 * 1024;
const MAX_SIZE_BYTES = 5;
const MORE_BYTES = 0x80;

const isFramed = (bytes: Buffer): boolean => bytes.subarray(0, STREAM_HEADER.length).equals(STREAM_HEADER);

/** A block begins with its size as a varint, and the library writes no more than that. */
function blockSize(bytes: Buffer): number {
  let size = 0;
  for (const [at, byte] of bytes.subarray(0, MAX_SIZE_BYTES).entries()) {
    size += (byte % MORE_BYTES) * MORE_BYTES ** at;
    if (byte < MORE_BYTES) return size;
  }
  throw new Error('it does not begin with its size');
}

async function decodeFrames(bytes: Buffer, roomBytes: number): Promise<Buffer | undefined> {
  const decompressor = new Decompressor();
  const pieces: Buffer[] = [];
  let size = 0;
  const keep = (piece: Buffer): void => {
    pieces.push(piece);
    size += piece.length;
  };
  for (let at = 0; at < bytes.length && size <= roomBytes; at += STEP_BYTES) {
    if (at > 0) await nextTurn();
    keep(decompressor.update(bytes.subarray(at, at + STEP_BYTES)));
  }
  // This also ends the library's thread. It fails if the stream was left in the middle of a frame.
  await decompressor.finish().then(keep, (error) => size > roomBytes || Promise.reject(error));
  return size > roomBytes ? undefined : Buffer.concat(pieces, size);
}

export const SNAPPY: Codec = {
  sizeOf: (bytes) => (isFramed(bytes) ? 0 : blockSize(bytes)),
  decode: (bytes, roomBytes) =>
    isFramed(bytes) ? decodeFrames(bytes, roomBytes) : (uncompress(bytes, { copyOutputData: true }) as Promise<Buffer>),
};
