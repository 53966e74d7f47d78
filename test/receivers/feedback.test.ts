import { expect, test } from 'vitest';
import { foundOnDisk, startTestCollector } from '../support/collector.js';
import { newTrace } from '../support/ledger.js';
import { traces } from '../support/otlp.js';

async function start(settings) {
  const collector = await startTestCollector(settings);
  const trace = newTrace(Date.now());
  const root = trace.agent('desk', { attributes: { 'agentcol.invocation.id': 'e-1', 'user.id': 'ann' } });
  await collector.send({ body: traces([root, trace.model(100, 10, { parent: root })]) });
  async function post(body) {
    const sent = typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    const response = await fetch(`${collector.http}/feedback`, { method: 'POST', body: sent });
    return { status: response.status, ...(await response.json()) };
  }
  const rated = async () => (await collector.api('runs/e-1')).actions.filter(({ kind }) => kind === 'evaluation');
  return { ...collector, traceId: trace.traceId, post, rated };
}

test('a score reaches summaries, exports, metrics and the alert, once however often it is sent', async () => {
  const { post, api, scrape } = await start({ alerts: { builtin: { LowEvaluationScore: { below: 0.5 } } } });
  const vote = { id: 'ann@example.com:7', invocation_id: 'e-1', name: 'thumbs', score: false, label: 'down' };
  expect(await post(vote)).toMatchObject({ status: 200, ok: true, id: vote.id });
  await expect.poll(async () => (await api('summary')).scores.thumbs?.count).toBe(1);
  await post(vote);
  expect(await api('summary')).toMatchObject({
    runs: 1,
    scores: { thumbs: { count: 1, avg: 0, labels: { down: 1 } } },
  });
  expect((await api('runs?score=thumbs%3Ddown')).runs).toHaveLength(1);
  expect((await api('actions?kind=evaluation')).actions).toMatchObject([{ agent: 'desk', user_id: 'ann' }]);
  expect((await api('alerts')).alerts).toMatchObject([
    { name: 'LowEvaluationScore', summary: 'desk scored 0 in thumbs.' },
  ]);
  const metrics = await scrape();
  expect(metrics).toMatch(/^agent_evaluations_total\{.*agent="desk",evaluation="thumbs"\} 1$/m);
  expect(metrics).toMatch(/^agent_evaluation_score_count\{.*evaluation="thumbs"\} 1$/m);
  expect(metrics.match(/^agent_invocations_total.* [1-9]$/gm)).toEqual([expect.stringMatching(/"ok"\} 1$/)]);
});

test('takes many scores as an array or as lines, and gives each an id that replaces it', async () => {
  const { post, traceId, rated } = await start();
  const line = (score) => JSON.stringify({ traceId, name: 'Answer quality', score });
  const { ids } = await post(`\ufeff${line('-1.5')}\r\n${line(2)}\r\n`);
  await post([{ id: ids[0], run_id: 'e-1', name: 'Answer quality', label: 'très_bien' }]);
  await expect
    .poll(async () => (await rated()).map(({ evaluation }) => evaluation))
    .toEqual([
      { name: 'Answer quality', score: 2 },
      { name: 'Answer quality', label: 'très_bien' },
    ]);
});

test('a comment is content: kept only where a mode allows it, redacted, and erased with its user', async () => {
  const { post, rated, directory, ui, close } = await start();
  const vote = { run_id: 'e-1', name: 'thumbs', score: 0 };
  await post({ ...vote, id: 'CANARY_ID', comment: 'CANARY_UNASKED' });
  await post({ ...vote, comment: 'CANARY_KEPT card 4111 1111 1111 1111', capture_mode: 'span_and_event' });
  await expect
    .poll(rated)
    .toMatchObject([{ content: [] }, { content: [{ text: expect.stringContaining('CANARY_KEPT') }] }]);
  const canaries = ['CANARY_ID', 'CANARY_UNASKED', 'CANARY_KEPT', '4111 1111'];
  expect(foundOnDisk(directory, canaries)).toEqual(['CANARY_KEPT']);
  const headers = { 'content-type': 'application/json' };
  expect((await fetch(`${ui}/api/erase`, { method: 'POST', headers, body: '{"user":"ann"}' })).status).toBe(200);
  await close();
  expect(foundOnDisk(directory, canaries)).toEqual([]);
});

test('refuses bad input with its cause, and takes none of that request', async () => {
  const { post, rated } = await start();
  const good = { run_id: 'e-1', name: 'thumbs', score: 1 };
  const cases = [
    ['', 'the body is empty'],
    ['{"name": ', 'cut off'],
    [Buffer.from(`\ufeff${JSON.stringify(good)}`, 'utf16le'), 'not in UTF-8'],
    ['7', 'feedback must be an object'],
    [{ ...good, run_id: undefined }, 'name the run by run_id, trace_id or invocation_id'],
    [{ ...good, run_id: {} }, 'run_id must be a string'],
    [{ ...good, run_id: 'the one that I asked about my order' }, 'run_id must be an id'],
    [{ ...good, trace_id: 'abc' }, 'trace_id must be 32 hex digits'],
    [{ ...good, trace_id: '0'.repeat(32) }, 'not all zeros'],
    [{ ...good, name: ' ' }, 'name is required'],
    [{ ...good, name: 'Was I happy with my answer?' }, 'name must be a few words'],
    [{ ...good, score: undefined, value: 1 }, 'give a score, a label or a comment'],
    [{ ...good, score: 'good' }, 'send a word as label'],
    [{ ...good, score: 1e300 }, 'score must be'],
    [{ ...good, label: 'rude to my mother' }, 'label must be one word'],
    [{ ...good, comment: ['a'] }, 'comment must be a string'],
    [{ ...good, capture_mode: 'all' }, 'capture_mode must be one of'],
    [[good, { ...good, name: null }], 'score 2: name is required'],
  ];
  for (const [body, cause] of cases) {
    const { status, ...answer } = await post(body);
    expect([status, JSON.stringify(answer)]).toEqual([400, expect.stringContaining(cause)]);
  }
  expect((await post(Array(10_001).fill(good))).status).toBe(413);
  expect((await post({ ...good, comment: 'x'.repeat(16 * 2 ** 20) })).status).toBe(413);
  await post({ ...good, name: 'last' });
  await expect.poll(rated).toMatchObject([{ evaluation: { name: 'last' } }]);
});
