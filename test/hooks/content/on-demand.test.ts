// The hooks against a real collector's poll. What they export goes to a recording backend.
import { trace } from '@opentelemetry/api';
import { expect, test, vi } from 'vitest';
import { createHooks } from '../../../src/hooks/index.js';
import { clientOf } from '../../captures/suite.js';
import { startTestCollector } from '../../support/collector.js';
import { capturing, useWire } from '../wire.js';

const wire = useWire();
const hooks = createHooks({ captureOnDemand: true });
const WITHIN = { timeout: 15_000 };
vi.setConfig({ testTimeout: 60_000 });

async function start() {
  const collector = await startTestCollector({ labels: { tenant: 'tenant.id' } });
  vi.stubEnv('AGENTCOL_HTTP_ENDPOINT', collector.http);
  return { ...collector, ...clientOf(collector) };
}

let calls = 0;
/** Whether the content of a tool call that is made now leaves the process. */
async function isSent(using = hooks) {
  const text = `<${calls++}>`;
  await using.tool({ name: 'look', args: { text } }, () => {});
  return (await wire.text()).includes(text);
}

const inRun = ({ tenant, inner, ...options }, using = hooks) =>
  trace
    .getTracer('app')
    .startActiveSpan('request', { attributes: { 'tenant.id': tenant } }, (span) =>
      using.run(options, () => using.agent(inner ?? 'inner', () => isSent(using))).finally(() => span.end()),
    );

test.each([
  [{ user: 'ann' }, { user: 'ann' }, { user: 'bob', session: 'ann' }],
  [{ user: 'ann@example.com' }, { user: 'ann@example.com' }, { user: 'bob@example.com' }],
  [{ session: 's-1' }, { session: 's-1' }, { session: 's-2' }],
  [{ agent: 'boss' }, { agent: 'boss' }, { agent: 'other' }],
  [{ agent: 'clerk' }, { agent: 'other', inner: 'clerk' }, { agent: 'other' }],
  [{ 'label.tenant': 'acme' }, { tenant: 'acme' }, { tenant: 'other' }],
])('a capture of %o touches no other', async (target, named, other) => {
  const { post } = await start();
  await post('captures', target);
  await expect.poll(() => inRun(named), WITHIN).toBe(true);

  expect(await inRun(other)).toBe(false);
  expect(await inRun({ ...named, runConfig: capturing('NO_CONTENT') })).toBe(false);
  expect(await inRun(named, createHooks({ guardBudget: true, captureOnFailure: true }))).toBe(false);
  await post('captures/end', target);
  await expect.poll(() => inRun(named), WITHIN).toBe(false);
});

test('a capture starts and ends within a run, by the clock and without waiting for a poll', async () => {
  const { post } = await start();
  await hooks.run({ user: 'cy' }, async () => {
    expect(await isSent()).toBe(false);
    const { until } = await post('captures', { user: 'cy', for: '4s' });
    await expect.poll(isSent, WITHIN).toBe(true);
    await new Promise((resolve) => setTimeout(resolve, until + 2 - Date.now()));
    expect(await isSent()).toBe(false);
  });
});

test('nothing is captured while the collector is away', async () => {
  const { post, close } = await start();
  await post('captures', { user: 'dee' });
  await expect.poll(() => inRun({ user: 'dee' }), WITHIN).toBe(true);
  await close();
  await expect.poll(() => inRun({ user: 'dee' }), WITHIN).toBe(false);
});
