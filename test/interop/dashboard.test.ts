// Every query of the Grafana dashboard, asked of real Prometheus about traffic whose figures are known.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { newTrace } from '../support/ledger.js';
import { traces } from '../support/otlp.js';
import { getJson } from './programs/server.js';
import { startStack } from './stack.js';

const dashboard = JSON.parse(readFileSync(new URL('../../config/grafana/dashboard.json', import.meta.url), 'utf8'));
const panels = dashboard.panels.filter((panel) => panel.type !== 'row');
const FAILED = { status: { code: 2 } };
/** Rates are taken over an hour that holds all of the traffic. */
const MINUTES = 60;
/** Prometheus extrapolates an increase beyond its samples, by less the more it has. */
const TOLERANCE = 0.15;

const between = (least: number, most: number) => expect.toSatisfy((value) => value >= least && value <= most);
const about = (value: number) => between(value * (1 - TOLERANCE), value * (1 + TOLERANCE));

let stack;

async function send(body: Buffer) {
  const headers = { 'content-type': 'application/x-protobuf' };
  return (await fetch(`${stack.collector.otlpUrl}/v1/traces`, { method: 'POST', headers, body })).status;
}

function busyRun() {
  const trace = newTrace(Date.now() - 10_000);
  const parent = trace.agent('helper', { ms: 3000, attributes: { 'gen_ai.conversation.id': 'session' } });
  return [
    parent,
    trace.model(1000, 100, { parent, ms: 500, attributes: { 'agentcol.usage.cost_usd': 3 } }),
    trace.model(0, 0, { parent, at: 510, ms: 500, ...FAILED }),
    trace.model(40, 10, { parent, at: 1100, ms: 100, model: 'homemade-7b' }),
    trace.tool('search', { parent, at: 1300, ms: 30 }),
    trace.tool('search', { parent, at: 1400, ms: 30, ...FAILED }),
    trace.tool('search', { parent, at: 1500, attributes: { 'agentcol.action.outcome': 'blocked' } }),
    trace.action('escalation', {}, { parent, at: 1600 }),
    trace.action('handoff', { 'gen_ai.transfer.target.name': 'billing' }, { parent, at: 1700 }),
    trace.action('state_change', { 'agentcol.state.tracked.current_step': 'approval' }, { parent, at: 1800 }),
  ];
}

const bareRun = (agent: string, options = {}) => [newTrace(Date.now() - 10_000).agent(agent, { ms: 3000, ...options })];

beforeAll(async () => {
  stack = await startStack();
  // The collector's own counters must be scraped before they move.
  while ((await stack.prometheus.query('up == 1')).length === 0) await new Promise((done) => setTimeout(done, 200));
  await send(traces([...busyRun(), ...bareRun('helper', FAILED)]));
  await send(traces([...bareRun('clerk'), ...bareRun('clerk')], { service: 'office' }));
  await send(Buffer.from('no protobuf'));
});
afterAll(() => stack?.stop());

/** As Grafana fills in its variables. */
function interpolate(text: string, chosen = {}): string {
  const defaults = dashboard.templating.list.map(({ name, allValue }) => [name, allValue]);
  const values = { ...Object.fromEntries(defaults), __range: '1h', __rate_interval: '1h', ...chosen };
  return text.replace(/\$(\w+)/g, (_, name) => values[name]);
}

/** A panel's values by their legends. A stat has one value, or none if it is unknown. */
async function shown(title: string, chosen = {}) {
  const values = {};
  for (const { expr, legendFormat = 'value' } of panels.find((panel) => panel.title === title).targets) {
    for (const { labels, value } of await stack.prometheus.query(interpolate(expr, chosen))) {
      const legend = legendFormat.replace('{{instance}}', 'collector').replace(/{{(\w+)}}/g, (_, name) => labels[name]);
      values[legend] = value;
    }
  }
  return values;
}

