// A block's chunks lie in a file of frames: each holds a few whole traces, and is compressed by itself so that one trace
// can be read quickly. The file starts with the count of its frames, and where each begins and the last one ends.
import { closeSync, openSync, readSync } from 'node:fs';
import { compress, decompress } from './compression.js';

const OFFSET_BYTES = 4;

export async function encodeFrames(frames: readonly Buffer[]): Promise<Buffer> {
  const compressed = await Promise.all(frames.map(compress));
  const offsets = Buffer.alloc((frames.length + 2) * OFFSET_BYTES);
  let at = offsets.writeUInt32LE(frames.length);
  let end = offsets.length;
  for (const frame of compressed) {
    at = offsets.writeUInt32LE(end, at);
    end += frame.length;
  }
  offsets.writeUInt32LE(end, at);
  return Buffer.concat([offsets, ...compressed]);
}

/** The chunks of one frame. The file is read at once, so it may be deleted or replaced as soon as this returns. */
export function readFrame(path: string, frame: number): Promise<Buffer> {
  const file = openSync(path, 'r');
  try {
    const bounds = Buffer.alloc(2 * OFFSET_BYTES);
    readSync(file, bounds, 0, bounds.length, (frame + 1) * OFFSET_BYTES);
    const start = bounds.readUInt32LE();
    const bytes = Buffer.allocUnsafe(bounds.readUInt32LE(OFFSET_BYTES) - start);
    return decompress(bytes.subarray(0, readSync(file, bytes, 0, bytes.length, start)));
  } finally {
    closeSync(file);
  }
}

export function decodeFrames(file: Buffer): Promise<Buffer[]> {
  const offsetOf = (frame: number): number => file.readUInt32LE((frame + 1) * OFFSET_BYTES);
  return Promise.all(
    Array.from({ length: file.readUInt32LE() }, (_, frame) =>
      decompress(file.subarray(offsetOf(frame), offsetOf(frame + 1))),
    ),
  );
}
