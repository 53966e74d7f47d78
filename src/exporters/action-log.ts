import { mkdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { ExporterSettings } from '../config/exporters.js';
import type { Ledger } from '../ledger/ledger.js';
import { describeError } from '../observability.js';
import { PRIVATE_DIRECTORY, readIfPresent, replaceFile } from '../queue/files.js';
import { pause } from '../queue/pause.js';
import type { Exporter } from './destination.js';
import { appendLines } from './lines.js';
import type { ExporterTelemetry } from './telemetry.js';

const POLL_MS = 500;
const ACTIONS_PER_WRITE = 1000;

export type ActionSource = Pick<Ledger, 'feed' | 'head'>;

export interface ActionLogParts {
  readonly actions: ActionSource;
  /** Where the action logs' cursors lie. */
  readonly directory: string;
  /** How long an action may wait to learn its agent. */
  readonly settleMs: number;
  readonly telemetry: ExporterTelemetry;
}

export const cursorFileName = (exporter: string): string => `${encodeURIComponent(exporter)}.cursor`;

/** Follows the ledger, not the queue, so that an action that was sent twice is written once. */
export async function startActionLog(
  settings: ExporterSettings<'action_log'>,
  { actions, directory, settleMs, telemetry }: ActionLogParts,
): Promise<Exporter> {
  const path = resolve(settings.path ?? '');
  const cursorPath = join(directory, cursorFileName(settings.name));
  const stop = new AbortController();
  const saveCursor = (): Promise<void> => replaceFile(cursorPath, Buffer.from(`${cursor}\n`));

  // A new log starts with what comes next, and so does one whose ledger was replaced by a shorter one.
  const saved = Number.parseInt((await readIfPresent(cursorPath)) ?? '', 10);
  const head = await actions.head();
  let cursor = Number.isNaN(saved) ? head : Math.min(saved, head);
  await mkdir(dirname(cursorPath), { recursive: true, mode: PRIVATE_DIRECTORY });
  if (cursor !== saved) await saveCursor();

  /** Whether there is more to write at once. */
  async function writeNext(): Promise<boolean> {
    try {
      const { entries, next, more } = await actions.feed({ after: cursor, settleMs, limit: ACTIONS_PER_WRITE });
      if (next === cursor) return false;
      const lines = entries.map(({ action }) => JSON.stringify(action));
      if (lines.length > 0) await appendLines(path, lines);
      cursor = next;
      await saveCursor();
      telemetry.sent('actions', lines.length);
      return more;
    } catch (error) {
      telemetry.failed(`${path} failed with ${describeError(error)}`);
      return false;
    }
  }

  async function follow(): Promise<void> {
    while (!stop.signal.aborted) if (!(await writeNext())) await pause(POLL_MS, stop.signal);
  }
  const following = follow();

  const backlog = { backlogBytes: 0, queueShare: 0, oldestPendingAt: undefined };
  return {
    health: () => ({ name: settings.name, address: path, ...backlog, ...telemetry.state }),
    async close(deadline) {
      stop.abort();
      await following;
      while (!deadline.aborted && (await writeNext()));
    },
  };
}
