import { describe, expect, test } from 'vitest';
import { Refusal } from '../../src/otlp/refusal.js';
import { foundOnDisk, startTestCollector } from '../support/collector.js';
import { recordsOf } from '../support/otlp.js';
import { post, RECEIPT, startTestReceivers } from '../support/receivers.js';

const PRICES = [{ model: 'house-model', input: 1, output: 10 }];
const event = (event_type, metadata?, rest = {}) => ({ agent_id: 'researcher', event_type, metadata, ...rest });
const call = (metadata?) =>
  event('llm_call', metadata, { model: 'house-model', input_tokens: 1e6, output_tokens: 1e5 });

async function send({ http }, body, headers = {}) {
  const text = typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
  const answer = await post(`${http}/events`, text, { 'content-type': 'application/json', ...headers });
  return { status: answer.status, ...JSON.parse(answer.text) };
}

const spansOf = ({ taken }) => taken.flatMap(({ bytes }) => recordsOf('traces', bytes));
/** Numbers each value by its first appearance. */
const pattern = (values) => values.map((value) => [...new Set(values)].indexOf(value));

describe('through a whole collector', () => {
  test('start and end bracket a run, and only model calls cost', async () => {
    const collector = await startTestCollector({ prices: PRICES });
    await send(collector, event('agent_start', { session_id: 's-1' }));
    expect(await send(collector, call())).toMatchObject({
      status: 200,
      ok: true,
      cost_usd: 2,
      paused: false,
      total_cost_24h: 2,
    });
    const tool = event('tool_call', undefined, { tool_name: 'search', model: 'house-model', input_tokens: 1e6 });
    const rest = [tool, call(), event('agent_end', { error: 'ran out of ideas' })];
    expect(await send(collector, rest)).toMatchObject({ cost_usd: 2, total_cost_24h: 4 });

    await expect
      .poll(() => collector.api('runs'))
      .toMatchObject({
        runs: [
          {
            agent: 'researcher',
            session_id: 's-1',
            outcome: 'error',
            in_progress: false,
            cost_usd: 4,
            tool_calls: { search: 1 },
          },
        ],
      });
    const { actions } = await collector.api(`runs/${(await collector.api('runs')).runs[0].id}`);
    expect(actions.map(({ kind }) => kind)).toEqual(['agent', 'model_call', 'tool_call', 'model_call']);
    expect(foundOnDisk(collector.directory, ['ran out of ideas'])).toEqual([]);
  });

  test('a retry counts once, also after its run has ended and the collector has restarted', async () => {
    const first = await startTestCollector({ prices: PRICES });
    const key = { 'idempotency-key': 'k-1' };
    await send(first, event('agent_start'));
    await send(first, [call(), call()], key);
    await send(first, call({ event_id: 'e-1' }));
    await first.close();

    const second = await startTestCollector({ prices: PRICES, storage: { directory: first.directory } });
    await send(second, event('agent_end'));
    await send(second, [call(), call()], key);
    await send(second, call({ event_id: 'e-1' }), { 'idempotency-key': 'k-2' });
    await send(second, call());
    await send(second, call());
    await expect.poll(() => second.api('summary')).toMatchObject({ runs: 3, model_calls: 5, cost_usd: 10 });
  });

  test.each(['SPAN_ONLY', 'EVENT_ONLY'])('metadata is kept under %s, and redacted', async (mode) => {
    const collector = await startTestCollector();
    const metadata = {
      note: 'kept note',
      password: 'PLANTED_1',
      state: { 'temp:otp': 'PLANTED_2' },
      to: 'ann@example.com',
    };
    await send(collector, call({ ...metadata, run_id: 'r-1', 'agentcol.capture.mode': mode }));
    await expect.poll(async () => JSON.stringify(await collector.api('runs/r-1'))).toContain('kept note');
    expect(foundOnDisk(collector.directory, ['PLANTED', 'ann@example.com'])).toEqual([]);
  });
});

describe('joining', () => {
  test('goes by run id, else by session, else by agent', async () => {
    const stand = await startTestReceivers();
    await send(stand, [
      event('agent_start', { run_id: 'r' }),
      event('agent_start', { session_id: 'a' }),
      event('agent_start', { session_id: 'b' }),
      call({ session_id: 'a' }),
      call({ run_id: 'r' }),
      event('agent_end'),
      call(),
      { ...call(), agent_id: 'other' },
    ]);
    expect(pattern(spansOf(stand).map(({ traceId }) => traceId))).toEqual([0, 1, 2, 1, 0, 2, 1, 3]);
  });

  test('a request that was refused leaves its run open for the retry', async () => {
    const stand = await startTestReceivers();
    await send(stand, event('agent_start'));
    stand.answer = () => Promise.reject(new Refusal('unavailable', 'full'));
    expect((await send(stand, [event('agent_end'), event('agent_start')])).status).toBe(503);
    stand.answer = async () => RECEIPT;
    await send(stand, event('agent_end'));
    expect(pattern(spansOf(stand).map(({ traceId }) => traceId))).toEqual([0, 0, 1, 0]);
  });

  test('a retry is the same span, byte for byte', async () => {
    const stand = await startTestReceivers();
    for (const key of ['k', 'k', 'other']) await send(stand, call(), { 'idempotency-key': key });
    expect(pattern(stand.taken.map(({ bytes }) => bytes.toString('hex')))).toEqual([0, 0, 1]);
  });
});

