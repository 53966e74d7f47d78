import { once } from 'node:events';
import { appendFile, readFile, stat } from 'node:fs/promises';
import { createServer } from 'node:http';
import { constants, createServer as createHttp2Server } from 'node:http2';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { exportersSchema } from '../../src/config/exporters.js';
import { exporterConsumers, startExporters } from '../../src/exporters/exporters.js';
import {
  batchOf,
  HOUR,
  named,
  narrow,
  openTestQueue,
  span,
  temporaryDirectory,
  text,
  traceId,
} from '../queue/support.js';
import { startBackend } from '../support/backend.js';
import { makeCertificate } from '../support/certificate.js';

const QUICK = { retry_on_failure: { initial_interval: '10ms', max_interval: '50ms' } };
const NOT_FOUND = { status: 404, code: status.UNIMPLEMENTED };
const never = () => new Promise<undefined>(() => {});
const names = (backend) => backend.spans().map(({ name }) => name);

async function backendFor(options = {}) {
  const backend = await startBackend(options);
  onTestFinished(() => backend.close());
  return backend;
}

async function start(block, { actions = undefined, ...queueSettings } = {}) {
  const settings = exportersSchema.parse(block);
  const context = await openTestQueue({ consumers: exporterConsumers(settings), ...queueSettings });
  const { queue, directory, observability } = context;
  const output = new PassThrough({ encoding: 'utf8' });
  const now = () => context.clock.now;
  const parts = { queue, narrow, directory, output, actions, now, ...observability };
  const exporters = await startExporters(settings, parts);
  onTestFinished(() => exporters.close(0));
  return {
    ...context,
    exporters,
    output,
    health: () => exporters.health()[0],
    append: (...batches) => Promise.all(batches.map((batch) => queue.append(batch))),
    delivered: () => expect.poll(() => queue.released()).toBe(queue.head()),
    stop: () => exporters.close().then(queue.close),
  };
}

