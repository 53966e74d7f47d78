import { expect, onTestFinished, test } from 'vitest';
import { ATTR, CONTENT } from '../../../src/conventions.js';
import { startBackend } from '../../support/backend.js';
import {
  action,
  DAY,
  makeRun,
  model,
  openEverything,
  openTab,
  openTabOf,
  refund,
  startStage,
  tool,
  tracked,
} from './stage.js';

const card = (page, text) => page.locator('.card', { hasText: text });

test('a run without content tells its story, with names and types, and how to capture more', async () => {
  const { page, send, sees } = await startStage({ ui: { jaeger_url: 'http://jaeger.example:16686' } });
  const run = refund();
  await send(run);
  await page.goto(`/runs/${run.invocation}`);
  await sees('Checked order status → tried to delete order but was blocked by the read only policy', '.story');
  for (const text of [
    'check_order_status(order_id: string)',
    'transaction_amount = 150',
    'receipt.pdf, version 2',
    'billing agent',
  ]) {
    await sees(text, '.card');
  }
  expect(await page.locator('.card').count()).toBe(10);
  expect(await page.locator('.card-body').count()).toBe(0);
  expect(await page.getByRole('link', { name: 'Open in Jaeger' }).getAttribute('href')).toBe(
    `http://jaeger.example:16686/trace/${run.id}`,
  );
  await sees('Content was not captured.');
  await page.getByText('How to capture it for one run').click();
  await sees("captureMessageContent: 'SPAN_AND_EVENT'");
});

test('under sampling, only a run whose trace went to Jaeger links there', async () => {
  const backend = await startBackend();
  onTestFinished(backend.close);
  const { page, send, sees } = await startStage({
    ui: { jaeger_url: 'http://jaeger.example:16686' },
    exporters: { 'otlp_http/jaeger': { endpoint: backend.httpUrl, sample: { wait: '1s' } } },
  });
  const links = page.getByRole('link', { name: 'Open in Jaeger' });
  const [fine, escalated] = [makeRun([model()]), refund()];
  await send(fine);
  await page.goto(fine.path);
  await sees('Left out', '.figures dd');
  await openEverything(page);
  expect(await links.count()).toBe(0);

  await send({ ...escalated, spans: escalated.spans.slice(0, -1) });
  await page.goto(escalated.path);
  await sees('Not decided', '.figures dd');
  expect(await links.count()).toBe(0);
  await send(escalated);
  await sees('Kept', '.figures dd');
  await openEverything(page);
  expect(await links.count()).toBe(11);
});

test("a run's labels are shown", async () => {
  const { page, send, sees } = await startStage({ labels: { tenant: 'tenant.id' } });
  const run = makeRun([model()], { ending: { 'tenant.id': '<b>acme</b>' } });
  await send(run);
  await page.goto(run.path);
  await sees('<b>acme</b>', '.figures dd');
});

test('content is redacted, and the text of a tool enters the document only on request', async () => {
  const { page, send, sees } = await startStage();
  const run = refund({ mode: 'SPAN_AND_EVENT' });
  await send(run);
  await page.goto(run.path);
  await sees('Write to [REDACTED:email]');
  await sees('check_order_status(order_id: "ORD-7")');
  await card(page, 'checked order status').getByRole('button').click();
  const folded = page.getByRole('button', { name: 'From the tool check_order_status' });
  expect(await folded.innerText()).toMatch(/1 field \(status\)\s+Untrusted/);
  expect(await page.content()).not.toContain('lost at sea');
  await folded.click();
  await sees('lost at sea');
});

test('the four tabs show events, request, response and graph, each at an address of its own', async () => {
  const { page, send, sees } = await startStage();
  const run = refund({ mode: 'SPAN_ONLY' });
  await send(run);
  await page.goto(run.path);

  await openTabOf(page, 'Events');
  await expect.poll(() => page.locator('a.event').count()).toBe(10);
  await page.getByRole('navigation', { name: 'Filter by kind' }).getByRole('link', { name: 'Tool call' }).click();
  await page.reload();
  await expect.poll(() => page.locator('a.event code').allInnerTexts()).toEqual(['check_order_status', 'delete_order']);
  const [track, bar] = await Promise.all(
    ['.event-track', '.event-bar'].map((one) => page.locator(one).first().boundingBox()),
  );
  expect((bar.x - track.x) / track.width).toBeCloseTo(0.3, 1);

  await openTabOf(page, 'Request');
  for (const text of ['I want $150 back', 'Be brief.', '0.25', 'chat-1', run.id]) await sees(text, '.columns');
  await openTabOf(page, 'Response');
  for (const text of ['A colleague will call.', 'From the tool check_order_status', '1,000', '$0.0035'])
    await sees(text, '.columns');

  await openTabOf(page, 'Graph');
  await sees('support_agent handed off to billing_agent');
  await page.locator('.node', { hasText: '1 blocked' }).click();
  await sees('read_only', '.card.target .card-body');
});

