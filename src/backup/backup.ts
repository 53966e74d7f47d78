// The command's side of a backup: it copies the data directory, or the snapshot that a running collector makes of it.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, copyFile, mkdir, open, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PRIVATE_DIRECTORY, PRIVATE_FILE, readIfPresent, syncDirectory, UNFINISHED_SUFFIX } from '../queue/files.js';
import { DirectoryInUse, lockDirectory } from '../queue/lock.js';
import { queueDirectory } from '../queue/names.js';
import { belongsInBackup, FAILURE_FILE, HEARTBEAT_MS, requestPath, snapshotPath } from './layout.js';

const POLL_MS = 100;
const MAX_WAIT_MS = 120_000;

/** Gives the bytes copied. */
async function copyTree(from: string, to: string): Promise<number> {
  await mkdir(to, { recursive: true, mode: PRIVATE_DIRECTORY });
  let bytes = 0;
  for (const entry of await readdir(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (!belongsInBackup(entry.name)) continue;
    if (entry.isDirectory()) bytes += await copyTree(source, target);
    else {
      await copyFile(source, target);
      await chmod(target, PRIVATE_FILE);
      const file = await open(target, 'r+');
      bytes += (await file.stat()).size;
      await file.sync().finally(() => file.close());
    }
  }
  await syncDirectory(to);
  return bytes;
}

async function copySnapshot(directory: string, target: string): Promise<number> {
  const id = randomUUID();
  const [request, snapshot] = [requestPath(directory, id), snapshotPath(directory, id)];
  await writeFile(request, id);
  let touched = Promise.resolve();
  const heartbeat = setInterval(() => {
    touched = writeFile(request, id).catch(() => {});
  }, HEARTBEAT_MS);
  try {
    for (let waited = 0; !existsSync(snapshot); waited += POLL_MS) {
      if (waited >= MAX_WAIT_MS) throw new Error('the collector made no snapshot in two minutes; see its log');
      await sleep(POLL_MS);
    }
    const failure = await readIfPresent(join(snapshot, FAILURE_FILE));
    if (failure !== undefined) throw new Error(`the collector could not make a snapshot: ${failure}`);
    return await copyTree(snapshot, target);
  } finally {
    clearInterval(heartbeat);
    await touched;
    await rm(request, { force: true });
    await rm(snapshot, { recursive: true, force: true });
  }
}

async function copyData(directory: string, target: string): Promise<number> {
  let unlock: () => void;
  try {
    unlock = lockDirectory(queueDirectory(directory));
  } catch (error) {
    if (error instanceof DirectoryInUse) return copySnapshot(directory, target);
    throw error;
  }
  return copyTree(directory, target).finally(unlock);
}

async function checkPlaces(directory: string, target: string): Promise<void> {
  if (!existsSync(queueDirectory(directory)))
    throw new Error(`no collector has used ${directory}; check storage.directory`);
  const way = relative(directory, target);
  if (!way.startsWith('..') && !isAbsolute(way))
    throw new Error(`${target} lies in the data directory; choose a place outside it`);
  if (existsSync(target) && (await readdir(target)).length > 0)
    throw new Error(`${target} is not empty; choose a new directory`);
}

/** Gives the backup's size in bytes. What a failure leaves of it has another name, so that nobody restores it. */
export async function backUp(directory: string, given: string): Promise<number> {
  const target = resolve(given);
  await checkPlaces(directory, target);
  // Inside the target, which may be a mounted volume.
  const draft = join(target, `backup${UNFINISHED_SUFFIX}`);
  try {
    const bytes = await copyData(directory, draft);
    for (const name of await readdir(draft)) await rename(join(draft, name), join(target, name));
    await Promise.all([target, dirname(target)].map(syncDirectory));
    return bytes;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}
