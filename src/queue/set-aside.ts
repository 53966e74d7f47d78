// The batches that a consumer was spared because they killed the process. Each is a file that can be sent again.
import { mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type QueuedBatch, readBack, type Signal } from '../otlp/batch.js';
import { PRIVATE_DIRECTORY, replaceFile, UNFINISHED_SUFFIX } from './files.js';

/** The position, when it arrived, whether it has content, and the signal. */
const NAME = /^(\d+)-(\d+)(-content)?\.(traces|logs|metrics)\.pb$/;

export async function openSetAside(queueDirectory: string) {
  const directory = join(queueDirectory, 'set-aside');
  const names = (): Promise<string[]> => readdir(directory).catch(() => []);
  // Neither erasure nor expiry would find a file that a kill left half written.
  for (const name of await names()) if (name.endsWith(UNFINISHED_SUFFIX)) await rm(join(directory, name));

  /** Looks each time, since people take the files away. */
  async function list() {
    return (await names()).flatMap((name) => {
      const [, position, receivedAt, content, signal] = NAME.exec(name) ?? [];
      if (signal === undefined) return [];
      const about = { position: Number(position), receivedAt: Number(receivedAt), hasContent: content !== undefined };
      return [{ ...about, signal: signal as Signal, path: join(directory, name) }];
    });
  }

  /** Resolves with the file's path. */
  async function add({ position, receivedAt, hasContent, signal, bytes }: QueuedBatch): Promise<string> {
    const path = join(directory, `${position}-${Math.floor(receivedAt)}${hasContent ? '-content' : ''}.${signal}.pb`);
    await mkdir(directory, { recursive: true, mode: PRIVATE_DIRECTORY });
    await replaceFile(path, bytes);
    return path;
  }

  return {
    count: async (): Promise<number> => (await list()).length,
    add,

    /** Takes out the content that arrived before this time. */
    async expire(before: number, withoutContent: (batch: QueuedBatch) => QueuedBatch): Promise<void> {
      for (const { path, ...about } of await list()) {
        if (!about.hasContent || about.receivedAt > before) continue;
        const batch = readBack({ ...about, bytes: await readFile(path), records: 1 });
        // The file goes first, so that a batch which kills the process here does so only once.
        await rm(path);
        const rest = withoutContent(batch);
        if (rest.bytes.length > 0) await add(rest);
      }
    },

    async rewrite(revise: (batch: QueuedBatch) => QueuedBatch): Promise<void> {
      for (const { path, ...about } of await list()) {
        const batch = readBack({ ...about, bytes: await readFile(path), records: 1 });
        const { bytes } = revise(batch);
        if (bytes !== batch.bytes) await (bytes.length > 0 ? replaceFile(path, bytes) : rm(path));
      }
    },
  };
}

export type SetAside = Awaited<ReturnType<typeof openSetAside>>;
