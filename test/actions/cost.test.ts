import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { waitForUpdate } from '@pydantic/genai-prices';
import { expect, test } from 'vitest';
import { formatCost, formatFacts } from '../../src/cli/format.js';
import { parseConfig } from '../../src/config/load.js';
import { ATTR } from '../../src/conventions.js';
import { cost } from '../../src/web/format.js';
import { startTestCollector, temporaryDirectory } from '../support/collector.js';
import { newTrace, startLedger } from '../support/ledger.js';
import { traces } from '../support/otlp.js';

async function actionsOf(calls, settings = {}) {
  const { ledger, send } = await startLedger({ temporary: true, ...settings });
  await send(calls);
  return Promise.all(calls.map(async ({ traceId }) => (await ledger.run(traceId)).actions[0]));
}

const call = (model, attributes = {}, input = 1000, output = 100) =>
  newTrace().model(input, output, { model, attributes });

test('own prices win over a stated cost, and that over the table', async () => {
  const stated = (usd) => ({ [ATTR.statedCost]: usd });
  const calls = [
    call('mine', stated(9)),
    call('gpt-4o', stated(9)),
    call('gpt-4o'),
    call('gpt-4o', stated(0)),
    call('acme', stated(0)),
    call('acme', stated(0.5), 0, 0),
    call('gpt-4o', {}, 0, 0),
  ];
  expect(await actionsOf(calls, { prices: [{ model: 'mine', input: 1000, output: 0 }] })).toMatchObject([
    { cost_usd: 1, cost_source: 'own' },
    { cost_usd: 9, cost_source: 'stated' },
    { cost_usd: 0.0035, cost_source: 'table' },
    { cost_usd: 0, cost_source: 'stated' },
    { cost_usd: undefined, cost_source: undefined, unpriced: true },
    { cost_usd: 0.5, cost_source: 'stated', no_usage: undefined },
    { cost_usd: undefined, no_usage: true },
  ]);
});

test('a cost says when the sender did not tell whether the cache was used', async () => {
  const calls = [call('gpt-5', {}, 2000), call('gpt-5', { [ATTR.cacheReadTokens]: 0 }, 2000), call('gpt-5', {}, 500)];
  const facts = (await actionsOf(calls)).map(formatFacts);
  expect(facts.map((line) => line.includes('cache use unknown'))).toEqual([true, false, false]);
});

test('each kind of token and each tier has its rate', async () => {
  const actions = await actionsOf([
    call('claude-sonnet-4-5', { [ATTR.cacheWriteTokens]: 1000, [ATTR.cacheWrite1hTokens]: 600 }, 1000, 0),
    call('gpt-audio-mini', { [ATTR.audioInputTokens]: 900, [ATTR.audioOutputTokens]: 50 }),
    call('gpt-image-1', { [ATTR.imageInputTokens]: 800 }),
    ...['default', 'priority', 'flex', 'batch'].map((tier) => call('gpt-5', { [ATTR.serviceTier]: tier })),
  ]);
  expect(actions.map((action) => action.cost_usd)).toEqual([
    0.0051, 0.01018, 0.013, 0.00225, 0.0045, 0.001125, 0.001125,
  ]);
  expect(actions.slice(3, 5).map((action) => action.service_tier)).toEqual([undefined, 'priority']);
});

test('a tier without a rate is unpriced, not priced as the standard one', async () => {
  const at = (tier, model, time?) =>
    newTrace(time).model(1000, 100, { model, attributes: { [ATTR.serviceTier]: tier } });
  const calls = [
    at('scale', 'gpt-5'),
    at('priority', 'claude-sonnet-4-5'),
    at('priority', 'gpt-5', Date.UTC(2026, 0, 1)),
    at('standard_only', 'claude-sonnet-4-5'),
    at('scale', 'gpt-4o'),
  ];
  const actions = await actionsOf(calls, { prices: [{ model: 'gpt-4o', service_tier: 'scale', input: 1, output: 0 }] });
  expect(actions.map((action) => action.unpriced ?? action.cost_usd)).toEqual([true, true, true, 0.0045, 0.001]);
});

test("a provider's own tools are priced, or else flagged", async () => {
  const usage = { input_tokens: 1000, output_tokens: 100 };
  const answered = (model, response) =>
    call(model, { 'openinference.span.kind': 'LLM', 'output.value': JSON.stringify({ usage, ...response }) });
  const searches = (count) => ({ usage: { ...usage, server_tool_use: { web_search_requests: count } } });
  const search = (type) => ({ type: 'web_search_call', action: { type } });
  const calls = [
    answered('claude-sonnet-4-5', searches(0)),
    answered('claude-sonnet-4-5', searches(2)),
    answered('gpt-5', { output: [search('search'), search('open_page')] }),
    answered('gpt-5', { output: [{ type: 'code_interpreter_call' }] }),
    answered('gemini-2.5-flash', { candidates: [{ groundingMetadata: { webSearchQueries: ['a'] } }] }),
    answered('with-rate', searches(2)),
    answered('without-rate', searches(2)),
  ];
  const prices = [
    { model: 'with-rate', input: 0, output: 0, web_search: 5 },
    { model: 'without-rate', input: 1, output: 1 },
  ];
  expect((await actionsOf(calls, { prices })).map(({ cost_usd, unpriced }) => [cost_usd, unpriced])).toEqual([
    [0.0045, undefined],
    [0.0245, undefined],
    [0.01225, undefined],
    [0.00225, true],
    [0.00055, true],
    [0.01, undefined],
    [0.0011, true],
  ]);
});

