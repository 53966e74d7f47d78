import { randomUUID } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeCertificate } from '../support/certificate.js';
import { startTestCollector, temporaryDirectory } from '../support/collector.js';
import { get, post } from '../support/receivers.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const TOKENS = Object.fromEntries(['ingest', 'view', 'view_content', 'admin'].map((role) => [role, randomUUID()]));
const access = { tokens: Object.entries(TOKENS).map(([name, token]) => ({ name, token, roles: [name] })) };
const as = (role: string) => ({ authorization: `Bearer ${TOKENS[role]}` });

test('each endpoint needs its role', async () => {
  const { ui, api } = await startTestCollector({ access });
  const open = [];
  for (const [path, operations] of Object.entries((await api('openapi.json')).paths)) {
    const [[method, { security, description }]] = Object.entries(operations);
    const statusFor = async (headers) => (await get(ui + path, headers, { method })).status;
    if (security) open.push(path);
    else expect([path, await statusFor({}), await statusFor(as('ingest'))]).toEqual([path, 401, 403]);
    if (method === 'post' && !security)
      expect([description, await statusFor(as('view_content'))]).toEqual(['Needs the role `admin`.', 403]);
  }
  expect(open).toEqual(['/healthz', '/readyz', '/api/login', '/api/logout']);
  expect((await get(`${ui}/readyz`)).status).toBe(200);
});

test('content needs view_content, and reading it is logged at any level', async () => {
  const collector = await startTestCollector({ access, processors: { capture: { default: 'SPAN_ONLY' } } });
  await collector.reload({ access, processors: { capture: { default: 'SPAN_ONLY' } }, log: { level: 'error' } });
  const event = { agent_id: 'a', event_type: 'tool_call', metadata: { run_id: 'r', note: 'PRIVATE_NOTE' } };
  await post(`${collector.http}/events`, JSON.stringify(event), as('ingest'));
  const read = (path, role) => get(`${collector.ui}/api/${path}`, as(role));
  await expect.poll(async () => (await read('runs/r', 'view')).status).toBe(200);

  const run = JSON.parse((await read('runs/r', 'view')).text);
  const contentPath = `runs/${run.id}/actions/${run.actions[0].id}/content`;
  expect(run).toMatchObject({ content_withheld: true, actions: [{ content: [], content_absent: 'not_permitted' }] });
  for (const path of ['runs/r', 'runs', 'actions', contentPath])
    expect((await read(path, 'view')).text).not.toContain('PRIVATE_NOTE');
  expect((await read('runs/r', 'view_content')).text).toContain('PRIVATE_NOTE');
  expect((await read(contentPath, 'admin')).text).toContain('PRIVATE_NOTE');
  const readers = collector.logged.filter(({ msg }) => msg === 'content was read').map(({ caller }) => caller);
  expect(readers).toEqual(['view_content', 'admin']);
});

test('a browser trades its token for a cookie, which dies with the token', async () => {
  const { ui, http, reload } = await startTestCollector({ access });
  const login = (token) => post(`${ui}/api/login`, JSON.stringify({ token }), { ...JSON_TYPE, origin: ui });
  expect((await login('wrong')).status).toBe(401);
  const [setCookie] = (await login(TOKENS.admin)).headers['set-cookie'];
  expect(setCookie).toContain('HttpOnly; SameSite=Strict');
  expect(setCookie).not.toContain(TOKENS.admin);
  const cookie = `other=1; ${setCookie.split(';')[0]}`;
  expect(JSON.parse((await get(`${ui}/api/status`, { cookie })).text).caller.name).toBe('admin');
  expect((await post(`${http}/v1/traces`, '', { cookie })).status).toBe(401);
  await reload({ access: { tokens: access.tokens.slice(0, -1) } });
  expect((await get(`${ui}/api/status`, { cookie })).status).toBe(401);
});

test('another web page can neither read nor erase', async () => {
  const { ui } = await startTestCollector({ ui: { public_url: 'https://agents.example/' } });
  const statusFor = async (headers) => (await get(`${ui}/api/runs`, headers)).status;
  for (const headers of [
    { host: 'page.example' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { 'sec-fetch-site': 'same-site' },
  ]) {
    expect(await statusFor(headers)).toBe(403);
  }
  for (const headers of [{ origin: ui }, { host: 'agents.example', origin: 'https://agents.example' }]) {
    expect(await statusFor(headers)).toBe(200);
  }
  expect((await post(`${ui}/api/erase`, '{"user":"a"}', { 'content-type': 'text/plain' })).status).toBe(415);
});

test('a generated token is private, guards the page over TLS, and lasts', async () => {
  const { cert, files } = makeCertificate(temporaryDirectory());
  const settings = { access: { generate_admin_token: true }, ui: { tls: files } };
  const first = await startTestCollector(settings);
  const file = join(first.directory, 'admin.token');
  const token = readFileSync(file, 'utf8').trim();
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await first.close();
  const { ui } = await startTestCollector({ ...settings, storage: { directory: first.directory } });
  expect((await get(`${ui}/api/runs`, {}, { ca: cert })).status).toBe(401);
  expect((await get(`${ui}/api/runs`, { 'x-api-key': token }, { ca: cert })).status).toBe(200);
});