describe.each([
  ['otlp_http', 'httpUrl'],
  ['otlp_grpc', 'grpcUrl'],
])('%s', (type, urlKey) => {
  async function exportTo(backendOptions = {}, settings = {}, queueSettings = {}) {
    const backend = await backendFor(backendOptions);
    const block = { [type]: { endpoint: backend[urlKey], ...QUICK, ...settings } };
    return { backend, block, ...(await start(block, queueSettings)) };
  }

  test('joins batches, and sends the chosen signals with its headers', async () => {
    const settings = { signals: ['traces', 'logs'], headers: { 'X-Tenant': 7 } };
    const { backend, append, delivered, health } = await exportTo({}, settings);
    const metrics = batchOf('metrics', [{ name: 'm', gauge: { dataPoints: [{ asInt: 1 }] } }]);
    await append(named('a'), batchOf('logs', [{ eventName: 'l' }]), metrics, named('b'));
    await delivered();
    expect([names(backend), backend.logs().length, backend.accepted.length]).toEqual([['a', 'b'], 1, 2]);
    expect(backend.accepted[0].headers['x-tenant']).toBe('7');
    expect(health()).toMatchObject({ problem: undefined, sentRecords: 3, backlogBytes: 0, oldestPendingAt: undefined });
  });

  test.each([1, 3, 100])('joins %i batches without compression', async (count) => {
    const { backend, append, delivered } = await exportTo({}, { compression: 'none' });
    const batches = Array.from({ length: count }, (_, index) => named(`s${index}`, 600_000 / count));
    await append(...batches);
    await delivered();
    const sent = Buffer.concat(batches.map(({ bytes }) => bytes));
    expect(backend.accepted.map(({ bytes }) => bytes.equals(sent))).toEqual([true]);
  });

  test.each([
    ['is overloaded', { status: 503, code: status.UNAVAILABLE }],
    ['refuses the credentials', { status: 401, code: status.UNAUTHENTICATED }],
    ['forbids the request', { status: 403, code: status.PERMISSION_DENIED }],
    ['has no such path', NOT_FOUND],
    ['does not allow the method', { status: 405, code: status.UNIMPLEMENTED }],
    ['does not take the encoding', { status: 415, code: status.UNIMPLEMENTED }],
    ['fails', { status: 500, code: status.INTERNAL }],
    ['is full', { status: 507, code: status.RESOURCE_EXHAUSTED }],
    ['calls everything invalid', { status: 400, code: status.INVALID_ARGUMENT }],
    ['resets', { reset: true, code: status.CANCELLED }],
  ])('loses nothing while the backend %s', async (_, reply) => {
    const { backend, append, delivered, health, clock } = await exportTo({ reply: () => reply });
    await append(named('a'));
    await expect.poll(() => backend.attempts).toBeGreaterThan(2);
    await expect
      .poll(health)
      .toMatchObject({ problem: expect.any(String), oldestPendingAt: clock.now, droppedRecords: 0 });
    expect(health().backlogBytes).toBeGreaterThan(0);
    backend.reply = undefined;
    await delivered();
    expect([names(backend), health().problem]).toEqual([['a'], undefined]);
  });

  test('keeps a backlog across a restart while the backend is down', async () => {
    const { backend, block, append, health, stop, directory } = await exportTo();
    await backend.close();
    await append(named('a'));
    await expect.poll(() => health().problem).toContain('ECONNREFUSED');
    await stop();
    const again = await start(block, { directory });
    await backend.start();
    await again.delivered();
    expect(names(backend)).toEqual(['a']);
  });

  test('tries again when the backend does not answer, and stops in time', async () => {
    const { backend, append, exporters, queue } = await exportTo({ reply: never }, { timeout: '200ms' });
    await append(named('a'));
    await expect.poll(() => backend.attempts).toBeGreaterThan(1);
    await exporters.close(10);
    expect(queue.released()).toBe(0);
  });

  test('pauses all requests for as long as the backend asks', async () => {
    let throttledAt;
    const reply = ({ at }) => {
      if (throttledAt) return undefined;
      throttledAt = at;
      return { status: 429, code: status.RESOURCE_EXHAUSTED, retryAfterSeconds: 1 };
    };
    const { backend, append, delivered, metric } = await exportTo({ reply });
    await append(named('a'));
    await expect.poll(() => metric('agentcol_exporter_failed_requests_total')).toBe(1);
    await append(named('b'));
    await delivered();
    expect(backend.accepted.map(({ at }) => at - throttledAt >= 1000)).toEqual([true, true]);
  });

  test('drops a batch that is refused for good, and none of its neighbours', async () => {
    const reply = ({ bytes }) => (bytes.includes('bad') ? { status: 400, code: status.INVALID_ARGUMENT } : undefined);
    const { backend, append, delivered, metric } = await exportTo({ reply });
    await append(...['a', 'b', 'bad', 'c', 'd'].map((name) => named(name)));
    await delivered();
    expect(names(backend)).toEqual(['a', 'b', 'c', 'd']);
    expect(await metric('agentcol_exporter_dropped_records_total', { reason: 'refused' })).toBe(1);
  });

  test('drops a batch that the backend fails on only once it has taken others meanwhile', async () => {
    const reply = ({ bytes }) => (bytes.includes('bad') ? { status: 500, code: status.INTERNAL } : undefined);
    const { backend, append, delivered, health } = await exportTo({ reply });
    await append(named('a'), named('bad'), named('b'));
    await expect.poll(() => backend.attempts).toBeGreaterThan(20);
    expect([names(backend).sort(), health().droppedRecords]).toEqual([['a', 'b'], 0]);
    await expect.poll(() => append(named('more')).then(() => health().droppedRecords)).toBe(1);
    await delivered();
    expect(health().lastDrop.problem).toContain('while it took others');
  });

  test.each([
    ['traces', (name) => named(name)],
    ['metrics', (name) => batchOf('metrics', [{ name, gauge: { dataPoints: [{ asInt: 1 }] } }])],
  ])('more bad batches of %s than it has requests do not block a good one', async (_, make) => {
    const refused = [];
    const reply = ({ bytes }) => {
      if (!bytes.includes('bad')) return undefined;
      refused.push(bytes);
      return { status: 400, code: status.INVALID_ARGUMENT };
    };
    const { backend, append, delivered, health } = await exportTo({ reply });
    for (let count = 0; count < 8; count++) {
      await append(make(`bad${count}`));
      // Once it comes again, the exporter has heard the refusal.
      await expect.poll(() => refused.filter((bytes) => bytes.includes(`bad${count}`)).length).toBeGreaterThan(1);
    }
    await append(make('good'));
    await delivered();
    expect([backend.text().includes('good'), health().droppedRecords]).toEqual([true, 8]);
  });

  test('gives a batch up also when the other was taken while it was being sent again', async () => {
    const { backend, append, health } = await exportTo();
    let refusals = 0;
    backend.reply = async ({ bytes }) => {
      if (!bytes.includes('bad')) return undefined;
      if (++refusals === 2) {
        await append(named('good'));
        while (health().sentRecords === 0) await sleep(5);
      }
      return { status: 400, code: status.INVALID_ARGUMENT };
    };
    await append(named('bad'));
    await expect.poll(() => [names(backend), health().droppedRecords]).toEqual([['good'], 1]);
  });

  test.each([
    [500, status.INTERNAL],
    [503, status.UNAVAILABLE],
    [403, status.PERMISSION_DENIED],
  ])('a batch that always gets %i does not keep a full queue shut', async (http, code) => {
    const reply = ({ bytes }) => (bytes.includes('bad') ? { status: http, code } : undefined);
    const settings = { retry_on_failure: { initial_interval: '5ms', max_interval: '5ms' } };
    const { backend, append, queue, health } = await exportTo({ reply }, settings, { maxBytes: 100_000 });
    await append(named('bad'));
    await expect.poll(() => backend.attempts).toBeGreaterThan(1);
    await append(named('good', 60_000));
    await expect.poll(() => names(backend)).toEqual(['good']);
    expect(health().droppedRecords).toBe(0);
    await expect(append(named('next', 60_000))).rejects.toThrow();
    await expect.poll(() => health().droppedRecords, { timeout: 20_000 }).toBe(1);
    await expect.poll(() => queue.sweep().then(() => queue.health().problem)).toBeUndefined();
  });

  test('a full queue gives nothing up to a backend that refuses everything', async () => {
    const { backend, append, delivered, health } = await exportTo({}, {}, { maxBytes: 100_000 });
    await append(named('first'));
    await delivered();
    backend.reply = () => ({ status: 400, code: status.INVALID_ARGUMENT });
    await append(named('kept', 60_000));
    await expect(append(named('next', 60_000))).rejects.toThrow();
    await expect.poll(() => backend.attempts).toBeGreaterThan(12);
    expect(health().droppedRecords).toBe(0);
  });

  test('loses nothing to a backend that fails at random', async () => {
    const failing = fc.sample(fc.boolean(), { seed: 1, numRuns: 1000 });
    const { backend, append, delivered } = await exportTo();
    backend.reply = () => (failing[backend.attempts] ? { status: 500, code: status.INTERNAL } : undefined);
    for (let count = 0; count < 60; count++) await append(named(`s${count}`)).then(() => sleep(10));
    await delivered();
    expect(new Set(names(backend)).size).toBe(60);
  });

  test('loses nothing to a backend that fills up, or whose store for one signal is unwell', async () => {
    const { backend, append, delivered, health } = await exportTo();
    const isFull = ({ signal, bytes }) => signal === 'traces' && backend.text().length + bytes.length > 10_000;
    backend.reply = (request) => (isFull(request) ? { status: 507, code: status.RESOURCE_EXHAUSTED } : undefined);
    await append(...Array.from({ length: 40 }, (_, index) => named(`s${index}`, 1000)));
    await expect.poll(() => append(batchOf('logs', [{}])).then(() => backend.logs().length)).toBeGreaterThan(20);
    expect(health().droppedRecords).toBe(0);
    backend.reply = undefined;
    await delivered();
    expect(names(backend)).toHaveLength(40);
  });

  test('gets around a batch that always fails as retryable, and keeps it', async () => {
    const reply = ({ bytes }) => (bytes.includes('bad') ? { status: 503, code: status.UNAVAILABLE } : undefined);
    const { backend, append, delivered } = await exportTo({ reply });
    await append(named('a'), named('bad'), named('b'));
    await expect
      .poll(() => append(named('more')).then(() => names(backend)))
      .toEqual(expect.arrayContaining(['a', 'b']));
    backend.reply = undefined;
    await delivered();
    expect(names(backend).filter((name) => name !== 'more')).toHaveLength(3);
  });

  test('does not resend after a partial success, or to a backend without the signal', async () => {
    let filled = 0;
    const reply = ({ signal, bytes }) => {
      if (bytes.length > 0) filled++;
      return signal === 'logs' ? NOT_FOUND : { rejected: 1 };
    };
    const { append, delivered, metric, logged } = await exportTo({ reply });
    await append(named('a'), named('b'), batchOf('logs', [{}]), batchOf('logs', [{}]));
    await delivered();
    expect(filled).toBe(2);
    expect(await metric('agentcol_exporter_dropped_records_total', { reason: 'rejected' })).toBe(1);
    expect(await metric('agentcol_exporter_dropped_records_total', { reason: 'unsupported' })).toBe(2);
    expect(logged()).toContain('`signals`');
  });

  test('keeps a signal that the backend once took while only that is not found, also after a restart', async () => {
    const { backend, block, append, delivered, health, stop, directory } = await exportTo();
    await append(named('a'));
    await delivered();
    backend.reply = ({ signal }) => (signal === 'traces' ? NOT_FOUND : undefined);
    await append(named('b'));
    await expect.poll(() => health().problem).toContain("for traces; check this exporter's endpoint");
    await stop();
    const again = await start(block, { directory });
    await expect.poll(again.logged).toContain('The data stays on disk');
    backend.reply = undefined;
    await again.delivered();
    expect(names(backend)).toEqual(['a', 'b']);
  });

  test.each([404, 405, 415, 501])('lets other signals go on once a backend has given one up (%i)', async (http) => {
    const { backend, block, append, delivered, health, stop, directory, clock } = await exportTo();
    const record = () => batchOf('logs', [{}]);
    await append(record());
    await delivered();
    backend.reply = ({ signal }) => (signal === 'logs' ? { ...NOT_FOUND, status: http } : undefined);
    await append(record());
    await expect.poll(() => health().problem).toContain('for logs; check');
    clock.now += 5 * 60_000;
    await append(named('a'));
    await delivered();
    expect([names(backend), health().droppedRecords]).toEqual([['a'], 1]);
    await stop();
    const again = await start(block, { directory });
    await again.append(record());
    await again.delivered();
    expect(again.health().droppedRecords).toBe(1);
  });

  test('keeps every signal for as long as the backend finds none', async () => {
    const { backend, append, delivered, health, clock } = await exportTo({ reply: () => NOT_FOUND });
    await append(named('a'));
    await expect.poll(() => health().problem).toBeDefined();
    clock.now += HOUR;
    const { attempts } = backend;
    await expect.poll(() => backend.attempts).toBeGreaterThan(attempts + 6);
    backend.reply = undefined;
    await delivered();
    expect(names(backend)).toEqual(['a']);
  });

  test.each([
    ['ends at once', (attempt) => attempt === 1],
    ['has broken every other server', (attempt) => attempt % 2 === 1 && attempt < 40],
  ])('loses nothing to a deploy that %s', async (_, isBroken) => {
    const { backend, append, delivered } = await exportTo();
    backend.reply = () => (isBroken(backend.attempts) ? NOT_FOUND : undefined);
    await append(named('a'));
    await delivered();
    expect(names(backend)).toEqual(['a']);
  });

  test.each([4 * 2 ** 20, 2 ** 20])('gets every span into a backend that takes %i bytes', async (maxBytes) => {
    const { backend, append, delivered } = await exportTo({ maxBytes });
    const large = Array.from({ length: 50 }, (_, index) => span(`s${index}`, [text('v', 'x'.repeat(100_000))]));
    await append(batchOf('traces', [span('huge', [text('v', '你'.repeat(1_750_000))]), ...large]));
    await delivered();
    const [huge, ...others] = backend.spans();
    expect(others.map(({ attributes }) => attributes[0].value.stringValue.length)).toEqual(Array(50).fill(100_000));
    expect(huge.attributes[0].value.stringValue.replace(/^你+/, '')).toBe('…[truncated from 5250000 bytes]');
    expect(huge.attributes.slice(1)).toEqual([{ key: 'agentcol.truncated', value: { boolValue: true } }]);
  });

  test('a request that waits loses what expires or is erased meanwhile', async () => {
    const { backend, append, delivered, clock, queue, health } = await exportTo();
    await backend.close();
    await append(batchOf('traces', [span('kept', [text('content', 'secret')]), span('erased', [], 2)]));
    await expect.poll(() => health().problem).toBeDefined();
    clock.now += HOUR;
    await queue.erase([traceId(2)]);
    await backend.start();
    await delivered();
    expect(names(backend)).toEqual(['kept']);
    expect(backend.text()).not.toContain('secret');
  });

  test('speaks mutual TLS, and keeps its data while either side is not trusted', async () => {
    const directory = await temporaryDirectory();
    const [server, client] = [makeCertificate(directory), makeCertificate(directory)];
    const backend = await backendFor({ tls: { cert: server.cert, key: server.key, ca: client.cert } });
    const ca_file = server.files.cert_file;
    const settings = (tls) => ({ [type]: { endpoint: backend[urlKey], tls, ...QUICK } });
    for (const tls of [client.files, { ca_file }]) {
      const { append, health, stop } = await start(settings(tls), { directory });
      await append(named('a'));
      await expect.poll(() => health().problem).toBeDefined();
      await stop();
    }
    expect(backend.attempts).toBe(0);
    await (await start(settings({ ca_file, ...client.files }), { directory })).delivered();
    expect(names(backend)).toEqual(['a', 'a']);
  });

  test('drains on close', async () => {
    const { backend, append, stop } = await exportTo();
    await append(named('a'));
    await append(named('b'));
    await stop();
    expect(names(backend).sort()).toEqual(['a', 'b']);
  });
});

