// A block's chunks lie in a file of frames: each holds a few whole traces, and is compressed by itself so that one trace
// can be read quickly. The file starts with the count of its frames, and where each begins and the last one ends. Each
// frame starts with the CRC-32 of its rest.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { free } from '../../otlp/free.js';
import { compress, decompress, mapLimited } from './compression.js';
import { FRAMES_PER_BLOCK } from './trace-index.js';

const WORD_BYTES = 4;
const FRAMES_AT_ONCE = 32;

function word(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(WORD_BYTES);
  bytes.writeUInt32LE(value);
  return bytes;
}

/** Each function gives a frame in memory of its own. */
export async function encodeFrames(frames: readonly (() => Buffer)[]): Promise<Buffer> {
  const compressed = await mapLimited(frames, FRAMES_AT_ONCE, (make) => {
    const frame = make();
    return compress(frame).finally(() => free(frame));
  });
  const offsets = [(frames.length + 2) * WORD_BYTES];
  for (const { length } of compressed) offsets.push((offsets.at(-1) as number) + WORD_BYTES + length);
  return Buffer.concat([
    word(frames.length),
    ...offsets.map(word),
    ...compressed.flatMap((frame) => [word(crc32(frame)), frame]),
  ]);
}

/** Without its checksum, or undefined if that is wrong. */
function checked(frame: Buffer): Buffer | undefined {
  const rest = frame.subarray(WORD_BYTES);
  return rest.length > 0 && frame.readUInt32LE() === crc32(rest) ? rest : undefined;
}

function chunksIn(compressed: Buffer | undefined): Promise<Buffer> {
  return compressed ? decompress(compressed) : Promise.reject(new Error('a frame of a block is damaged'));
}

/** The chunks of one frame. The file is read at once, so it may be deleted or replaced as soon as this returns. */
export function readFrame(path: string, frame: number): Promise<Buffer> {
  const file = openSync(path, 'r');
  try {
    const bounds = Buffer.alloc(2 * WORD_BYTES);
    readSync(file, bounds, 0, bounds.length, (frame + 1) * WORD_BYTES);
    const start = bounds.readUInt32LE();
    const end = Math.min(bounds.readUInt32LE(WORD_BYTES), fstatSync(file).size);
    const bytes = Buffer.allocUnsafe(Math.max(0, end - start));
    return chunksIn(checked(bytes.subarray(0, readSync(file, bytes, 0, bytes.length, start))));
  } finally {
    closeSync(file);
  }
}

/** The frames, still compressed. A damaged one is undefined, and a file without a readable start is one such. */
export function splitFrames(file: Buffer): (Buffer | undefined)[] {
  const count = file.length < WORD_BYTES ? 0 : file.readUInt32LE();
  if (count === 0 || count > FRAMES_PER_BLOCK || file.length < (count + 2) * WORD_BYTES) return [undefined];
  const offsetOf = (frame: number): number => file.readUInt32LE((frame + 1) * WORD_BYTES);
  return Array.from({ length: count }, (_, frame) => checked(file.subarray(offsetOf(frame), offsetOf(frame + 1))));
}

export const decodeFrames = (file: Buffer): Promise<Buffer[]> => Promise.all(splitFrames(file).map(chunksIn));