test('keeps the digits of a long number', async () => {
  const collector = await startTestCollector({ processors: { capture: { default: 'SPAN_ONLY' } } });
  const metadata = '{"run_id":1790123456789012345,"order":[1790123456789012399,1.5]}';
  await send(collector, `{"agent_id":"a","event_type":"tool_call","metadata":${metadata}}`);
  await expect
    .poll(async () => JSON.stringify(await collector.api('runs/1790123456789012345')))
    .toContain('1790123456789012399');
});

test('reads events as people save them', async () => {
  const stand = await startTestReceivers();
  const line = '{"Agent_ID":"café","EVENT_TYPE":"LLM_Call","input_tokens":"12","model":null,"extra":1}';
  await send(stand, `\ufeff\r\n${line}\r\n\r\n${line}\r\n`, { 'content-type': 'application/x-ndjson' });
  await send(stand, JSON.stringify([JSON.parse(line)], null, 2), {
    'content-type': 'application/x-www-form-urlencoded',
  });
  const attributes = { 'gen_ai.agent.name': 'café', 'gen_ai.usage.input_tokens': 12, 'gen_ai.usage.output_tokens': 0 };
  expect(spansOf(stand)).toMatchObject(Array(3).fill({ attributes }));
});

test.each([
  ['', 'the body is empty'],
  [{ event_type: 'llm_call' }, 'agent_id is required'],
  [{ agent_id: 'a' }, 'event_type is required'],
  [[call(), event('SECRET')], 'event 2: event_type must be one of llm_call'],
  [{ ...call(), input_tokens: -1 }, 'input_tokens must be a whole number'],
  [{ ...call(), output_tokens: 1.5 }, 'output_tokens must be a whole number'],
  [{ ...call(), model: ['SECRET'] }, 'model must be a string'],
  [call('SECRET'), 'metadata must be an object'],
  [call({ run_id: { SECRET: 1 } }), 'metadata.run_id must be a string'],
  [call({ deep: JSON.parse('['.repeat(99) + ']'.repeat(99)) }), 'metadata nests deeper'],
  [`${JSON.stringify(call())}\n\n{"agent_id": SECRET}`, 'line 3: not valid JSON'],
  [`${JSON.stringify(call())}\nSECRET`, 'line 2: not valid JSON'],
  [`${JSON.stringify(call(), null, 2)}\n`.repeat(2), 'more follows the first value'],
  [Buffer.from('{"agent_id":"café","event_type":"llm_call"}', 'latin1'), 'not in UTF-8'],
  [Buffer.from(`\ufeff${JSON.stringify(call())}`, 'utf16le'), 'not in UTF-8'],
])('names what is wrong, and takes nothing (%#)', async (body, cause) => {
  const stand = await startTestReceivers();
  const answer = await send(stand, body);
  expect(answer).toMatchObject({ status: 400, message: expect.stringContaining(cause) });
  expect(answer.message).not.toContain('SECRET');
  expect(stand.taken).toEqual([]);
});

test('a large request gives the spans and the refusals of a small one', async () => {
  const stand = await startTestReceivers();
  const events = [
    call({ event_id: 'a', note: 'é'.repeat(1000) }),
    call({ event_id: 'b', 'agentcol.capture.mode': 'EVENT_ONLY', list: [1, { deep: true }] }),
  ];
  const padded = (body) => JSON.stringify(body) + ' '.repeat(3 * 2 ** 20);
  for (const body of [events, padded(events)]) expect((await send(stand, body)).status).toBe(200);
  const spans = spansOf(stand);
  expect(spans).toHaveLength(4);
  expect(spans.slice(2)).toEqual(spans.slice(0, 2));
  const invalid = [call(), event('no such type')];
  expect(await send(stand, padded(invalid))).toEqual({ ...(await send(stand, invalid)), status: 400 });
});

test('refuses more events than the limit', async () => {
  expect((await send(await startTestReceivers(), Array(10_001).fill(call()))).status).toBe(413);
});
