// A data directory that holds a given number of spans, which is filled once and can be kept.
import { existsSync } from 'node:fs';
import { readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { type Agentcol, startAgentcol } from '../agentcol.js';
import { fill, ledgerCaughtUp } from '../interfaces/feed.js';
import { peakMegabytes } from '../throughput/usage.js';
import { BATCH_RECORDS } from '../traffic/requests.js';
import { createTraffic, type Traffic } from '../traffic.js';

export const DAY_MS = 86_400_000;
/** The stored spans lie evenly in this long a time before the filling. */
export const STORED_MS = 7 * DAY_MS;
/** Durations and token counts then repeat only every 131,072 spans, too seldom for compression to gain much by it. */
const MAX_TEMPLATES = 256;

export interface Store {
  spans: number;
  /** In milliseconds since 1970. */
  filledAt: number;
  /** Of the data directory without `queue/`. */
  bytes: number;
  fillingPeakMegabytes: number;
}

export const startOn = (directory: string): Promise<Agentcol> =>
  startAgentcol({ storage: { directory }, labels: { tenant: 'tenant.id' } });

export const labelledTraffic = (seed: number, templates?: number): Traffic =>
  createTraffic({ workload: 'metadata', labelled: true, seed, templates });

async function bytesWithoutQueue(directory: string): Promise<number> {
  const names = (await readdir(directory, { recursive: true })).filter((name) => name.split(sep)[0] !== 'queue');
  const entries = await Promise.all(names.map((name) => stat(join(directory, name))));
  return entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0);
}

async function fillStore(directory: string, wanted: number): Promise<Store> {
  const traffic = labelledTraffic(1, Math.min(Math.ceil(wanted / BATCH_RECORDS), MAX_TEMPLATES));
  const filledAt = Date.now();
  let spans = 0;
  function next() {
    const request = traffic.next(Math.round(filledAt - STORED_MS * (1 - spans / wanted)));
    spans += request.records;
    return request;
  }
  const collector = await startOn(directory);
  let fillingPeakMegabytes: number;
  try {
    await fill(collector, { ...traffic, next }, wanted);
    await ledgerCaughtUp(collector);
    fillingPeakMegabytes = peakMegabytes(collector.pid);
  } finally {
    await collector.stop();
  }
  return { spans, filledAt, bytes: await bytesWithoutQueue(directory), fillingPeakMegabytes };
}

/** Fills `directory`, unless the file beside it says that an earlier filling was completed. */
export async function filledStore(directory: string, spans: number): Promise<Store> {
  const description = `${directory}.json`;
  if (existsSync(description) && existsSync(directory)) return JSON.parse(await readFile(description, 'utf8'));
  for (const path of [description, directory]) await rm(path, { recursive: true, force: true });
  console.error(`Filling ${directory} with ${spans} spans`);
  const store = await fillStore(directory, spans);
  await writeFile(description, JSON.stringify(store));
  return store;
}
