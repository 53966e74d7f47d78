import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readBatches } from '../../src/otlp/files.js';
import { toJson } from '../../src/otlp/json.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { temporaryDirectory } from '../support/collector.js';
import { logs, recordsOf, traces } from '../support/otlp.js';

async function readAll(path: string) {
  const batches = [];
  for await (const batch of readBatches(path)) batches.push(batch);
  return batches;
}

async function namesIn(content: string | Buffer) {
  const path = join(temporaryDirectory(), 'saved');
  writeFileSync(path, content);
  return (await readAll(path)).flatMap(({ signal, bytes }) =>
    recordsOf(signal, bytes).map((record) => record.name ?? record.body),
  );
}

const spans = traces([{ name: 'café' }]);
const spanLine = toJson('traces', spans);
const logLine = toJson('logs', logs([{ body: 'naïve' }]));
const pretty = JSON.stringify(JSON.parse(spanLine), null, 2);
const framed = Buffer.concat([Buffer.from(spans.length.toString(16).padStart(8, '0'), 'hex'), spans]);

test('tells the signal of every recording from its bytes', async () => {
  for (const { path, signal, bytes } of captureNames.flatMap((name) => loadCapture(name).requests)) {
    const [batch] = await readAll(path);
    expect([batch.signal, batch.bytes.equals(bytes)]).toEqual([signal, true]);
  }
});

test.each([
  ['gzipped protobuf', gzipSync(spans), ['café']],
  ['protobuf with lengths', Buffer.concat([framed, framed]), ['café', 'café']],
  ['JSON from Windows', `\ufeff\r\n${pretty.replaceAll('\n', '\r\n')}\r\n\r\n`, ['café']],
  ['JSON lines of two signals', `\ufeff${spanLine}\r\n\r\n${logLine}`, ['café', 'naïve']],
  ['many gzipped lines', gzipSync(`${logLine}\n`.repeat(2000)), Array(2000).fill('naïve')],
])('reads %s', async (_, content, names) => {
  expect(await namesIn(content)).toEqual(names);
});

test('reads protobuf that begins like JSON', async () => {
  const name = Array.from({ length: 99 }, (_, length) => 'x'.repeat(length + 1)).find((each) =>
    traces([{ name: each }])
      .toString()
      .startsWith('\n{\n'),
  );
  expect(await namesIn(traces([{ name }]))).toEqual([name]);
});

test.each([
  [`${spanLine}\n\n${logLine.slice(0, 40)}`, 'saved: line 3: the JSON is cut off'],
  ['{"agent_id":"a"}', 'not OTLP'],
  ['', 'the file is empty'],
  ['time,name\n1,a\n', 'not OTLP'],
  [Buffer.from(`\ufeff${spanLine}`, 'utf16le'), 'JSON in UTF-8'],
  [spans.subarray(0, -3), 'invalid protobuf'],
  [gzipSync(spanLine).subarray(0, -12), 'unexpected end of file'],
])('names the cause (%#)', async (content, cause) => {
  await expect(namesIn(content)).rejects.toThrow(cause);
});
