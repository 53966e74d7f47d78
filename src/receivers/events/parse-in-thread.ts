import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { Refusal } from '../../otlp/refusal.js';
import type { ParsedEvents } from './parse.js';
import type { Answer, Task } from './parse-worker.js';

/** By way of the package's root, so that it is also found when this file runs from source. */
const WORKER_FILE = new URL('../../../dist/receivers/events/parse-worker.js', import.meta.url);

/** `parseEvents` for a large request, which would hold up other senders. Takes over the body's memory. */
export async function parseInThread(body: Buffer, labels: readonly string[]): Promise<ParsedEvents> {
  const workerData: Task = { body, labels };
  const worker = new Worker(WORKER_FILE, { workerData, transferList: [body.buffer as ArrayBuffer] });
  // Its end is waited for too, since only that gives its memory back.
  const [[message]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]).catch((cause) => {
    throw new Refusal('unavailable', 'a worker ended while it parsed the request', { cause });
  });
  const answer: Answer = message;
  if ('refused' in answer) throw new Refusal(answer.refused, answer.message);
  const { events, metadata } = answer;
  return { events, metadata: Buffer.from(metadata.buffer, metadata.byteOffset, metadata.length) };
}