describe('several exporters', () => {
  test('one that hangs delays no other, and each has its own capture mode', async () => {
    const [hanging, full, strict] = [await backendFor({ reply: never }), await backendFor(), await backendFor()];
    const { append } = await start({
      'otlphttp/hanging': { endpoint: hanging.httpUrl },
      'otlphttp/full': { endpoint: `${full.httpUrl}/v1/traces` },
      'otlp/strict': { endpoint: new URL(strict.grpcUrl).host, tls: { insecure: true }, capture: 'no_content' },
    });
    await append(batchOf('traces', [span('a', [text('content', 'secret')])]));
    await expect.poll(() => [names(full), names(strict)]).toEqual([['a'], ['a']]);
    expect([full.text().includes('secret'), strict.text().includes('secret')]).toEqual([true, false]);
    expect(full.accepted[0].headers['content-encoding']).toBe('gzip');
  });

  test.each([503, 500])('metrics keep their order through retries after %i', async (code) => {
    const backend = await backendFor({ reply: () => (backend.attempts <= 5 ? { status: code } : undefined) });
    const { append, delivered } = await start({ otlp_http: { endpoint: backend.httpUrl, ...QUICK } });
    for (const name of 'abc') {
      const { attempts } = backend;
      await append(batchOf('metrics', [{ name, gauge: { dataPoints: [{ asInt: 1 }] } }]));
      await expect.poll(() => backend.attempts).toBeGreaterThan(attempts);
    }
    await delivered();
    expect(backend.metrics().map(({ name }) => name)).toEqual(['a', 'b', 'c']);
  });
});

