// The collector's side of a backup: it lays out the data directory as it stands at one moment, as hard links.
import { mkdir, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { LEDGER_FILES } from '../ledger/blocks/embedded.js';
import { auditLog } from '../observability.js';
import { linkFiles, PRIVATE_DIRECTORY, UNFINISHED_SUFFIX } from '../queue/files.js';
import { QUEUE_FOLDER } from '../queue/names.js';
import {
  belongsInBackup,
  FAILURE_FILE,
  HEARTBEAT_MS,
  REQUEST,
  requestPath,
  SNAPSHOTS,
  snapshotPath,
} from './layout.js';

const MAX_MISSED_HEARTBEATS = 60;
const OTHER_DATABASE = /\.sqlite(?:-wal|-shm)?$/;

/** A SQLite file that is in use can be copied only by its owner. */
interface DatabaseOwner {
  snapshot(directory: string): Promise<void>;
}

const isLinked = (name: string): boolean =>
  belongsInBackup(name) && !LEDGER_FILES.includes(name) && !OTHER_DATABASE.test(name);

async function linkTree(from: string, to: string): Promise<void> {
  await linkFiles(from, to, isLinked);
  for (const entry of await readdir(from, { withFileTypes: true }))
    if (entry.isDirectory() && isLinked(entry.name)) await linkTree(join(from, entry.name), join(to, entry.name));
}

export function serveSnapshots(directory: string, owners: readonly DatabaseOwner[], log: Logger) {
  /** By id: when the request was last touched, and how many looks ago that changed. */
  const served = new Map<string, { touchedAt: number; missed: number }>();

  async function make(id: string): Promise<void> {
    const draft = snapshotPath(directory, id) + UNFINISHED_SUFFIX;
    try {
      // The cursors come first, so that none is ahead of the ledger. The queue's new files come last, to be not behind it.
      await linkTree(directory, draft);
      for (const owner of owners) await owner.snapshot(draft);
      await linkTree(join(directory, QUEUE_FOLDER), join(draft, QUEUE_FOLDER));
      auditLog(log).info({ caller: 'agentcol backup' }, 'the data was backed up');
    } catch (error) {
      await mkdir(draft, { recursive: true, mode: PRIVATE_DIRECTORY });
      await writeFile(join(draft, FAILURE_FILE), (error as Error).message);
    }
    await rename(draft, snapshotPath(directory, id));
  }

  async function isAlive(id: string): Promise<boolean> {
    const { mtimeMs: touchedAt } = await stat(requestPath(directory, id));
    const last = served.get(id);
    const missed = last?.touchedAt === touchedAt ? last.missed + 1 : 0;
    served.set(id, { touchedAt, missed });
    return missed < MAX_MISSED_HEARTBEATS;
  }

  async function look(): Promise<void> {
    const names = await readdir(directory);
    const wanted: string[] = [];
    for (const id of names.flatMap((name) => REQUEST.exec(name)?.[1] ?? [])) {
      if (await isAlive(id).catch(() => false)) wanted.push(id);
      else await rm(requestPath(directory, id), { force: true });
    }
    for (const id of served.keys()) if (!wanted.includes(id)) served.delete(id);
    const made = names.includes(SNAPSHOTS) ? await readdir(join(directory, SNAPSHOTS)) : [];
    // A snapshot keeps what retention and erasure have since deleted.
    for (const id of made)
      if (!wanted.includes(id)) await rm(snapshotPath(directory, id), { recursive: true, force: true });
    for (const id of wanted) if (!made.includes(id)) await make(id);
  }

  let looking: Promise<void> | undefined;
  const timer = setInterval(() => {
    looking ??= look()
      .catch((error: Error) => log.error(`cannot serve a backup: ${error.message}`))
      .finally(() => (looking = undefined));
  }, HEARTBEAT_MS).unref();

  return {
    async close() {
      clearInterval(timer);
      await looking;
    },
  };
}
