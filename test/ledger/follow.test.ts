import { expect, onTestFinished, test, vi } from 'vitest';
import { followQueue } from '../../src/ledger/follow.js';
import { openQueue } from '../../src/queue/queue.js';
import { NOON, newTrace, scratchDirectory, startLedger } from '../support/ledger.js';
import { logs, traces } from '../support/otlp.js';
import { DAY, smallRun } from './suite.js';

async function start(directory = scratchDirectory()) {
  const { ledger, observability, toBatch } = await startLedger({ storage: { directory } });
  const consumers = [{ name: 'ledger', onFull: 'refuse' }];
  const settings = { directory, maxBytes: 1 << 30, contentRetentionMs: 86_400_000, consumers };
  const queue = await openQueue(settings, { ...observability, narrow: (batch) => batch });
  const consumer = queue.consumer('ledger');
  const follower = followQueue(ledger, consumer, observability);
  async function close() {
    for (const part of [follower, ledger, queue]) await part.close();
  }
  onTestFinished(close);
  const append = (spans = smallRun()) => queue.append(toBatch({ signal: 'traces', bytes: traces(spans) }));
  return { directory, ledger, queue, consumer, follower, observability, toBatch, append, close };
}

test('what is queued is recorded once, over a restart', async () => {
  const first = await start();
  expect(await first.follower.reached(await first.append(), 20_000)).toBe(true);
  await first.follower.close();
  const position = await first.append();
  expect(await first.follower.reached(position, 20_000)).toBe(false);
  await first.close();

  const { ledger, follower, consumer } = await start(first.directory);
  expect(await follower.reached(position, 20_000)).toBe(true);
  expect((await ledger.summary()).runs).toBe(2);
  await expect.poll(() => consumer.cursor()).toBe(position);
});

test('a commit that fails is reported and tried again', async () => {
  const { ledger, follower, append } = await start();
  let full = true;
  ledger.onReview(async () => {
    if (full) throw new Error('disk is full');
  });
  const position = await append();
  await expect.poll(() => follower.problem()).toBe('cannot write the ledger: disk is full');
  expect(await follower.reached(position, 1)).toBe(false);
  full = false;
  expect(await follower.reached(position, 20_000)).toBe(true);
  expect((await ledger.summary()).runs).toBe(1);
  await expect.poll(() => follower.problem()).toBeUndefined();
});

test('the queue keeps what the ledger could not sync', async () => {
  const { ledger, follower, consumer, append } = await start();
  vi.spyOn(ledger.database, 'sync').mockRejectedValue(new Error('EIO'));
  const position = await append();
  await follower.reached(position, 20_000);
  await follower.close();
  expect(consumer.cursor()).toBeLessThan(position);
});

test.each([
  ['the code', async () => new Array(-1)],
  ['the database', (sql) => sql.run('INSERT INTO format VALUES (NULL)')],
])('traces that %s can never take cost only themselves', async (_name, fail) => {
  const { ledger, follower, consumer, observability, append } = await start();
  ledger.onReview(async (changes, sql) => {
    if (changes.some(({ run }) => run.agent === 'bad')) await fail(sql);
  });
  const bad = Array.from({ length: 120 }, () => newTrace().agent('bad'));
  const position = await append([...bad, ...smallRun(), ...smallRun()]);
  expect(await follower.reached(position, 20_000)).toBe(true);
  expect(await ledger.summary()).toMatchObject({ runs: 2, model_calls: 2 });
  expect(await ledger.cursor(consumer.queueId)).toBe(position);
  const { values } = await observability.registry.getSingleMetric('agentcol_ledger_skipped_records_total').get();
  expect(values).toMatchObject([{ value: bad.length }]);
});

test('a fault that hits every trace is waited out', async () => {
  const { ledger, follower, append } = await start();
  let broken = true;
  ledger.onReview(async (changes) => {
    if (broken && changes.length > 0) throw new TypeError('broken');
  });
  const position = await append(Array.from({ length: 120 }, () => newTrace().tool('t')));
  await expect.poll(() => follower.problem(), { timeout: 20_000 }).toBe('cannot write the ledger: broken');
  broken = false;
  expect(await follower.reached(position, 20_000)).toBe(true);
  expect((await ledger.summary()).runs).toBe(120);
});

test("erasure takes an invocation's log records out of the queue, late ones too", async () => {
  const { ledger, queue, consumer, follower, toBatch } = await start();
  await follower.close();
  const record = (prompt, more = {}) => ({
    attributes: { 'event.name': 'api_request', 'prompt.id': prompt, input_tokens: 5, ...more },
  });
  const scope = 'com.anthropic.claude_code.events';
  const append = (...records) => queue.append(toBatch({ signal: 'logs', bytes: logs(records, { scope }) }));
  await append(record('hers', { 'user.id': 'olga' }), record('hers'), record('his'));
  await ledger.commit('test', await consumer.read(0));
  await queue.erase((await ledger.erase({ users: ['olga'] })).traceIds, { users: ['olga'] });
  const position = await append(record('hers'), record('his'));
  let left = '';
  for (let after = 0; after < position; ) {
    const batches = await consumer.read(after);
    left += batches.map(({ bytes }) => bytes.toString('latin1')).join('');
    after = batches.at(-1).position;
  }
  expect(left).toContain('his');
  expect(left).not.toContain('hers');
});

test('erasure finds a run that has outlived the span that named its user', async () => {
  const { ledger, clock, send } = await startLedger({ temporary: true });
  const run = smallRun({ user: 'olga' });
  await send(run);
  clock.now = NOON + 30 * DAY;
  await send([run.trace.tool('late', { parent: run.root })]);
  clock.now = NOON + 100 * DAY;
  await ledger.expire();
  expect((await ledger.runs()).runs).toMatchObject([{ user_id: 'olga' }]);
  await ledger.erase({ users: ['olga'] });
  expect((await ledger.runs()).runs).toEqual([]);
  expect(await ledger.summary()).toMatchObject({ runs: 0, tool_calls: {} });
});