describe('otlp_http', () => {
  async function serve(handler) {
    const server = createServer(handler).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close().closeAllConnections());
    return { server, url: `http://127.0.0.1:${server.address().port}` };
  }

  test("sends JSON, and a URL's credentials without showing them", async () => {
    const backend = await backendFor({ reply: () => (backend.attempts === 1 ? { status: 401 } : undefined) });
    const endpoint = backend.httpUrl.replace('//', '//me:hunter%402@');
    const { append, delivered, logged, health } = await start({ otlp_http: { endpoint, encoding: 'json', ...QUICK } });
    await append(named('a'));
    await delivered();
    expect(backend.accepted[0].headers).toMatchObject({
      authorization: `Basic ${btoa('me:hunter@2')}`,
      'content-type': 'application/json',
    });
    expect(logged() + JSON.stringify(health())).not.toContain('hunter');
  });

  test('does not take a web page for an acknowledgement', async () => {
    const { url } = await serve((_, response) => response.setHeader('content-type', 'text/html').end('<html>'));
    const { append, health, queue } = await start({ otlp_http: { endpoint: url } });
    await append(named('a'));
    await expect.poll(() => health().problem).toContain('no OTLP endpoint');
    expect(queue.released()).toBe(0);
  });

  test('gives up only when told to', async () => {
    const backend = await backendFor({ reply: () => ({ status: 503 }) });
    const retry_on_failure = { initial_interval: '10ms', max_elapsed_time: '50ms' };
    const { append, delivered, metric } = await start({ otlp_http: { endpoint: backend.httpUrl, retry_on_failure } });
    await append(named('a'));
    await delivered();
    expect(await metric('agentcol_exporter_dropped_records_total', { reason: 'gave_up' })).toBe(1);
  });
});

