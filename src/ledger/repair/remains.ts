// What can still be read of an embedded ledger: the frames and log entries whose checksums hold, and the content.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { append } from '../../actions/multimap.js';
import { errorCode } from '../../queue/files.js';
import { decompress } from '../blocks/compression.js';
import { BLOCKS_DIRECTORY, CONTENT_DIRECTORY } from '../blocks/embedded.js';
import { BlockFiles } from '../blocks/files.js';
import { readFrame, splitFrames } from '../blocks/frames.js';
import { isWhole, type LogRow } from '../blocks/head-log.js';
import { FRAMES_PER_BLOCK, indexEntry, TraceIndex } from '../blocks/trace-index.js';
import { readBlob } from '../content/files.js';
import type { TraceSource } from '../copy.js';
import { forEachChunk, readChunks } from '../head/chunk.js';
import { traceOf } from '../head/stored-trace.js';
import { decodeObservations } from '../observations/decode.js';
import type { Sql } from '../sql.js';
import { readableRows } from './rows.js';

const MAX_OPEN_FRAMES = 256;

export interface Remains extends TraceSource {
  /** Stretches of chunks, oldest first. */
  pieces(): AsyncIterable<Buffer>;
  readonly lastSeq: number;
  /** How many blocks, frames and log entries are lost. */
  readonly damaged: number;
}

/** No observation or revision of these chunks has a higher number. */
function lastSeqIn(chunks: Buffer): number {
  let last = 0;
  for (const chunk of readChunks(chunks))
    last = Math.max(last, chunk.seq + decodeObservations(chunk, traceOf(chunk.key)).length);
  return last;
}

export async function findRemains(directory: string, database: Sql | undefined): Promise<Remains> {
  const files = new BlockFiles(join(directory, BLOCKS_DIRECTORY));
  const index = new TraceIndex();
  const frames = new Set<number>();
  const logged = new Map<string, Buffer[]>();
  const log: Buffer[] = [];
  const erased = new Set<string>();
  let [lastSeq, damaged] = [0, 0];

  const numbers = await files.numbersOnDisk();
  for await (const row of readableRows<{ number: number }>(database, 'blocks'))
    if (row && !numbers.includes(row.number)) damaged++;
  for (const number of numbers) {
    const file = await readFile(files.framesPath(number)).catch((error) => {
      if (errorCode(error) !== 'EIO') throw error;
      return Buffer.alloc(0);
    });
    const entries: number[] = [];
    for (const [frame, compressed] of splitFrames(file).entries()) {
      if (!compressed) {
        damaged++;
        continue;
      }
      const chunks = await decompress(compressed);
      const keys = new Set<string>();
      forEachChunk(chunks, (key) => keys.add(key));
      for (const key of keys) entries.push(indexEntry(key, frame));
      frames.add(number * FRAMES_PER_BLOCK + frame);
      lastSeq = Math.max(lastSeq, lastSeqIn(chunks));
    }
    index.add(number, Float64Array.from(entries));
  }
  for await (const row of readableRows<LogRow>(database, 'head_log')) {
    if (!row || !isWhole(row)) {
      damaged++;
      continue;
    }
    log.push(row.chunks);
    forEachChunk(row.chunks, (key, start, end) => append(logged, key, row.chunks.subarray(start, end)));
    lastSeq = Math.max(lastSeq, row.last_seq);
  }
  for await (const row of readableRows<{ key: string }>(database, 'erasing')) if (row) erased.add(row.key);

  /** The frames that were read last, by trace. Neighbours are asked for together. */
  const opened = new Map<number, Map<string, Buffer[]>>();
  const frameAt = (frame: number): Promise<Buffer> =>
    readFrame(files.framesPath(Math.floor(frame / FRAMES_PER_BLOCK)), frame % FRAMES_PER_BLOCK);

  async function chunksIn(frame: number, key: string): Promise<Buffer[]> {
    if (!opened.has(frame)) {
      const [bytes, byKey] = [await frameAt(frame), new Map<string, Buffer[]>()];
      forEachChunk(bytes, (own, start, end) => append(byKey, own, bytes.subarray(start, end)));
      if (opened.size >= MAX_OPEN_FRAMES) opened.clear();
      opened.set(frame, byKey);
    }
    return opened.get(frame)?.get(key) ?? [];
  }

  async function readTrace(key: string): Promise<Buffer> {
    if (erased.has(key)) return Buffer.alloc(0);
    const lists: Buffer[][] = [];
    for (const frame of index.find(key)) lists.push(await chunksIn(frame, key));
    // An older database still has in its log what has since gone into a block.
    const chunks = [...lists.flat(), ...(logged.get(key) ?? [])];
    return Buffer.concat([...new Map(chunks.map((chunk) => [chunk.toString('latin1'), chunk])).values()]);
  }

  return {
    lastSeq,
    damaged,
    async *pieces() {
      for (const frame of frames) yield await frameAt(frame);
      yield* log;
    },
    async read(keys, maxBytes) {
      const traces = new Map<string, Buffer>();
      let bytes = 0;
      for (const key of keys) {
        if (bytes >= maxBytes) break;
        traces.set(key, await readTrace(key));
        bytes += traces.get(key)?.length ?? 0;
      }
      return traces;
    },
    readContent: (ref) => readBlob(join(directory, CONTENT_DIRECTORY), ref),
  };
}
