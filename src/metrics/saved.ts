// Keeps the actions that wait for a parent over a restart. No scrape has shown them, and no commit may bring them again.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readIfPresent, replaceFile } from '../queue/files.js';
import type { SavedTrace } from './pending.js';

const FILE = 'waiting-metrics.json';

export interface Saved {
  /** Sums mean something only with the same metrics, buckets and labels. */
  readonly layout: string;
  readonly traces: readonly SavedTrace[];
}

export const writeSaved = (directory: string, saved: Saved): Promise<void> =>
  replaceFile(join(directory, FILE), Buffer.from(JSON.stringify(saved)));

/** Deletes the file, so that a start after a crash does not count it again. */
export async function takeSaved(directory: string): Promise<Saved | undefined> {
  const text = await readIfPresent(join(directory, FILE));
  if (text === undefined) return undefined;
  await rm(join(directory, FILE));
  return JSON.parse(text);
}
