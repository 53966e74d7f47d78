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

test('a cookie outlasts a restart, and is worth nothing after signing out', async () => {
  const first = await startTestCollector({ access });
  const host = 'localhost:1234';
  const signIn = async () =>
    (await post(`${first.ui}/api/login`, JSON.stringify({ token: TOKENS.view }), { ...JSON_TYPE, host })).headers[
      'set-cookie'
    ][0].split(';')[0];
  const [cookie, other] = [await signIn(), await signIn()];
  await first.close();
  const { ui } = await startTestCollector({ access, storage: { directory: first.directory } });
  const statusWith = async (cookie) => (await get(`${ui}/api/runs`, { cookie, host })).status;
  expect(await statusWith(cookie)).toBe(200);
  await post(`${ui}/api/logout`, '{}', { ...JSON_TYPE, cookie, host });
  expect([await statusWith(cookie), await statusWith(other)]).toEqual([401, 200]);
});

test('removing the last token of a side opens nothing, and the reload is logged', async () => {
  const scraper = { name: 'scraper', token: randomUUID(), roles: ['metrics'] };
  const { ui, http, prometheus, reload, logged } = await startTestCollector({
    access: { tokens: [...access.tokens, scraper] },
  });
  await reload({});
  await reload({});
  for (const url of [`${ui}/api/runs`, `${http}/budget`, `${prometheus}/metrics`])
    expect([(await get(url)).status, (await get(url, as('admin'))).status]).toEqual([401, 401]);
  expect(logged.filter(({ audit }) => audit).map(({ tokens }) => tokens)).toEqual([
    [...Object.keys(TOKENS), 'scraper'],
    [],
  ]);
});

test('a pause and its end are logged with who did it', async () => {
  const { ui, logged } = await startTestCollector({ access });
  for (const path of ['pause', 'resume'])
    await post(`${ui}/api/${path}`, '{"agent":"a"}', { ...JSON_TYPE, ...as('admin') });
  expect(logged.filter(({ audit }) => audit)).toMatchObject([
    { msg: 'a pause was set', caller: 'admin', scope: 'agent', id: 'a' },
    { msg: 'a pause was lifted', caller: 'admin', scope: 'agent', id: 'a' },
  ]);
});

test("a proxy's user has what their groups give, and nobody else can name a user", async () => {
  const groups = { '*': { roles: ['view'] }, shop: { roles: ['admin'], services: ['shop'] } };
  const { ui, reload } = await startTestCollector({ access: { proxy: { addresses: ['127.0.0.0/8'], groups } } });
  const ann = { 'x-forwarded-email': 'ann@example.com', 'x-forwarded-groups': 'constructor, shop' };
  const { caller } = JSON.parse((await get(`${ui}/api/status`, ann)).text);
  expect(caller).toMatchObject({ name: 'ann@example.com', services: { admin: ['shop'], view_content: ['shop'] } });
  expect(caller.services.view).toBeUndefined();
  expect((await get(`${ui}/api/status`)).status).toBe(401);
  expect(
    (await post(`${ui}/api/pause`, '{"agent":"a"}', { ...JSON_TYPE, 'x-forwarded-email': 'bo@example.com' })).status,
  ).toBe(403);

  await reload({ access: { proxy: { addresses: ['10.0.0.1'], groups } } });
  expect(await get(`${ui}/api/status`, { ...ann, 'x-forwarded-for': '10.0.0.1' })).toMatchObject({
    status: 403,
    text: expect.stringContaining('access.proxy.addresses'),
  });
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