describe('otlp_grpc', () => {
  test.each([
    ['an internal error', constants.NGHTTP2_INTERNAL_ERROR],
    ['a call for calm', constants.NGHTTP2_ENHANCE_YOUR_CALM],
    ['no error', constants.NGHTTP2_NO_ERROR],
  ])('does not take a stream that is reset with %s for a refusal', async (_, code) => {
    let streams = 0;
    const server = createHttp2Server().on('stream', (stream) => {
      streams++;
      stream.on('error', () => {}).close(code);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const { append, health } = await start({
      otlp: { endpoint: `http://127.0.0.1:${server.address().port}`, timeout: '300ms', ...QUICK },
    });
    await append(named('a'));
    await expect.poll(() => streams).toBeGreaterThan(2);
    expect(health().droppedRecords).toBe(0);
  });

  test('names the remedy when the backend has no TLS', async () => {
    const { append, health } = await start({ otlp: { endpoint: new URL((await backendFor()).grpcUrl).host } });
    await append(named('a'));
    await expect.poll(() => health().problem).toContain('tls.insecure');
  });
});

describe('local exporters', () => {
  const linesOf = async (path) =>
    (await readFile(path, 'utf8'))
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));

  test('file appends private JSON lines, and mends a torn one', async () => {
    const path = join(await temporaryDirectory(), 'out', 'otlp.jsonl');
    const { append, delivered } = await start({ file: { path } });
    await append(named('a'));
    await delivered();
    await appendFile(path, `{"resourceSpans":[{"${'x'.repeat(100_000)}`);
    await append(batchOf('logs', [{ eventName: 'b' }]));
    await delivered();
    expect(await linesOf(path)).toMatchObject([
      { resourceSpans: [{ scopeSpans: [{ spans: [{ name: 'a' }] }] }] },
      { resourceLogs: [{ scopeLogs: [{ logRecords: [{ eventName: 'b' }] }] }] },
    ]);
    expect((await stat(path)).mode & 0o077).toBe(0);
  });

  test.each(['normal', 'detailed'])('debug prints no content and no escapes at verbosity %s', async (verbosity) => {
    const { append, delivered, output } = await start({ debug: { verbosity } });
    await append(batchOf('traces', [span('a\u001b[2J\u009b', [text('content', 'secret')])]));
    await delivered();
    const printed = output.read();
    expect(printed).toMatch(/^debug: 1 spans/);
    expect(printed).toContain('"a\\u001b[2J\\u009b"');
    expect(printed).not.toContain('secret');
  });

  test('action_log starts at the present and resumes where it stopped', async () => {
    const all = [{ id: 'before' }];
    const actions = {
      head: async () => all.length,
      feed: async ({ after }) => ({ entries: all.slice(after).map((action) => ({ action })), next: all.length }),
    };
    const block = { action_log: { path: join(await temporaryDirectory(), 'actions.jsonl') } };
    const first = await start(block, { actions });
    all.push({ id: 'a' });
    await first.stop();
    all.push({ id: 'b' });
    await start(block, { actions, directory: first.directory });
    await expect.poll(() => linesOf(block.action_log.path)).toEqual([{ id: 'a' }, { id: 'b' }]);
  });
});