test('the host in the requested name decides, whatever name answers', async () => {
  const via = (requested, answered) => call(requested, { [ATTR.provider]: 'openai', [ATTR.responseModel]: answered });
  const actions = await actionsOf([
    via('ollama_chat/deepseek-r1', 'deepseek-r1'),
    via('hosted_vllm/deepseek-r1', 'deepseek-r1'),
    via('deepinfra/deepseek-r1', 'deepseek-r1'),
    via('deepseek-r1:8b', 'deepseek-r1:8b'),
    via('openrouter/deepseek/deepseek-r1:free', 'deepseek/deepseek-r1'),
    via('groq/openai/gpt-oss-120b', 'openai/gpt-oss-120b'),
    via('team/gpt-4o', 'gpt-4o-2024-08-06'),
  ]);
  expect(actions.map((action) => action.cost_usd ?? 'unpriced')).toEqual([
    ...Array(4).fill('unpriced'),
    0,
    0.00021,
    0.0035,
  ]);
});

test('a dated release counts under the requested name, and another model under its own', async () => {
  const pairs = [
    ['gpt-4o', 'gpt-4o-2024-08-06'],
    ['claude-3-5-haiku-latest', 'claude-3-5-haiku-20241022'],
    ['models/gemini-2.0-flash', 'gemini-2.0-flash-001'],
  ];
  const others = [
    ['gpt-4o', 'gpt-4o-mini-2024-07-18'],
    ['auto', 'gpt-4o'],
  ];
  const calls = [...pairs, ...others].map(([model, answered]) => call(model, { [ATTR.responseModel]: answered }));
  expect((await actionsOf(calls)).map((action) => [action.model, action.response_model])).toEqual([
    ...pairs,
    ...others.map(([, answered]) => [answered, undefined]),
  ]);
});

test('a call keeps its cost and its source when prices change', async () => {
  const first = await startLedger({ prices: [{ model: 'gpt-4o', input: 1000, output: 0 }] });
  const trace = newTrace();
  const parent = trace.agent('a');
  await first.send([
    trace.model(1000, 0, { parent, at: 1, model: 'gpt-4o' }),
    trace.model(1000, 0, { parent, at: 2, attributes: { [ATTR.statedCost]: 2 } }),
    trace.model(1000, 0, { parent, at: 3 }),
  ]);
  await first.ledger.close();
  const prices = [{ model: '*', input: 7, output: 7 }];
  const { ledger, send } = await startLedger({ storage: { directory: first.directory }, prices });
  await send([parent]);
  expect((await ledger.run(trace.traceId)).actions.slice(1)).toMatchObject([
    { cost_usd: 1, cost_source: 'own' },
    { cost_usd: 2, cost_source: 'stated' },
    { cost_usd: 0.00015, cost_source: 'table' },
  ]);
});

function tableFile(text) {
  const file = join(temporaryDirectory(), 'prices.json');
  writeFileSync(file, text);
  return file;
}
const tableWith = (prices) =>
  JSON.stringify([{ id: 'openai', models: [{ id: 'gpt-9', match: { equals: 'gpt-9' }, prices }] }]);

test('a newer table is asked first, and the built-in one for the rest', async () => {
  const dated = [
    { prices: { input_mtok: 1 } },
    { constraint: { start_date: '2026-01-01' }, prices: { input_mtok: 1000 } },
  ];
  const collector = await startTestCollector({ price_table: tableFile(`\uFEFF${tableWith(dated)}\r\n`) });
  await collector.send({ body: traces([call('gpt-9'), call('gpt-4o')]) });
  await expect.poll(() => collector.api('summary')).toMatchObject({ cost_usd: 1.0035, unpriced_calls: 0 });
  expect(await actionsOf([call('gpt-9')])).toMatchObject([{ unpriced: true }]);
});

test('the whole built-in table is accepted as a file', async () => {
  const { config } = parseConfig(`price_table: ${tableFile(JSON.stringify(await waitForUpdate()))}`);
  expect(config.price_table.map(({ id }) => id)).toContain('groq');
});

test.each([
  ['{}', 'give a list of providers'],
  ['[', 'JSON'],
  [tableWith({ input_mtok: null, output_mtok: 3 }), '[0].models[0].prices'],
  [tableWith({ input_mtok: '3' }), '[0].models[0].prices'],
])('the table %s is refused', (text, message) => {
  expect(() => parseConfig(`price_table: ${tableFile(text)}`)).toThrow(message);
});

test('a total says what it leaves out, in the API, the metrics, the command line and the page', async () => {
  const collector = await startTestCollector();
  await collector.send({ body: traces([call('gpt-4o'), call('acme'), call('gpt-4o', {}, 0, 0)]) });
  await expect.poll(() => collector.api('summary')).toMatchObject({ unpriced_calls: 1, calls_without_usage: 1 });
  const summary = await collector.api('summary');
  expect(formatCost(summary)).toBe('$0.0035 + 1 unpriced + 1 without usage');
  expect(cost(summary)).toBe('$0.0035 + unknown');
  await expect.poll(collector.scrape).toMatch(/^agent_calls_without_usage_total\{.*model="gpt-4o".*\} [01]$/m);
});
