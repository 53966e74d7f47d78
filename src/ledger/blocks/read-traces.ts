// Gathers the chunks of whole traces from the frames of the blocks and from the head block.
import { append } from '../../actions/multimap.js';
import { forEachChunk } from '../head/chunk.js';
import type { Blocks } from './blocks.js';
import type { HeadBlock } from './head-block.js';

/** How many frames are decompressed side by side. */
const FRAMES_AT_ONCE = 32;

interface Stored {
  readonly head: HeadBlock;
  readonly blocks: Blocks;
  /** The erased traces whose chunks are still in the blocks. */
  readonly erasedKeys: ReadonlySet<string>;
}

/** The chunks of these traces, from the blocks and the head block as they are when it is called. */
async function readTogether(
  head: HeadBlock,
  blocks: Blocks,
  frames: ReadonlyMap<string, readonly number[]>,
): Promise<Map<string, Buffer>> {
  const inHead = [...frames.keys()].map((key) => [key, head.chunksOf([key])] as const);
  const numbers = [...new Set([...frames.values()].flat())].sort((left, right) => left - right);
  if (numbers.length === 0) return new Map(inHead);
  const found = new Map<string, Buffer[]>();
  for (const frame of await Promise.all(numbers.map((number) => blocks.readFrame(number)))) {
    forEachChunk(frame, (key, start, end) => frames.has(key) && append(found, key, frame.subarray(start, end)));
  }
  return new Map(inHead.map(([key, newest]) => [key, Buffer.concat([...(found.get(key) ?? []), newest])]));
}

/** It leaves out the further traces once it has read `maxBytes`. */
export async function readTraces(
  { head, blocks, erasedKeys }: Stored,
  keys: readonly string[],
  maxBytes: number,
): Promise<Map<string, Buffer>> {
  const traces = new Map<string, Buffer>();
  for (let next = 0, bytes = 0; next < keys.length && bytes < maxBytes; ) {
    const frames = new Map<string, readonly number[]>();
    for (let count = 0, inHead = bytes; next < keys.length && count < FRAMES_AT_ONCE && inHead < maxBytes; next++) {
      const key = keys[next] as string;
      frames.set(key, erasedKeys.has(key) ? [] : blocks.framesOf(key));
      count += frames.get(key)?.length ?? 0;
      inHead += head.traces.get(key)?.size ?? 0;
    }
    for (const [key, chunks] of await readTogether(head, blocks, frames)) {
      if (bytes >= maxBytes) break;
      traces.set(key, chunks);
      bytes += chunks.length;
    }
  }
  return traces;
}
