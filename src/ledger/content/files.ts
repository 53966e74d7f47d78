// Content segments as plain files. Content never passes through SQLite, whose log and free pages would keep copies of it.
import { closeSync, constants, fdatasync, openSync, writeSync } from 'node:fs';
import { mkdir, open, readdir, rm, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { errorCode, PRIVATE_DIRECTORY, PRIVATE_FILE } from '../../queue/files.js';
import type { Sql } from '../sql.js';
import { bySegment, type ContentRef, type ContentStore } from './store.js';

export const SEGMENTS_TABLE =
  'CREATE TABLE IF NOT EXISTS content_segments (segment BIGINT PRIMARY KEY, ends_at BIGINT NOT NULL, size BIGINT NOT NULL)';
const SEGMENT_NAME = /^\d+$/;
const WITH_ROOM = 'SELECT * FROM content_segments WHERE ends_at = ? AND size < ? LIMIT 1';
const GROW = 'ON CONFLICT (segment) DO UPDATE SET size = excluded.size';

export interface Segment {
  readonly segment: number;
  readonly ends_at: number;
  readonly size: number;
}

export interface ContentFiles extends ContentStore {
  /** In the order in which they were begun. */
  segments(sql: Sql): Promise<Segment[]>;
  drop(sql: Sql, segment: number): Promise<void>;
  /** Takes away what was put for a commit that then failed: no chunk leads to it, so erasure would miss it. */
  trim(sql: Sql): Promise<void>;
}

const syncData = promisify(fdatasync);

function unlessGone(error: unknown): undefined {
  if (errorCode(error) !== 'ENOENT') throw error;
}

export async function readBlob(directory: string, { segment, at, size }: ContentRef): Promise<Buffer | undefined> {
  const file = await open(join(directory, String(segment))).catch(unlessGone);
  if (!file) return undefined;
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size), 0, size, at).finally(() => file.close());
  // No blob starts with a zero, but an erased one and a hole in the file do.
  return bytesRead === size && buffer[0] !== 0 ? buffer : undefined;
}

export async function openContentFiles(directory: string, maxSegmentBytes: number): Promise<ContentFiles> {
  await mkdir(directory, { recursive: true, mode: PRIVATE_DIRECTORY });
  const pathOf = (segment: number): string => join(directory, String(segment));
  const segments = (sql: Sql) => sql.all<Segment>('SELECT * FROM content_segments ORDER BY segment');

  /** Only the disk is waited for: under load, each turn of the event loop that a commit takes sets the ledger back. */
  async function write(
    segment: number,
    pieces: readonly (readonly [at: number, bytes: Buffer])[],
    flags: number,
  ): Promise<void> {
    const file = openSync(pathOf(segment), constants.O_WRONLY | flags, PRIVATE_FILE);
    try {
      for (const [at, bytes] of pieces) {
        if (writeSync(file, bytes, 0, bytes.length, at) < bytes.length)
          throw new Error(`no room for content in ${directory}`);
      }
      await syncData(file);
    } finally {
      closeSync(file);
    }
  }

  return {
    async put(sql, { bytes, sizes, endsAt, id }) {
      const [{ segment, size: start } = { segment: id, size: 0 }] = await sql.all<Segment>(WITH_ROOM, [
        endsAt,
        maxSegmentBytes,
      ]);
      await write(segment, [[start, bytes]], constants.O_CREAT);
      await sql.insert(
        'content_segments',
        ['segment', 'ends_at', 'size'],
        [[segment, endsAt, start + bytes.length]],
        GROW,
      );
      let end = start;
      return sizes.map((size) => {
        end += size;
        return { segment, at: end - size, size };
      });
    },
    read: (_sql, ref) => readBlob(directory, ref),
    async erase(_sql, refs) {
      const zeros = Buffer.alloc(refs.reduce((most, { size }) => Math.max(most, size), 0));
      for (const [segment, own] of bySegment(refs)) {
        const pieces = own.map(({ at, size }) => [at, zeros.subarray(0, size)] as const);
        await write(segment, pieces, 0).catch(unlessGone);
      }
    },
    segments,
    async drop(sql, segment) {
      await rm(pathOf(segment), { force: true });
      await sql.run('DELETE FROM content_segments WHERE segment = ?', [segment]);
    },
    async trim(sql) {
      const sizes = new Map((await segments(sql)).map(({ segment, size }) => [String(segment), size]));
      for (const name of (await readdir(directory)).filter((file) => SEGMENT_NAME.test(file))) {
        const size = sizes.get(name);
        await (size === undefined ? rm(join(directory, name)) : truncate(join(directory, name), size));
      }
    },
  };
}
