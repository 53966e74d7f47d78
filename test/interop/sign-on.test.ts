// Single sign-on as a company runs it: Chromium, the real oauth2-proxy, an issuer, and the built program.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { traces } from '../support/otlp.js';
import { get } from '../support/receivers.js';
import { startIssuer, startOauth2Proxy, type User } from './programs/oauth2-proxy.js';
import { freeAddresses, startServer } from './programs/server.js';
import { launchBrowser } from './web/browser.js';

const TOKEN = randomUUID();
const DIRECTORY_GROUP = 'CN=Billing, EU,OU=Groups,DC=example,DC=com';
const GROUPS = {
  platform: { roles: ['admin'] },
  'shop-support': { roles: ['view'], services: ['shop'] },
  Büro: { roles: ['view'], services: ['billing'] },
  [DIRECTORY_GROUP]: { roles: ['view'], services: ['billing'] },
};
const ADMIN = { email: 'admin@example.com', groups: ['staff', 'platform'] };
const SUPPORT = { email: 'support@example.com', groups: ['shop-support'] };

let at, browser, collector, issuer, proxy;

async function sendRun(service: string, session = randomUUID()) {
  const attributes = {
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.agent.name': `${service}-agent`,
    'gen_ai.conversation.id': session,
  };
  const body = traces([{ traceId: randomUUID().replaceAll('-', ''), attributes }], { service });
  const headers = { 'content-type': 'application/x-protobuf' };
  expect((await fetch(`http://${at.http}/v1/traces`, { method: 'POST', headers, body })).status).toBe(200);
}

beforeAll(async () => {
  at = await freeAddresses('http', 'ui', 'metrics', 'proxy');
  const settings = {
    receivers: { otlp: { protocols: { grpc: false, http: { endpoint: at.http } } } },
    exporters: { prometheus: { endpoint: at.metrics } },
    ui: { endpoint: at.ui, public_url: `http://${at.proxy}` },
    access: {
      proxy: { addresses: ['127.0.0.1'], groups: GROUPS },
      tokens: [{ name: 'script', token: TOKEN, roles: ['view'] }],
    },
  };
  [issuer, browser] = await Promise.all([startIssuer(), launchBrowser()]);
  collector = await startServer({
    program: process.execPath,
    args: [join(import.meta.dirname, '../../dist/cli/main.js'), 'run', '--config', 'collector.yaml'],
    files: { 'collector.yaml': JSON.stringify(settings) },
    readyUrl: `http://${at.ui}/readyz`,
  });
  proxy = await startOauth2Proxy({ address: at.proxy, issuer: issuer.url, upstream: `http://${at.ui}` });
  await Promise.all([sendRun('shop'), sendRun('billing')]);
});
afterAll(() => Promise.all([browser?.close(), proxy?.stop(), collector?.stop(), issuer?.stop()]));

/** A new browser, in which the user has signed in and is looking at the runs. */
async function signIn(user: User) {
  issuer.user = user;
  const context = await browser.newContext();
  onTestFinished(() => context.close());
  const page = await context.newPage();
  await page.goto(`${proxy.url}/runs`);
  return page;
}

/** Asks the API as the page's own script would. */
const ask = (page, path: string, init = {}) =>
  page.evaluate(
    async ([path, init]) => {
      const response = await fetch(path, init);
      return { status: response.status, body: await response.json().catch(() => undefined) };
    },
    [path, init],
  );

const pause = (page, headers = {}) =>
  ask(page, '/api/pause', {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: '{"agent":"paused-agent"}',
  });

async function servicesSeenBy(user: User) {
  const { status, body } = await ask(await signIn(user), '/api/runs');
  return status === 200 ? [...new Set(body.runs.map((run) => run.service))].sort() : status;
}

test("a team's user sees its service's runs on the page, and no form for a token", async () => {
  const page = await signIn(SUPPORT);
  await page.getByRole('table').getByText('shop-agent').first().waitFor();
  expect(await page.locator('body').innerText()).not.toMatch(/billing|Sign in|Sign out/);
  expect((await pause(page)).status).toBe(403);
});

test('an admin pauses an agent, and the audit log names the user', async () => {
  expect((await pause(await signIn({ ...ADMIN, email: 'ädmin@example.com' }))).status).toBe(200);
  await expect.poll(collector.output).toMatch(/"caller":"ädmin@example.com".*a pause was set/);
});

test.each([
  ['one group', ['platform'], ['billing', 'shop']],
  ['two groups', ['shop-support', 'Büro'], ['billing', 'shop']],
  ["a directory's name, which has commas", ['staff', DIRECTORY_GROUP], ['billing']],
  ['200 groups, as in a large company', [...Array.from({ length: 199 }, () => randomUUID()), 'shop-support'], ['shop']],
  ['only groups that are not listed', ['platform-guests', 'my platform', 'CN=Billing'], 403],
  ['no group', undefined, 403],
])('a user with %s', async (_, groups, seen) => {
  expect(await servicesSeenBy({ email: 'user@example.com', groups })).toEqual(seen);
});

test('a user without a role is told whom the collector took them for', async () => {
  const page = await signIn({ email: 'guest@example.com' });
  await expect.poll(() => page.getByRole('alert').innerText()).toContain('guest@example.com lack the role view');
});

test("headers from the browser do not add to a user's groups", async () => {
  const claimed = { 'x-forwarded-email': ADMIN.email, 'x-forwarded-groups': 'platform' };
  for (const user of [SUPPORT, { email: 'guest@example.com' }])
    expect((await pause(await signIn(user), claimed)).status).toBe(403);
});

test("past the proxy, a token works and a user's name from another address does not", async () => {
  const url = `http://${at.ui}/api/runs`;
  const named = { 'x-forwarded-email': ADMIN.email, 'x-forwarded-groups': 'platform' };
  expect((await get(url, named, { localAddress: '127.0.0.2' })).status).toBe(403);
  expect((await get(url)).status).toBe(401);
  expect((await get(url, { 'x-api-key': TOKEN })).status).toBe(200);
});

test("the stream passes the proxy as it happens, with the user's services only", async () => {
  const page = await signIn(SUPPORT);
  await page.evaluate(async () => {
    const stream = new EventSource('/api/stream');
    globalThis.streamed = [];
    stream.addEventListener('action', ({ data }) => globalThis.streamed.push(JSON.parse(data).service));
    await new Promise((resolve) => stream.addEventListener('open', resolve));
  });
  await sendRun('billing');
  await sendRun('shop');
  await expect.poll(() => page.evaluate(() => globalThis.streamed)).toEqual(['shop']);
});

test.each(['projects/p/sessions/1', 'a%2Fb?c'])('the session %s opens through the proxy', async (id) => {
  await sendRun('shop', id);
  const answer = await ask(await signIn(SUPPORT), `/api/sessions/${encodeURIComponent(id)}`);
  expect(answer.status).toBe(200);
});

test.each(['401', 'a redirect'])(
  'when a sign-in has ended and the proxy answers %s, the page leads back in',
  async (kind) => {
    const page = await signIn(SUPPORT);
    // Some proxies redirect whatever is asked for. This one does so if it is not told that JSON is wanted.
    if (kind === 'a redirect')
      await page.route('**/api/**', (route) =>
        route.continue({ headers: { ...route.request().headers(), accept: '*/*' } }),
      );
    const run = page.getByRole('table').getByText('shop-agent').first();
    await run.waitFor();
    await page.context().clearCookies();
    await page.getByRole('button', { name: 'Sign in again' }).click();
    await run.waitFor();
  },
);
