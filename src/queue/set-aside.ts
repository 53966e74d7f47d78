// The batches that a consumer was spared because they killed the process. Each is a file that can be sent again.
import { mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type QueuedBatch, readBack, type Signal } from '../otlp/batch.js';
import { PRIVATE_DIRECTORY, replaceFile } from './files.js';

/** The position, when it arrived, whether it has content, and the signal. */
const NAME = /^(\d+)-(\d+)(-content)?\.(traces|logs|metrics)\.pb$/;

export function openSetAside(queueDirectory: string) {
  const directory = join(queueDirectory, 'set-aside');

  /** Looks each time, since people take the files away. */
  async function list() {
    return (await readdir(directory).catch(() => [])).flatMap((name) => {
      const [, position, receivedAt, content, signal] = NAME.exec(name) ?? [];
      if (signal === undefined) return [];
      const about = { position: Number(position), receivedAt: Number(receivedAt), hasContent: content !== undefined };
      return [{ ...about, signal: signal as Signal, path: join(directory, name) }];
    });
  }

  return {
    count: async (): Promise<number> => (await list()).length,

    /** Resolves with the file's path. */
    async add({ position, receivedAt, hasContent, signal, bytes }: QueuedBatch): Promise<string> {
      const path = join(directory, `${position}-${Math.floor(receivedAt)}${hasContent ? '-content' : ''}.${signal}.pb`);
      await mkdir(directory, { recursive: true, mode: PRIVATE_DIRECTORY });
      await replaceFile(path, bytes);
      return path;
    },

    /** Deletes those whose content arrived before this time. Taking only the content out could kill the process again. */
    async expire(before: number): Promise<void> {
      for (const { hasContent, receivedAt, path } of await list())
        if (hasContent && receivedAt <= before) await rm(path);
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

export type SetAside = ReturnType<typeof openSetAside>;
