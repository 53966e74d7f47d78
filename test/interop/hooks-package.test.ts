// The package `agentcol-hooks` as a user gets it: its tarball, installed outside the checkout.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { startAgentcol } from '../../bench/agentcol.js';
import manifest from '../../package.json' with { type: 'json' };
import { ATTR } from '../../src/conventions.js';
import { ofKind, receivedBy } from '../hooks/wire.js';
import { startBackend } from '../support/backend.js';
import { newestNodeProgram } from './programs/node.js';
import { getJson } from './programs/server.js';

const ROOT = join(import.meta.dirname, '../..');
const NEWEST_API = '@opentelemetry/api@1.10.0';
const NEWEST_SDK = ['@opentelemetry/sdk-node@0.303.0', '@opentelemetry/instrumentation-undici@0.35.1'];
const ADK = ['@google/adk@2.0.0', '@opentelemetry/api-logs@0.205.0'];

const scratch = mkdtempSync(join(tmpdir(), 'agentcol-hooks-'));
const tarball = join(scratch, `agentcol-hooks-${manifest.version}.tgz`);
const run = promisify(execFile);

beforeAll(() => run('npm', ['run', 'pack:hooks', '--', '--pack-destination', scratch], { cwd: ROOT }));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

let backend;
beforeEach(async () => {
  backend = await startBackend();
});
afterEach(() => backend.close());

async function install(name, ...packages) {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'package.json'), '{ "private": true, "type": "module" }');
  await run('npm', ['install', '--no-audit', '--no-fund', '--ignore-scripts', '--prefer-offline', ...packages], {
    cwd,
  });
  return cwd;
}

function runScript(cwd, script, { file = 'app.js', flags = [], env = {} } = {}) {
  writeFileSync(join(cwd, file), script);
  return run(process.execPath, [...flags, file], {
    cwd,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: backend.httpUrl, ...env },
  });
}

const spanNames = () => [...new Set(receivedBy(backend).map(({ name }) => name))].sort();

describe('installed alone', () => {
  let project;
  beforeAll(async () => {
    project = await install('alone', tarball);
  });

  test('it brings only the API, and a few megabytes', async () => {
    const { stdout } = await run('npm', ['ls', '--all', '--parseable'], { cwd: project });
    const modules = join(project, 'node_modules');
    const files = readdirSync(modules, { recursive: true }).map((file) => statSync(join(modules, file)));

    expect(stdout.match(/(?<=node_modules\/).*/g).sort()).toEqual(['@opentelemetry/api', 'agentcol-hooks']);
    expect(files.filter((file) => file.isFile()).reduce((sum, { size }) => sum + size, 0)).toBeLessThan(4e6);
  });

  test.each([
    ['http/protobuf', 'http', ''],
    ['http/json', 'http', ''],
    ['grpc', 'grpc', ''],
    ['grpc', 'grpc', 'process.exit()'],
  ])('it reports a run to the collector by %s to its %s port %s', async (protocol, port, ending) => {
    const collector = await startAgentcol({});
    onTestFinished(collector.stop);
    const script = `
      import { createHooks } from 'agentcol-hooks';
      const hooks = createHooks();
      await hooks.run({ agent: 'support' }, async () => {
        await hooks.model({ model: 'gpt-4o' }, () => ({ usage: { prompt_tokens: 900, completion_tokens: 20 } }));
        await hooks.tool({ name: 'refund' }, () => 'paid');
      });
      ${ending}`;
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://${collector[port]}`, OTEL_EXPORTER_OTLP_PROTOCOL: protocol };
    const { stderr } = await runScript(project, script, { flags: ['--import', 'agentcol-hooks/register'], env });

    expect(stderr).toBe('');
    await expect
      .poll(() => getJson(`${collector.uiUrl}/api/summary`))
      .toMatchObject({ runs: 1, model_calls: 1, input_tokens: 900, tool_calls: { refund: 1 } });
  });

  test.each([
    ['app.js', "import { logs, trace } from '@opentelemetry/api'; import * as agentcol from 'agentcol-hooks';"],
    ['app.cjs', "const { logs, trace } = require('@opentelemetry/api'); const agentcol = require('agentcol-hooks');"],
  ])("in %s on the newest API, the application's early tracer and logger work", async (file, imports) => {
    const script = `${imports}
      const [tracer, logger] = [trace.getTracer('own'), logs.getLogger('own')];
      agentcol.startTelemetry();
      agentcol.createHooks().agent('a', () => {
        tracer.startSpan('own').end();
        logger.emit({ eventName: 'gen_ai.user.message', body: 'PRIVATE' });
      });`;
    await runScript(project, script, { file });

    expect(spanNames()).toEqual(['invoke_agent a', 'own']);
    expect(new Set(receivedBy(backend).map(({ traceId }) => traceId)).size).toBe(1);
    expect(receivedBy(backend, 'logs')).toMatchObject([{ attributes: { [ATTR.captureMode]: 'NO_CONTENT' } }]);
    expect(backend.text()).not.toContain('PRIVATE');
  });

  test('its types need no other package', async () => {
    const script = `
      import { AgentcolPlugin, createHooks, startTelemetry } from 'agentcol-hooks';
      startTelemetry({ sdk: { instrumentations: [] } });
      new AgentcolPlugin({ beforeTool: ({ name }) => name.length });
      // @ts-expect-error
      createHooks().run({ runConfig: { telemetry: { captureMessageContent: 'ALL' } } }, () => 1);`;
    writeFileSync(join(project, 'typed.ts'), script);
    const checked = run(
      join(ROOT, 'node_modules/.bin/tsc'),
      ['--noEmit', '--strict', '--module', 'nodenext', 'typed.ts'],
      { cwd: project },
    );
    expect((await checked.catch((error) => error)).stdout).toBe('');
  });
});

