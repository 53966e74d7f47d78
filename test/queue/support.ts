// A queue in a temporary directory, and batches for it.
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { onTestFinished } from 'vitest';
import type { SafeBatch } from '../../src/otlp/batch.js';
import { fromJson, toJson } from '../../src/otlp/json.js';
import { PROTOCOL } from '../../src/otlp/schema.js';
import { openQueue } from '../../src/queue/queue.js';

export const HOUR = 3_600_000;
export const traceId = (number: number) => number.toString(16).padStart(32, '0');
export const text = (key: string, stringValue: string) => ({ key, value: { stringValue } });

export function batchOf(signal, records, resource = [text('service.name', 'shop')]): SafeBatch {
  const names = PROTOCOL[signal];
  const scopes = [{ scope: { name: 'test' }, [names.records]: records }];
  const json = JSON.stringify({ [names.groups]: [{ resource: { attributes: resource }, [names.scopes]: scopes }] });
  const hasContent = json.includes('"content"');
  return { signal, bytes: fromJson(signal, json), records: records.length, hasContent };
}

export const span = (name: string, attributes: object[] = [], trace = 1) => ({
  traceId: traceId(trace),
  spanId: '00000000000000a1',
  name,
  attributes,
});

/** A batch of one span, padded to about `bytes`. */
export const named = (name: string, bytes = 0) => batchOf('traces', [span(name, [text('pad', 'x'.repeat(bytes))])]);

export function namesIn(batches): string[] {
  return batches
    .flatMap(({ bytes }) => JSON.parse(toJson('traces', bytes)).resourceSpans ?? [])
    .flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans.map(({ name }) => name)));
}

/** Stands in for the boundary's: content is the attribute named `content`. */
export function narrow(batch: SafeBatch): SafeBatch {
  const request = JSON.parse(toJson(batch.signal, batch.bytes), (key, value) =>
    key === 'attributes' ? value.filter((attribute) => attribute.key !== 'content') : value,
  );
  return { ...batch, bytes: fromJson(batch.signal, JSON.stringify(request)), hasContent: false };
}

export async function temporaryDirectory() {
  const directory = await mkdtemp(join(tmpdir(), 'agentcol-queue-'));
  onTestFinished(() => rm(directory, { recursive: true, force: true }));
  return directory;
}

export async function openTestQueue({ directory = '', consumers = ['reader'] as unknown[], ...settings } = {}) {
  const home = directory || (await temporaryDirectory());
  const clock = { now: Date.now() };
  const lines: string[] = [];
  const observability = { log: pino({}, { write: (line) => lines.push(line) }), registry: new Registry() };
  const queue = await openQueue(
    {
      directory: home,
      maxBytes: 2 ** 30,
      contentRetentionMs: HOUR,
      consumers: consumers.map((each) => (typeof each === 'string' ? { name: each, onFull: 'refuse' } : each)),
      ...settings,
    },
    { narrow, now: () => clock.now, ...observability },
  );
  onTestFinished(() => queue.close());

  async function metric(name: string, labels = {}) {
    const { values } = await observability.registry.getSingleMetric(name).get();
    const matching = values.filter((each) =>
      Object.entries(labels).every(([key, value]) => each.labels[key] === value),
    );
    return matching.reduce((sum, { value }) => sum + value, 0);
  }

  /** All that the consumer has not released. */
  async function readAll(name = 'reader', maxBytes = 100_000) {
    const consumer = queue.consumer(name);
    const batches = [];
    for (let after = consumer.cursor(); after < queue.head(); after = batches.at(-1).position) {
      batches.push(...(await consumer.read(after, { maxBytes })));
    }
    return batches;
  }

  return { queue, directory: home, clock, observability, logged: () => lines.join(''), metric, readAll };
}

export async function segmentPaths(directory: string) {
  const names = (await readdir(join(directory, 'queue'))).filter((name) => name.endsWith('.log'));
  return names.sort().map((name) => join(directory, 'queue', name));
}

export async function storedText(directory: string) {
  const contents = await Promise.all((await segmentPaths(directory)).map((path) => readFile(path, 'latin1')));
  return contents.join('');
}