describe('settings', () => {
  test('an exporter whose destination is empty is off', () => {
    const block = { 'otlp_http/jaeger': { endpoint: '', signals: ['traces'] }, otlp: {}, debug: null };
    expect(exportersSchema.parse(block)).toMatchObject({
      targets: [{ name: 'debug' }],
      off: ['otlp_http/jaeger', 'otlp'],
    });
  });

  test.each([
    [{ jaeger: {} }, 'jaeger', /no such exporter/],
    [{ 'otlp_http/a': { endpoint: 'jaeger:4318' } }, 'otlp_http/a.endpoint', /http:\/\//],
    [{ otlp: { endpoint: 'http://jaeger:4317/v1/traces' } }, 'otlp.endpoint', /without a path/],
    [{ otlp: { endpoint: 'a:1', header: {} } }, 'otlp', /header/],
    [{ otlp: { endpoint: 'a:1', headers: { key: 'a\nb' } } }, 'otlp.headers.key', /one line/],
    [{ file: { path: 'a', signals: [] } }, 'file.signals', /at least one/],
  ])('%j is refused at %s', (block, path, message) => {
    const [issue] = exportersSchema.safeParse(block).error.issues;
    expect([issue.path.join('.'), issue.message]).toEqual([path, expect.stringMatching(message)]);
  });
});

test('keeps the data for a mistyped endpoint of one signal until it is mended', async () => {
  const backend = await backendFor();
  const blockWith = (path) => ({ otlp_http: { endpoint: backend.httpUrl, traces_endpoint: backend.httpUrl + path } });
  const { append, health, stop, directory } = await start(blockWith('/v1/trace'));
  await append(named('a'));
  await expect.poll(() => health().problem).toContain('answered 404 for traces');
  await stop();
  await (await start(blockWith('/v1/traces'), { directory })).delivered();
  expect(names(backend)).toEqual(['a']);
});