const [HELPER, CLERK, MINI, HOMEMADE] = ['helper (shop)', 'clerk (office)', 'gpt-4o-mini', 'homemade-7b'];
const EXPECTED = {
  Invocations: { value: about(4) },
  'Failed invocations': { value: about(0.25) },
  Cost: { value: about(3) },
  'Calls without a cost': { value: about(1) },
  Tokens: { value: about(1150) },
  Escalations: { value: about(1) },
  'Invocations a minute': { [HELPER]: about(2 / MINUTES), [CLERK]: about(2 / MINUTES) },
  'Share of invocations that fail': { [HELPER]: about(0.5), [CLERK]: 0 },
  'Invocation time, p95': { [HELPER]: about(3), [CLERK]: about(3) },
  'Cost an hour by agent': { [HELPER]: about(3) },
  'Handoffs a minute': { 'helper to billing': about(1 / MINUTES) },
  'Waiting sessions': { approval: 1 },
  'Cost an hour by model': { [MINI]: about(3) },
  'Tokens a minute': {
    [`${MINI} input`]: about(1000 / MINUTES),
    [`${MINI} output`]: about(100 / MINUTES),
    [`${HOMEMADE} input`]: about(40 / MINUTES),
    [`${HOMEMADE} output`]: about(10 / MINUTES),
  },
  'Share of model calls that fail': { [MINI]: about(0.5), [HOMEMADE]: 0 },
  'Model time, p95': { [MINI]: between(0.32, 0.64), [HOMEMADE]: between(0.08, 0.16) },
  'Tool calls a minute': { search: about(3 / MINUTES) },
  'Share of tool calls that fail': { search: about(0.5) },
  'Tool time, p95': { search: between(0.02, 0.04) },
  'Records taken a minute': { traces: about(13 / MINUTES), logs: 0, metrics: 0 },
  'Refused requests a minute': expect.objectContaining({ malformed: about(1 / MINUTES), unavailable: 0 }),
  'Records given up a minute': { 'otlp_http/jaeger': 0, 'otlp_http/prometheus': 0, queue: 0 },
  'Exporter delay': { 'otlp_http/jaeger': 0, 'otlp_http/prometheus': 0 },
  'Queue in use': { collector: between(0, 0.01) },
  'Main thread busy': { collector: between(Number.MIN_VALUE, 1) },
};

test.each(panels.map((panel) => panel.title))('%s', async (title) => {
  await expect.poll(() => shown(title)).toEqual(EXPECTED[title]);
});

test('with a service chosen, what it never reported is unknown, and what did not happen is zero', async () => {
  const office = (title) => shown(title, { service: 'office' });
  await expect.poll(() => office('Invocations')).toEqual({ value: about(2) });
  for (const title of ['Cost', 'Tokens', 'Tool calls a minute']) expect(await office(title)).toEqual({});
  for (const title of ['Failed invocations', 'Escalations']) expect(await office(title)).toEqual({ value: 0 });
});

test("the variables offer the services, and the chosen service's agents", async () => {
  async function options(name: string, chosen = {}) {
    const { query } = dashboard.templating.list.find((variable) => variable.name === name);
    const [, selector, label] = /^label_values\((.*), (\w+)\)$/.exec(interpolate(query, chosen));
    const parameters = new URLSearchParams({ 'match[]': selector });
    return (await getJson(`${stack.prometheus.url}/api/v1/label/${label}/values?${parameters}`)).data;
  }
  await expect.poll(() => options('service')).toEqual(['office', 'shop']);
  expect(await options('agent', { service: 'office' })).toEqual(['clerk']);
});

test('while Jaeger is down, its delay and the queue grow', async () => {
  await stack.jaeger.stop();
  await send(traces(bareRun('helper')));
  await expect.poll(async () => (await shown('Exporter delay'))['otlp_http/jaeger']).toBeGreaterThan(0);
  await expect.poll(() => shown('Queue in use')).toEqual({ collector: between(Number.MIN_VALUE, 0.01) });
});