test('cards and state changes stream in while the run is going, and an open card stays open', async () => {
  const { page, send, sees } = await startStage();
  // Without the page's timers, only the stream can bring news.
  await page.addInitScript(() => {
    const original = setTimeout;
    window.setInterval = () => 0;
    window.setTimeout = (work, ms) => (ms >= 2000 ? 0 : original(work, ms));
  });
  const run = makeRun([tool('check_inventory'), action('state_change', tracked('current_step', 'packing'))]);
  await page.goto(run.path);
  await sees('The record has no run with this id');
  await send(run, run.spans.slice(0, 1));
  await sees('Running');
  await card(page, 'checked inventory').getByRole('button').click();
  await send(run, run.spans.slice(1, 2));
  await sees('current_step = "packing"');
  await send(run, run.spans.slice(2));
  await sees('Done', '.heading');
  expect(await card(page, 'checked inventory').locator('.card-body').count()).toBe(1);
});

test('a run whose end never came is unfinished, not running', async () => {
  const { page, send, sees } = await startStage();
  const run = makeRun([tool('check_inventory')], { time: Date.now() - DAY });
  await send(run, run.spans.slice(0, 1));
  await page.goto(run.path);
  await sees('Unfinished', '.heading');
});

test('a run of 10,000 actions keeps few of them in the document, and a link reaches any', async () => {
  const { collector, page, send, sees } = await startStage({ alerts: { builtin: { ToolLoop: false } } });
  const actions = Array.from({ length: 9999 }, (_, index) => (index % 2 ? model() : tool(`read_page_${index % 500}`)));
  actions[8000] = tool('delete_everything', {}, { [ATTR.outcome]: 'blocked' });
  actions[9998] = tool('send_report');
  const run = makeRun(actions);
  await send(run);
  await page.goto(run.path);
  await sees('Actions\n10,000', '.tabs');
  await page.keyboard.press('End');
  await sees('sent report', '.card');
  expect(await page.locator('.card').count()).toBeLessThan(200);

  await page.getByRole('link', { name: 'Needing attention (1)' }).click();
  await expect.poll(() => page.locator('.card').count()).toBe(1);
  const other = await openTab(collector.ui);
  await other.goto(await page.getByRole('link', { name: 'Link to this action' }).getAttribute('href'));
  const top = async () => (await other.locator('.card.target:has(.card-body)').boundingBox()).y;
  await expect.poll(async () => Math.abs((await top()) - 400)).toBeLessThan(300);

  await openTabOf(page, 'Events');
  await sees('read_page_0');
  expect(await page.locator('.event').count()).toBeLessThan(200);
  await openTabOf(page, 'Graph');
  await sees('delete_everything', '.node');
  await sees('The least used tools are left out.');
});

test('content that was cut short in a large run is fetched whole when its card opens', async () => {
  const { page, send, sees } = await startStage();
  const result = `${'word '.repeat(4000)}the very end`;
  const run = makeRun(
    Array.from({ length: 100 }, (_, n) => tool('read_page', { n }, { [CONTENT.result]: result })),
    { mode: 'SPAN_ONLY' },
  );
  await send(run);
  await page.goto(run.path);
  await card(page, 'read page').first().getByRole('button').click();
  await page.getByRole('button', { name: '20,012 characters' }).click();
  await page.getByRole('button', { name: 'Show all' }).click();
  await sees('the very end');
});

test.each([
  ['Content was not permitted.', { processors: { capture: { max: 'NO_CONTENT' } } }],
  ['Content has expired.', { storage: { retention: { content: '2s' } } }],
])('says "%s"', async (why, settings) => {
  const { collector, page, send, sees } = await startStage(settings);
  const run = refund({ mode: 'SPAN_ONLY' });
  await send(run);
  await expect
    .poll(async () => (await collector.api(`runs/${run.id}`)).actions?.every(({ content }) => content.length === 0))
    .toBe(true);
  await page.goto(run.path);
  await sees(why);
  expect(await page.content()).not.toContain('$150');
});

test('a token is asked for, and decides whether content and the pause button show', async () => {
  const token = (name) => name.padEnd(24, '-');
  const tokens = ['view', 'admin'].map((name) => ({ name, token: token(name), roles: [name] }));
  const budgets = [{ agent: 'support_agent', usd: 1 }];
  const { page, send, sees } = await startStage({ access: { tokens }, alerts: { budgets } });
  const run = refund({ mode: 'SPAN_ONLY' });
  await send(run);
  await page.goto(run.path);
  await page.getByLabel('Token').fill('a guess');
  await page.keyboard.press('Enter');
  await sees('does not know this token');
  await page.getByLabel('Token').fill(token('view'));
  await page.keyboard.press('Enter');
  await sees('Content is not permitted for your token.');
  await page.getByRole('link', { name: 'Overview' }).click();
  await sees('of $1.00');
  expect(await page.getByRole('button', { name: 'Pause' }).count()).toBe(0);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await sees('Sign in');
  await page.goto(`/#token=${token('admin')}`);
  await page.getByRole('button', { name: 'Pause' }).waitFor();
  expect(page.url()).not.toContain('token');
  await page.goto(run.path);
  await sees('I want $150 back');
});
