// What keeps the embedded ledger small: writing the head block out, rewriting blocks, retention and the disk cap.
import { statSync } from 'node:fs';
import type { StorageSettings } from '../../config/storage.js';
import { free } from '../../otlp/free.js';
import type { InTurn } from '../../queue/in-turn.js';
import type { ContentFiles } from '../content/files.js';
import { IDLE_MS } from '../head/open-traces.js';
import { agesFrom } from '../retention.js';
import type { Database } from '../sql.js';
import type { Expiry } from '../store.js';
import type { Block, Blocks, NewBlock } from './blocks.js';
import type { BlockFiles } from './files.js';
import type { HeadBlock } from './head-block.js';
import type { HeadFiles } from './head-files.js';
import { restartLog } from './head-log.js';
import type { RecentCalls } from './recent-calls.js';

const BLOCK_ROWS = 65_536;
const BLOCK_TRACES = 16_384;
const BLOCK_BYTES = 16 << 20;
const DAY_MS = 86_400_000;
/** The retention and the disk cap each hold at least so many blocks, since they drop whole ones. */
export const PARTS_OF_LIMIT = 16;
/** The head's rows are written out for the user's tools and again for queries, in about its size and the files' footers. */
const [HEAD_COPIES, FOOTER_BYTES] = [2, 16 << 10];
const CALLS_IN_CHECKPOINT = 2048;
/** What waits for a quiet moment is done after this long at the latest, or when a block has so many revisions to skip. */
const MAX_WAIT_MS = 60_000;
const MAX_SUPERSEDED = 4000;

export interface Parts {
  readonly storage: StorageSettings;
  readonly labels: readonly string[];
  readonly now: () => number;
  readonly database: Database;
  readonly content: ContentFiles;
  readonly files: BlockFiles;
  readonly head: HeadBlock;
  readonly headFiles: HeadFiles;
  readonly blocks: Blocks;
  readonly calls: RecentCalls;
  /** Whatever changes the head block or the list of blocks takes its turn here. */
  readonly inTurn: InTurn;
  readonly lastSeq: () => number;
}

