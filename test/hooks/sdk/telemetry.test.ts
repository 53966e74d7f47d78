// Each test runs a script in a process of its own, against the built package.
import { execFile } from 'node:child_process';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { ATTR, CAPTURE_VARIABLES } from '../../../src/conventions.js';
import { startBackend } from '../../support/backend.js';
import { ofKind, receivedBy } from '../wire.js';

let backend;
beforeEach(async () => {
  backend = await startBackend();
});
afterEach(() => backend.close());

const REGISTER = ['--import', 'agentcol/register'];
const PRELUDE = "import * as agentcol from 'agentcol/hooks'; const hooks = agentcol.createHooks();";
const ONE_RUN = "console.log(await hooks.run({ agent: 'a' }, () => 'done'));";

function runScript(code, { env = {}, flags = REGISTER, args = [] } = {}) {
  const all = [...flags, '--input-type=module', '--eval', PRELUDE + code, ...args];
  const options = { env: { OTEL_EXPORTER_OTLP_ENDPOINT: backend.httpUrl, ...env } };
  return new Promise((resolve) => {
    execFile(process.execPath, all, options, (error, stdout, stderr) =>
      resolve({ code: error?.signal ?? error?.code ?? 0, stdout, stderr }),
    );
  });
}

const names = () => [...new Set(receivedBy(backend).map((span) => span.name))].sort();
const RUN_SPANS = ['invoke_agent a', 'invoke_workflow a'];

test.each([
  ['http/protobuf', 'httpUrl', { transport: 'http', headers: { 'content-type': 'application/x-protobuf' } }],
  ['http/json', 'httpUrl', { transport: 'http', headers: { 'content-type': 'application/json' } }],
  ['grpc', 'grpcUrl', { transport: 'grpc' }],
])('a short script sends traces and logs by %s, as the standard variables say', async (protocol, url, request) => {
  const env = {
    OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    OTEL_EXPORTER_OTLP_ENDPOINT: backend[url],
    OTEL_EXPORTER_OTLP_HEADERS: 'x-team=blue',
    OTEL_SERVICE_NAME: 'shop',
    OTEL_RESOURCE_ATTRIBUTES: 'deployment.environment.name=test',
  };
  const log = "import { logs } from '@opentelemetry/api-logs'; logs.getLogger('app').emit({ body: 'started' });";
  expect(await runScript(ONE_RUN + log, { env, args: ['CANARY_PROMPT'] })).toMatchObject({ code: 0, stdout: 'done\n' });

  expect(names()).toEqual(RUN_SPANS);
  expect(receivedBy(backend, 'logs')).toMatchObject([{ body: 'started' }]);
  expect(receivedBy(backend)[0].resource).toMatchObject({
    [ATTR.service]: 'shop',
    'deployment.environment.name': 'test',
  });
  for (const sent of backend.accepted) {
    expect(sent).toMatchObject(request);
    expect(sent.headers['x-team']).toBe('blue');
  }
  expect(backend.text()).not.toContain('CANARY');
});

test.each([{ OTEL_SDK_DISABLED: 'true' }, { OTEL_TRACES_SAMPLER: 'always_off' }])(
  'with %o nothing is sent, and guardrails still apply',
  async (env) => {
    const code =
      "console.log(await agentcol.createHooks({ beforeTool: () => 'no' }).tool({ name: 't' }, () => 'yes'));";
    expect(await runScript(code, { env })).toEqual({ code: 0, stdout: 'no\n', stderr: '' });
    expect(backend.attempts).toBe(0);
  },
);

test.each([
  ['calls process.exit', `${ONE_RUN} process.exit(3);`, 3],
  ['dies of its own error', "await hooks.run({ agent: 'a' }, () => JSON.parse('{'));", 1],
])('the last spans arrive when a script %s', async (_name, script, code) => {
  expect(await runScript(script)).toMatchObject({ code });
  expect(names()).toEqual(RUN_SPANS);
});

const SLOW = { OTEL_BSP_SCHEDULE_DELAY: '600000' };
const raise = (signal) => `process.kill(process.pid, '${signal}');`;
const SERVING = 'const serving = setInterval(() => {}, 1000);';
const DRAIN = `await new Promise((resolve) => setTimeout(resolve, 50)); ${ONE_RUN} clearInterval(serving);`;

