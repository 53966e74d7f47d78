import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryDirectory } from '../support/collector.js';
import { runCommand, startCommand } from '../support/command.js';
import { beginRequest, get, post } from '../support/receivers.js';

const onPorts = (httpPort = 0) => `receivers:
  otlp:
    protocols:
      grpc: { endpoint: 127.0.0.1:0 }
      http: { endpoint: 127.0.0.1:${httpPort} }
exporters:
  prometheus: { endpoint: 127.0.0.1:0 }
ui: { endpoint: 127.0.0.1:0 }
`;

function directoryWith(config: string) {
  const cwd = temporaryDirectory();
  writeFileSync(join(cwd, 'c.yaml'), config);
  return cwd;
}

test('names the file of a generated token, and never prints the token', async () => {
  const cwd = directoryWith(`${onPorts()}access: { generate_admin_token: true }`);
  const collector = startCommand(['run', '--config', 'c.yaml'], { cwd });
  await expect.poll(() => collector.stdout).toContain('with the token in data/admin.token');
  expect(collector.stdout + collector.stderr).not.toContain(readFileSync(join(cwd, 'data/admin.token'), 'utf8').trim());
});

test('says where it listens, reloads on SIGHUP unless the file is invalid, and stops on SIGTERM', async () => {
  const cwd = directoryWith(onPorts());
  const collector = startCommand(['run', '--config', 'c.yaml'], { cwd });
  await expect.poll(() => collector.stdout).toContain('OTEL_SERVICE_NAME');
  const [, http] = /OTEL_EXPORTER_OTLP_ENDPOINT=(\S+)/.exec(collector.stdout);
  const [, ui] = /Page and API +(\S+)/.exec(collector.stdout);
  expect((await post(`${http}/events`, '{"agent_id":"a","event_type":"agent_start"}')).status).toBe(200);
  expect((await get(/Metrics +(\S+)/.exec(collector.stdout)[1])).text).toContain('agentcol_receiver');

  const reloadWith = (more: string) => {
    writeFileSync(join(cwd, 'c.yaml'), onPorts() + more);
    collector.child.kill('SIGHUP');
  };
  const maxMode = async () => JSON.parse((await get(`${ui}/api/status`)).text).capture.max;
  reloadWith('processors: { capture: { max: SPAN_ONLY } }\nstorage: { retention: { content: 1h } }');
  await expect.poll(() => collector.stdout).toContain('reloaded. Changes to storage need a restart.');
  reloadWith('alerts:\n  rules:\n    - { name: Broken, when: "action." }');
  await expect.poll(() => collector.stderr).toMatch(/c.yaml:11: alerts.rules.0.when.*\n.*the old settings stay/);
  expect(await maxMode()).toBe('SPAN_ONLY');

  const data = join(cwd, 'data');
  const shared = ['', ...readdirSync(data, { recursive: true })].filter(
    (name) => statSync(join(data, name), { throwIfNoEntry: false })?.mode & 0o077,
  );
  expect(shared).toEqual([]);

  const stuck = beginRequest(`${http}/events`, { headers: { expect: '100-continue' } });
  await once(stuck.request, 'continue');
  collector.child.kill('SIGTERM');
  expect(await collector.ended).toBe(0);
});

test('a taken port stops start-up with file, line and remedy', async () => {
  const holder = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void holder.close());
  await once(holder, 'listening');
  const { port } = holder.address();
  expect(await runCommand(['run', '-c', 'c.yaml'], { cwd: directoryWith(onPorts(port)) })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(
      `c.yaml:5: receivers.otlp.protocols.http.endpoint: cannot listen on 127.0.0.1:${port}: the port is taken`,
    ),
  });
});

test('validate passes the shipped file', async () => {
  expect(await runCommand(['validate', 'collector.yaml'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('is valid'),
  });
});

test.each([
  [
    'ui: { endpoint: 127.0.0.1:4318 }',
    'c.yaml:1: ui.endpoint: receivers.otlp.protocols.http listens on 127.0.0.1:4318 too',
  ],
  ['ui:\n  tls: { cert_file: c.yaml, key_file: c.yaml }', 'c.yaml:2: ui.tls: name readable PEM files'],
])('validate refuses %j', async (config, message) => {
  const cwd = directoryWith(config);
  expect(await runCommand(['validate', '--config', 'c.yaml'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
  expect(readdirSync(cwd)).toEqual(['c.yaml']);
});
