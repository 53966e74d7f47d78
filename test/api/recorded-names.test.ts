// Ids that the boundary replaces are still found by whoever knows them as they were sent.
import { expect, test } from 'vitest';
import { foundOnDisk, startTestCollector } from '../support/collector.js';
import { newTrace } from '../support/ledger.js';
import { traces } from '../support/otlp.js';

const [ANN, BOB, PHONE] = ['ann@example.com', 'bob@example.com', '+44 20 7946 0958'];

async function postJson(url, body) {
  const headers = { 'content-type': 'application/json' };
  return (await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) })).json();
}

const call = ({ http }, metadata, agent_id = 'helper') =>
  postJson(`${http}/events`, { agent_id, event_type: 'llm_call', model: 'gpt-4o', input_tokens: 400_000, metadata });

test('a user or session is listed and erased by its address or phone number', async () => {
  const collector = await startTestCollector();
  await call(collector, { user_id: ANN, session_id: PHONE });
  await call(collector, { user_id: BOB });
  const runsOf = async (query) => (await collector.api(`runs?${new URLSearchParams(query)}`)).runs;

  await expect.poll(() => runsOf({ user: ANN })).toMatchObject([{ user_id: expect.stringContaining('[HASH:email:') }]);
  const [{ user_id, session_id }] = await runsOf({ search: ANN });
  expect(await runsOf({ user: user_id, session: PHONE })).toHaveLength(1);
  expect(await collector.api(`sessions/${encodeURIComponent(PHONE)}`)).toMatchObject({ id: session_id });

  expect(await postJson(`${collector.ui}/api/erase`, { user: ANN })).toMatchObject({ runs: 1, actions: 1 });
  expect([await runsOf({ user: ANN }), await runsOf({ user: BOB })]).toMatchObject([[], [{}]]);
});

test('erasure also finds an id that earlier settings let through', async () => {
  const collector = await startTestCollector({ processors: { redaction: { detectors: { email: 'off' } } } });
  await call(collector, { user_id: ANN });
  await collector.reload({});
  await call(collector, { user_id: ANN });
  expect(await postJson(`${collector.ui}/api/erase`, { user: ANN })).toMatchObject({ runs: 2 });
});

test("erasing a user takes the ids of the user's sessions from budgets and pauses", async () => {
  const collector = await startTestCollector({ alerts: { budgets: [{ each: 'session', usd: 1 }] } });
  await call(collector, { user_id: ANN, session_id: 'forget-me' });
  await call(collector, { user_id: BOB, session_id: 'keep-me' });
  await postJson(`${collector.ui}/api/pause`, { session: 'forget-me' });
  await postJson(`${collector.ui}/api/erase`, { user: ANN });
  expect((await collector.api('budgets')).pauses).toMatchObject([{ id: 'keep-me' }]);
  expect(foundOnDisk(collector.directory, ['forget-me', 'keep-me'])).toEqual(['keep-me']);
});

test('such a session is paused by its budget and resumed, and its address is never stored', async () => {
  const collector = await startTestCollector({ alerts: { budgets: [{ each: 'session', usd: 1 }] } });
  const budget = async (session) => (await fetch(`${collector.http}/budget?session=${session}`)).json();
  expect(await call(collector, { session_id: ANN })).toMatchObject({ paused: true });
  await expect.poll(() => budget(ANN)).toMatchObject({ paused: true, pauses: [{ redacted: true }] });
  expect(await postJson(`${collector.ui}/api/resume`, { session: ANN })).toEqual({ resumed: true });
  await postJson(`${collector.ui}/api/pause`, { session: BOB });
  expect([await budget(ANN), await budget(BOB)]).toMatchObject([{ paused: false }, { paused: true }]);
  expect(await call(collector, {}, ANN)).toMatchObject({ total_cost_24h: 1 });
  await collector.close();
  expect(foundOnDisk(collector.directory, [ANN, BOB])).toEqual([]);
});

test("a user's pattern does not hide a run from its trace id", async () => {
  const collector = await startTestCollector({ processors: { redaction: { patterns: ['[0-9a-f]{32}'] } } });
  const trace = newTrace(Date.now());
  await collector.send({ body: traces([trace.agent('helper')]) });
  await expect.poll(() => collector.api(`runs/${trace.traceId}`)).toMatchObject({ agent: 'helper' });
});

test('a user whose id is hashed as prose is found by that id', async () => {
  const user = 'Ann Marie van der Berg';
  const collector = await startTestCollector();
  await call(collector, { user_id: user });
  await expect
    .poll(() => collector.api(`runs?${new URLSearchParams({ user })}`))
    .toMatchObject({ runs: [{ user_id: expect.stringContaining('[REMOVED:') }] });
});