test.each([
  ['has no handler', `${SERVING} ${ONE_RUN}`, 'SIGTERM', 'SIGTERM'],
  ['has nothing left to do', ONE_RUN, 'SIGTERM', 'SIGTERM'],
  ['exits in its handler', `${SERVING} ${ONE_RUN} process.on('SIGTERM', () => process.exit(7));`, 'SIGTERM', 7],
  ['drains', `${SERVING} process.prependOnceListener('SIGTERM', async () => { ${DRAIN} });`, 'SIGTERM', 0],
  [
    'drains and raises it again',
    `${SERVING} process.once('SIGTERM', async () => { ${DRAIN} ${raise('SIGTERM')} });`,
    'SIGTERM',
    'SIGTERM',
  ],
  [
    'raises it again only if it alone listens, as signal-exit does',
    `${SERVING} ${ONE_RUN} process.on('SIGTERM', function last() {
      if (process.listenerCount('SIGTERM') === 1) { process.off('SIGTERM', last); ${raise('SIGTERM')} }
    });`,
    'SIGTERM',
    'SIGTERM',
  ],
])('at a signal the spans arrive, and a script that %s ends as it would', async (_name, script, signal, code) => {
  expect(await runScript(script + raise(signal), { env: SLOW })).toEqual({ code, stdout: 'done\n', stderr: '' });
  expect(names()).toEqual(RUN_SPANS);
});

test.each([
  ['Ctrl-C', raise('SIGINT'), 'SIGINT'],
  ['SIGTERM without listeners', `process.removeAllListeners('SIGTERM'); ${raise('SIGTERM')}`, 'SIGTERM'],
])('%s ends a script that blocks the event loop', async (_name, script, code) => {
  expect(await runScript(`${ONE_RUN} ${script} process.exit(1);`)).toMatchObject({ code });
});

test('SIGTERM takes a terminal out of raw mode, as Node does', async () => {
  const terminal = `(await import('node:tty')).default.isatty = () => true;
    (await import('node:module')).syncBuiltinESMExports();
    Object.assign(process.stdin, { isRaw: true, setRawMode: (raw) => console.log('raw', raw) });`;
  const ended = await runScript(SERVING + terminal + raise('SIGTERM'));
  expect(ended).toMatchObject({ code: 'SIGTERM', stdout: 'raw false\n' });
});

test('a collector that never answers does not keep a signal from ending the script', async () => {
  const silent = `const { createServer } = await import('node:http');
    const server = await new Promise((resolve) => createServer().listen(0, '127.0.0.1', function () { resolve(this); }));
    agentcol.startTelemetry({ endpoint: 'http://127.0.0.1:' + server.address().port });`;
  const env = { ...SLOW, OTEL_EXPORTER_OTLP_TIMEOUT: '600000' };
  expect(await runScript(silent + ONE_RUN + raise('SIGTERM'), { env, flags: [] })).toMatchObject({ code: 'SIGTERM' });
});

test('spans wait out a collector that is away, and go in requests that it can take', async () => {
  backend.reply = () => (backend.attempts <= 2 ? { status: 503, retryAfterSeconds: 60 } : undefined);
  const script = `
    await hooks.run({ runConfig: { telemetry: { captureMessageContent: 'SPAN_AND_EVENT' } } }, () => {
      for (let count = 0; count < 99; count++) agentcol.record.userMessage('\\u4f60'.repeat(100_000));
    });
    for (let count = 0; count < 3; count++) await agentcol.startTelemetry().flush();`;
  await runScript(script);

  expect(new Set(receivedBy(backend).map((span) => span.spanId)).size).toBe(100);
});

test('a dead collector changes no result and costs bounded memory', async () => {
  await backend.close();
  const script = `
    const heapAfter = async (runs) => {
      for (let run = 0; run < runs; run++) await hooks.run({ agent: 'a' }, () => hooks.tool({ name: 't', args: { run } }, () => run));
      gc();
      return process.memoryUsage().heapUsed;
    };
    const full = await heapAfter(2000);
    console.log((await heapAfter(10_000)) - full < 2e6);
    process.exit();`;
  const env = { OTEL_BSP_MAX_QUEUE_SIZE: '1000' };
  const { code, stdout, stderr } = await runScript(script, { env, flags: [...REGISTER, '--expose-gc'] });

  expect({ code, stdout, stderr }).toMatchObject({ code: 0, stdout: 'true\n' });
});

