import { trace } from '@opentelemetry/api';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ATTR } from '../../../src/conventions.js';
import { createHooks, record, sendFeedback } from '../../../src/hooks/index.js';
import { startTestCollector } from '../../support/collector.js';
import { useWire } from '../wire.js';

const wire = useWire();
const hooks = createHooks();

/** A collector that gets the feedback directly, and the spans when `deliver` is called. */
async function start() {
  const collector = await startTestCollector();
  vi.stubEnv('AGENTCOL_HTTP_ENDPOINT', collector.http);
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  async function deliver() {
    for (const body of await wire.requests()) await collector.send({ body });
  }
  const failing = hooks.run({ agent: 'desk', invocationId: 'e-1' }, () => Promise.reject(new RangeError()));
  await expect(failing).rejects.toThrow();
  await deliver();
  return { ...collector, deliver, warnings: () => warn.mock.calls.map(([message]) => message).join('\n') };
}

test('sendFeedback scores a run, and sends a comment only where the mode allows it', async () => {
  const { api } = await start();
  const fetched = vi.spyOn(globalThis, 'fetch');
  onTestFinished(() => fetched.mockRestore());
  const vote = { run_id: 'e-1', name: 'thumbs', comment: 'CANARY' };
  const { id } = await sendFeedback({ ...vote, score: true });
  expect(fetched.mock.calls[0][1].body).not.toContain('CANARY');
  expect(await sendFeedback({ ...vote, id, score: false, capture_mode: 'EVENT_ONLY' })).toMatchObject({ ok: true, id });
  await expect
    .poll(async () => (await api('runs/e-1')).actions.slice(1))
    .toMatchObject([{ evaluation: { name: 'thumbs', score: 0 }, content: [{ text: 'CANARY' }] }]);
});

test('sendFeedback gives and warns of the cause of a failure', async () => {
  const { warnings } = await start();
  expect(await sendFeedback({ name: 'thumbs', score: 0 })).toEqual({
    ok: false,
    error: expect.stringContaining('run_id'),
  });
  expect(await sendFeedback({ run_id: 'e-1', name: 'n', score: Number.NaN })).toMatchObject({
    error: expect.stringContaining('finite'),
  });
  expect(await sendFeedback(undefined)).toMatchObject({ ok: false });
  expect(warnings()).toContain('POST /feedback failed');
});

test('an evaluation outside a run warns, makes no run, and reaches a run of the current trace', async () => {
  const { api, deliver, warnings } = await start();
  const tracer = trace.getTracer('app');
  record.evaluation({ name: 'lost', score: 0 });
  expect(warnings()).toMatch(/outside a run, and was not recorded.*sendFeedback/);
  tracer.startActiveSpan('POST /vote', (span) => {
    record.evaluation({ name: 'lost', score: 0 });
    span.end();
  });
  await tracer.startActiveSpan('POST /chat', async (span) => {
    await hooks.run({ agent: 'desk' }, () => {});
    record.evaluation({ name: 'tone', score: 1 });
    span.end();
  });
  await deliver();
  await expect
    .poll(async () => (await api('runs')).runs.map(({ scores }) => scores))
    .toEqual([[{ name: 'tone', score: 1 }], []]);
});

test.each([undefined, 'desk'])('a run of agent %s that only scores is feedback on its invocation id', async (agent) => {
  const { api, deliver } = await start();
  await hooks.run({ agent, invocationId: 'e-1', user: 'ann', session: 's' }, () => {
    const attributes = { 'db.system.name': 'postgresql' };
    trace.getTracer('pg').startSpan('INSERT votes', { attributes }).end();
    record.evaluation({ name: 'thumbs', score: 0 });
  });
  await deliver();
  await expect.poll(async () => (await api('runs')).runs).toMatchObject([{ outcome: 'error', scores: [{ score: 0 }] }]);
  expect(await api('summary')).toMatchObject({ runs: 1, run_errors: 1 });
});

test('a run that scores first and then works keeps its evaluation', async () => {
  const { api, deliver, warnings } = await start();
  const works = [
    () => hooks.tool({ name: 'lookup' }, () => {}),
    () => trace.getTracer('app').startSpan('chat').setAttribute(ATTR.operation, 'chat').end(),
    () => record.agentMessage('Hello'),
  ];
  for (const [index, work] of works.entries()) {
    await hooks.run({ agent: 'desk', invocationId: `own-${index}` }, () => {
      record.evaluation({ name: 'risk', score: index });
      return work();
    });
  }
  await deliver();
  await expect.poll(() => api('summary')).toMatchObject({ runs: 4, scores: { risk: { count: 3 } } });
  expect(warnings()).not.toContain('sent as feedback');
});
