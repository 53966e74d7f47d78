// A whole collector in this process, on free ports and a temporary directory. bench/agentcol.ts starts the built one.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { startCollector } from '../../src/collector.js';
import { configSchema } from '../../src/config/schema.js';

const ANY_PORT = { endpoint: '127.0.0.1:0' };

function merge(base, more) {
  const isBlock = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
  if (!isBlock(base) || !isBlock(more)) return more;
  return { ...base, ...Object.fromEntries(Object.entries(more).map(([key, value]) => [key, merge(base[key], value)])) };
}

/** A directory that goes when the test ends. */
export function temporaryDirectory(atEnd = onTestFinished) {
  const directory = mkdtempSync(join(tmpdir(), 'agentcol-test-'));
  atEnd(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** The texts that some file under the directory holds. */
export function foundOnDisk(directory, texts) {
  const files = readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const contents = files.map((file) => readFileSync(join(file.parentPath, file.name)));
  return texts.filter((text) => contents.some((content) => content.includes(text)));
}

/**
 * `settings` is the configuration as a user would write it. The collector stops when the test ends; to restart one,
 * close it and pass its `directory` as `storage.directory`.
 */
export async function startTestCollector(settings = {}, { now, atEnd = onTestFinished } = {}) {
  const directory = settings.storage?.directory ?? temporaryDirectory(atEnd);
  const base = {
    receivers: { otlp: { protocols: { http: ANY_PORT, grpc: ANY_PORT } } },
    exporters: { prometheus: ANY_PORT },
    storage: { directory },
    ui: ANY_PORT,
  };
  const parse = (given) => configSchema.parse(merge(base, given));
  const logged = [];
  const log = pino({}, { write: (line) => logged.push(JSON.parse(line)) });
  const collector = await startCollector(parse(settings), { log, now });
  atEnd(collector.close);
  const { http, prometheus, ui } = collector.addresses;

  return {
    ...collector.addresses,
    directory,
    logged,
    close: collector.close,
    reload: (given) => collector.reload(parse(given)),
    /** Takes a request of `loadCapture`, or `{ signal, body }` with protobuf. */
    async send({ signal = 'traces', body, contentType = 'application/x-protobuf' }) {
      const response = await fetch(`${http}/v1/${signal}`, {
        method: 'POST',
        headers: { 'content-type': contentType },
        body,
      });
      const answer = Buffer.from(await response.arrayBuffer());
      if (!response.ok) throw new Error(`the collector answered ${response.status}: ${answer}`);
    },
    api: async (path) => (await fetch(`${ui}/api/${path}`)).json(),
    scrape: async () => (await fetch(`${prometheus}/metrics`)).text(),
  };
}