test("the hooks join the application's own SDK, and load neither ADK nor server code", async () => {
  const script = `
    import { createRequire } from 'node:module';
    const loaded = Object.keys(createRequire(process.cwd() + '/').cache).filter((path) => !/@opentelemetry.api/.test(path));
    const { NodeSDK } = await import('@opentelemetry/sdk-node');
    const { trace } = await import('@opentelemetry/api');
    const sdk = new NodeSDK({ serviceName: 'own', autoDetectResources: false, metricReaders: [] });
    sdk.start();
    agentcol.startTelemetry();
    const attributes = { 'gen_ai.input.messages': 'CANARY' };
    await hooks.run({ agent: 'a' }, () => trace.getTracer('client').startSpan('chat', { attributes }).end());
    await sdk.shutdown();
    console.log(loaded);`;
  expect(await runScript(script, { flags: [] })).toEqual({ code: 0, stdout: '[]\n', stderr: '' });

  const spans = receivedBy(backend);
  expect(spans.map(({ resource, attributes }) => [resource[ATTR.service], attributes[ATTR.captureMode]])).toEqual(
    Array(3).fill(['own', 'NO_CONTENT']),
  );
  expect(backend.text()).not.toContain('CANARY');
});

const OWN_SDK = `
  const { NodeSDK, resources } = await import('@opentelemetry/sdk-node');
  const resource = resources.resourceFromAttributes({ '${ATTR.captureMode}': 'SPAN_ONLY' });`;
const ON_RESOURCE = { OTEL_RESOURCE_ATTRIBUTES: `team=a, ${ATTR.captureMode}=span_only` };

test.each([
  ['its variable', 'agentcol.startTelemetry();', ON_RESOURCE, 'SPAN_ONLY'],
  ['an option', `${OWN_SDK} agentcol.startTelemetry({ sdk: { resource } });`, {}, 'SPAN_ONLY'],
  [
    "the application's SDK",
    `${OWN_SDK} new NodeSDK({ resource, autoDetectResources: false, metricReaders: [] }).start(); agentcol.startTelemetry();`,
    {},
    'SPAN_ONLY',
  ],
  [
    'its variable, below a capture variable',
    'agentcol.startTelemetry();',
    { ...ON_RESOURCE, [CAPTURE_VARIABLES[1]]: 'false' },
    'NO_CONTENT',
  ],
])("a run follows the resource's mode from %s, unless it names its own", async (_name, start, env, mode) => {
  const script = `${start}
    await hooks.run({}, () => agentcol.record.userMessage('SHARED'));
    await hooks.run({ runConfig: { telemetry: { captureMessageContent: 'NO_CONTENT' } } }, () => agentcol.record.userMessage('CANARY'));`;
  expect(await runScript(script, { env, flags: [] })).toMatchObject({ code: 0, stderr: '' });

  expect(ofKind(receivedBy(backend), 'message').map(({ attributes }) => attributes[ATTR.captureMode])).toEqual([
    mode,
    'NO_CONTENT',
  ]);
  expect(backend.text().includes('SHARED')).toBe(mode === 'SPAN_ONLY');
  expect(backend.text()).not.toContain('CANARY');
});

test.each([
  [
    'trace.setGlobalTracerProvider({ getTracer: () => new ProxyTracerProvider().getTracer() })',
    'Cannot join this tracer provider',
  ],
  ['logs.setGlobalLoggerProvider({ getLogger() {} })', 'Cannot join this logger provider'],
  ['trace.setGlobalTracerProvider(new tracing.BasicTracerProvider())', 'no context manager'],
  ["globalThis[Symbol.for('opentelemetry.js.api.1')] = { version: '1.8.0', trace: {} }", 'need @opentelemetry/api 1.9'],
  ["globalThis[Symbol.for('opentelemetry.js.api.1')] = { version: '1.8.0' }", 'was set up first'],
])('after %s the run goes on, with a warning', async (setUp, warning) => {
  const script = `
    import { ProxyTracerProvider, trace } from '@opentelemetry/api';
    import { logs } from '@opentelemetry/api-logs';
    import { tracing } from '@opentelemetry/sdk-node';
    ${setUp}; agentcol.startTelemetry(); ${ONE_RUN}`;
  expect(await runScript(script, { flags: [] })).toEqual({
    code: 0,
    stdout: 'done\n',
    stderr: expect.stringContaining(warning),
  });
});