test('hooks that are linked in with an older API than the application has say so', async () => {
  const project = await install('linked', NEWEST_API);
  symlinkSync(ROOT, join(project, 'node_modules/agentcol'));
  const { stderr } = await runScript(project, "import 'agentcol/register';");

  expect(stderr).toContain('Use one version of the API');
});

describe('beside ADK, which pins an older API, and the newest SDK', () => {
  let project;
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url.split('?')[0]);
    response.end('{ "ok": true, "pauses": [] }');
  });
  beforeAll(async () => {
    project = await install('adk', tarball, NEWEST_API, ...NEWEST_SDK, ...ADK);
    cpSync(join(import.meta.dirname, 'hooks-package'), project, { recursive: true });
    await once(server.listen(0, '127.0.0.1'), 'listening');
  });
  afterAll(() => server.close().closeAllConnections());

  test.each(['hooks', 'newest', 'adk'])(
    'with the SDK of %s, each run keeps its mode in spans and logs',
    async (sdk) => {
      paths.length = 0;
      const env = {
        OTEL_EXPORTER_OTLP_ENDPOINT: backend.httpUrl,
        OTEL_NODE_RESOURCE_DETECTORS: 'env',
        AGENTCOL_HTTP_ENDPOINT: `http://127.0.0.1:${server.address().port}`,
      };
      const { stderr } = await run(await newestNodeProgram(), ['adk-agent.js', sdk], { cwd: project, env });
      const spans = receivedBy(backend);
      const modes = (records) => records.map(({ attributes }) => attributes[ATTR.captureMode]).sort();

      expect(modes(ofKind(spans, 'model_call'))).toEqual([
        'NO_CONTENT',
        'NO_CONTENT',
        'SPAN_AND_EVENT',
        'SPAN_AND_EVENT',
      ]);
      expect(modes(spans.filter(({ name }) => name === 'own'))).toEqual(['NO_CONTENT', 'SPAN_AND_EVENT']);
      expect(modes(receivedBy(backend, 'logs'))).toEqual(['NO_CONTENT', 'SPAN_AND_EVENT']);
      expect(receivedBy(backend, 'logs').map(({ body }) => body)).toContain('SHARED');
      expect(backend.text()).not.toContain('PRIVATE');
      // The hooks' own requests are made, and only the application's are traced.
      expect(new Set(paths)).toEqual(new Set(['/budget', '/stock', '/events']));
      expect(spans.flatMap(({ attributes }) => attributes['url.path'] ?? [])).toEqual(
        sdk === 'adk' ? [] : ['/stock', '/stock'],
      );
      expect(stderr.match(/AgentcolWarning.*/g) ?? []).toEqual(
        sdk === 'adk' ? [expect.stringContaining('Use one version')] : [],
      );
    },
  );
});
