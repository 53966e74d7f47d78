import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { z } from 'zod';
import { readIfPresent, replaceFile } from './files.js';
import { createInTurn } from './in-turn.js';
import { LEDGER_CONSUMER } from './names.js';
import { FORMAT_VERSION } from './segment.js';
import { refuseOtherFormat } from './segments.js';

const CURSORS_FILE = 'cursors.json';
const savedSchema = z.object({ queueId: z.string(), cursors: z.record(z.string(), z.int().nonnegative()) });

/** Undefined when the file is missing or damaged. */
async function load(path: string, log: Logger): Promise<z.output<typeof savedSchema> | undefined> {
  const text = await readIfPresent(path);
  if (text === undefined) return undefined;
  let saved: { version?: unknown } | null = null;
  try {
    saved = JSON.parse(text);
  } catch {
    // Reported below, like any other content that is no list of cursors.
  }
  if (typeof saved?.version === 'number') refuseOtherFormat(saved.version, path);
  const { data } = savedSchema.safeParse(saved);
  if (data === undefined) log.error({ path }, 'The cursors are damaged, so all that is queued will be sent again');
  return data;
}

/** How far each consumer has released the queue. */
export class Cursors {
  /** False until the file lists the configured consumers. A restart would treat a missing one as new, skipping its backlog. */
  namesSaved = false;
  private savedText = '';
  private readonly inTurn = createInTurn();

  private constructor(
    private readonly path: string,
    readonly queueId: string,
    private readonly positions: Map<string, number>,
    /** The consumers of the last run that are no longer configured. */
    readonly removed: ReadonlyMap<string, number>,
  ) {}

  /** A new consumer starts at `head`. Without the file nobody is known to be new, so all start at the beginning. */
  static async open(directory: string, names: readonly string[], head: number, log: Logger): Promise<Cursors> {
    const path = join(directory, CURSORS_FILE);
    const file = await load(path, log);
    const saved = file && new Map(Object.entries(file.cursors));
    // The ledger's cursor says what it has recorded, so a new one has released nothing.
    const startOf = (name: string): number => (saved && name !== LEDGER_CONSUMER ? head : 0);
    const positions = new Map(names.map((name) => [name, saved?.get(name) ?? startOf(name)]));
    const removed = new Map([...(saved ?? [])].filter(([name]) => !positions.has(name)));
    return new Cursors(path, file?.queueId ?? randomUUID(), positions, removed);
  }

  /** With the consumers of the last run, for a command that works on a stopped collector's queue. */
  static async openAsSaved(directory: string, log: Logger): Promise<Cursors> {
    const file = await load(join(directory, CURSORS_FILE), log);
    return Cursors.open(directory, Object.keys(file?.cursors ?? {}), 0, log);
  }

  /** Has the consumer read again whatever the queue still holds past the position. */
  rewind(name: string, position: number): Promise<void> {
    this.positions.set(name, position);
    return this.save();
  }

  of(name: string): number {
    return this.positions.get(name) ?? 0;
  }

  advance(name: string, position: number): void {
    if (position > this.of(name)) this.positions.set(name, position);
  }

  /** Infinite when there is no consumer. */
  lowest(): number {
    return Math.min(...this.positions.values());
  }

  highest(): number {
    return Math.max(0, ...this.positions.values(), ...this.removed.values());
  }

  save(): Promise<void> {
    return this.inTurn(async () => {
      const cursors = Object.fromEntries(this.positions);
      const text = `${JSON.stringify({ version: FORMAT_VERSION, queueId: this.queueId, cursors })}\n`;
      if (text !== this.savedText) await replaceFile(this.path, Buffer.from(text));
      this.savedText = text;
      this.namesSaved = true;
    });
  }
}