export function createUpkeep(parts: Parts) {
  const { storage, labels, now, database, content, files, head, headFiles, blocks, calls, inTurn, lastSeq } = parts;
  const blockSpanMs = Math.min(DAY_MS, storage.retention.actions / PARTS_OF_LIMIT);
  const blockBytes = Math.min(BLOCK_BYTES, storage.max_size / PARTS_OF_LIMIT);
  /** How the head block stood when it was begun. */
  let begun = {
    at: [...head.traces.values()].reduce((first, { receivedAt }) => Math.min(first, receivedAt), now()),
    rows: 0,
    traces: 0,
    bytes: 0,
  };
  let seenChanges = head.changes;
  let tidiedAt = now();

  /** Keeps only these traces in the head block and its log, and lists the block that has the others. */
  async function restartHead(staying: ReadonlySet<string>, block?: NewBlock) {
    const chunks = head.chunksOf(staying);
    const open = [...head.openRuns.keys(), ...head.withoutRows].filter((key) => !staying.has(key));
    const checkpoint = { open, calls: calls.latest(Math.min(CALLS_IN_CHECKPOINT, blockBytes >> 8)) };
    await database.transaction(async (sql) => {
      if (block) await blocks.insert(sql, block);
      await restartLog(sql, lastSeq(), chunks, checkpoint);
    });
    if (block) blocks.add(block);
    head.retain(staying, chunks);
    free(chunks);
    return headFiles.clear();
  }

  /** Call it in turn. */
  async function flushIfDue(): Promise<void> {
    if (head.traces.size === 0) begun = { ...begun, at: now() };
    const isFull =
      head.traces.size - begun.traces >= BLOCK_TRACES ||
      head.actions.length - begun.rows >= BLOCK_ROWS ||
      head.bytes - begun.bytes >= blockBytes;
    // After a start the rows are made first. A block without them would leave that work to every later start too.
    const isOld = Math.abs(now() - begun.at) >= blockSpanMs && head.withoutRows.size === 0;
    if (!isFull && !isOld) return;
    const cut = head.cut(now() - Math.min(IDLE_MS, blockSpanMs / 2), blockBytes / 2);
    try {
      await restartHead(cut.staying, cut.frames.length > 0 ? await blocks.write(cut, labels, lastSeq()) : undefined);
    } catch (error) {
      await blocks.discardNext();
      throw error;
    }
    begun = { at: now(), rows: head.actions.length, traces: head.traces.size, bytes: head.bytes };
  }

  /** A file goes only once a loss of power could not bring back the list that names it. */
  async function deleteFiles(paths: readonly string[]): Promise<void> {
    await database.sync();
    await files.delete(paths);
  }

  async function rewrite(block: Block): Promise<void> {
    try {
      const rewritten = await blocks.rewriteTables(block);
      await inTurn(async () => {
        await database.transaction((sql) => blocks.update(sql, rewritten));
        blocks.replace(rewritten);
      });
    } catch (error) {
      await blocks.discardRewrite(block);
      throw error;
    }
    await deleteFiles(blocks.rowPathsOf(block));
  }

  async function rewriteAll(isDue: (block: Block) => boolean): Promise<void> {
    for (const { number } of blocks.all) {
      const block = blocks.get(number);
      if (block && block.superseded.length > 0 && isDue(block)) await rewrite(block);
    }
  }

  async function drop(block: Block): Promise<void> {
    await inTurn(async () => {
      await database.transaction((sql) => blocks.delete(sql, block));
      blocks.remove(block);
    });
    await deleteFiles(blocks.pathsOf(block));
  }

  async function databaseBytes(): Promise<number> {
    const [size] = await database.all<{ bytes: number }>(
      'SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size',
    );
    return size?.bytes ?? 0;
  }

  async function logBytes(): Promise<number> {
    const [main] = await database.all<{ file: string }>("SELECT file FROM pragma_database_list WHERE name = 'main'");
    return main?.file ? (statSync(`${main.file}-wal`, { throwIfNoEntry: false })?.size ?? 0) : 0;
  }

  /** Drops what has expired, and then, while the store is over its cap, the oldest content and the oldest actions. */
  async function dropOldest(time: number): Promise<Expiry> {
    const { retention } = storage;
    const room = storage.max_size - HEAD_COPIES * (head.bytes + FOOTER_BYTES);
    const [segments, stored] = [await content.segments(database), blocks.all];
    const used = async (): Promise<number> =>
      [...segments.map(({ size }) => size), ...stored.map(({ bytes }) => bytes)].reduce(
        (sum, size) => sum + size,
        await databaseBytes(),
      );
    if ((await used()) + (await logBytes()) > room) await database.shrink();
    const expiry = { before: 0, bytes: await used(), segmentsOverCap: 0, blocksOverCap: 0 };
    const segmentTimes = agesFrom(
      segments.map(({ ends_at }) => ends_at),
      now(),
    );
    for (const [index, { segment, size }] of segments.entries()) {
      const hasExpired = (segmentTimes[index] as number) + Math.min(retention.content, retention.actions) <= now();
      if (!hasExpired && expiry.bytes <= room) continue;
      await database.transaction((sql) => content.drop(sql, segment));
      expiry.bytes -= size;
      if (!hasExpired) expiry.segmentsOverCap++;
    }
    const blockTimes = agesFrom(
      stored.map(({ receivedAt }) => receivedAt),
      now(),
    );
    for (const [index, block] of stored.entries()) {
      const receivedAt = blockTimes[index] as number;
      const hasExpired = receivedAt + retention.actions <= time;
      if (!hasExpired && expiry.bytes <= room) break;
      await drop(block);
      expiry.bytes -= block.bytes;
      expiry.before = Math.max(expiry.before, Math.floor(receivedAt) + 1);
      if (!hasExpired) expiry.blocksOverCap++;
    }
    if (expiry.before > 0) await database.shrink();
    return expiry;
  }

  return {
    flushIfDue,

    async expire(time: number): Promise<Expiry> {
      // On a full disk the flush fails, and dropping the oldest is what helps.
      const [flush] = await Promise.allSettled([inTurn(flushIfDue)]);
      const expiry = await dropOldest(time);
      if (flush.status === 'rejected') throw flush.reason;
      const isTime = head.changes === seenChanges || now() - tidiedAt >= MAX_WAIT_MS;
      seenChanges = head.changes;
      await rewriteAll((block) => isTime || block.superseded.length > MAX_SUPERSEDED);
      if (isTime) await inTurn(() => headFiles.publish());
      if (isTime) tidiedAt = now();
      return expiry;
    },

    /** Leaves no copy of the chunks of these traces, or of any superseded row. */
    async wipe(keys: ReadonlySet<string>): Promise<void> {
      await rewriteAll(() => true);
      await blocks.eraseChunks(keys);
      const { deleted } = await inTurn(() => restartHead(new Set(head.traces.keys())));
      await deleted;
      await database.wipe();
    },
  };
}
