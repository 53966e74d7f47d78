// Sampling in a whole collector. Its clock is moved on, so no test waits out `wait`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { metricTotal } from '../../bench/agentcol.js';
import { ATTR } from '../../src/conventions.js';
import { startBackend } from '../support/backend.js';
import { loadCapture } from '../support/captures.js';
import { foundOnDisk, startTestCollector, temporaryDirectory } from '../support/collector.js';
import { logs, request, traces } from '../support/otlp.js';
import { hexId, spanKeys, webTrace } from './traces.js';

vi.setConfig({ testTimeout: 120_000 });
const SOON = { timeout: 60_000 };
const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const EXPORTER = 'otlp_http/jaeger';
const ERROR = { status: { code: 2 } };

const spansOf = (...all) => all.flatMap(({ spans }) => spans);

async function start(sample: object | undefined, more: Record<string, object> = {}) {
  const backend = await startBackend();
  onTestFinished(backend.close);
  const directory = temporaryDirectory();
  let skipped = 0;
  const settings = (given: object | undefined) => ({
    ...more,
    exporters: {
      ...more.exporters,
      [EXPORTER]: { endpoint: backend.httpUrl, sample: given, retry_on_failure: { max_interval: '100ms' } },
    },
    storage: { ...more.storage, directory },
  });
  const launch = (given: object | undefined) =>
    startTestCollector(settings(given), { now: () => Date.now() + skipped });
  const metric = async (name: string) => metricTotal(await rig.collector.scrape(), `agentcol_sampling_${name}`);

  const rig = {
    backend,
    directory,
    collector: await launch(sample),
    send: (spans) => rig.collector.send({ body: traces(spans) }),
    sendLogs: (records) => rig.collector.send({ signal: 'logs', body: logs(records) }),
    skip(ms: number) {
      skipped += ms;
    },
    async restart(given: object | undefined, downMs = 0) {
      await rig.collector.close();
      rig.skip(downMs);
      rig.collector = await launch(given);
    },
    reload: (given: object) => rig.collector.reload(settings(given)),
    decision: async ({ id }) => (await rig.collector.api(`runs/${id}`)).sampling?.[EXPORTER],
    async reasons() {
      const lines = (await rig.collector.scrape()).matchAll(/^agentcol_sampling_kept.*reason="(\w+)"\} ([1-9]\d*)/gm);
      return Object.fromEntries([...lines].map(([, reason, count]) => [reason, Number(count)]));
    },
    expectLeftOut: (count: number) => expect.poll(() => metric('left_out_traces_total'), SOON).toBe(count),
    expectSpans: (spans) => expect.poll(() => spanKeys(backend.spans()), SOON).toEqual(spanKeys(spans)),
    /** Resolves once all that was sent so far has been looked at, and what was kept of it is delivered. */
    async caughtUp() {
      for (const _ of ['scanned', 'decided']) {
        const before = backend.logs().length;
        await rig.sendLogs([{ body: 'started' }]);
        await expect.poll(() => backend.logs().length, SOON).toBeGreaterThan(before);
      }
    },
  };
  return rig;
}

describe('without keep', () => {
  test('failed, escalated and alerted runs and plain errors go whole, and all are counted', async () => {
    const everything = await startBackend();
    onTestFinished(everything.close);
    const rules = [{ name: 'Vip', when: "action.kind == 'agent' && action.user == 'vip'" }];
    const rig = await start(
      {},
      {
        alerts: { rules, burst: 1, builtin: { AgentError: { enabled: false }, Escalation: { enabled: false } } },
        exporters: { 'otlp_http/all': { endpoint: everything.httpUrl } },
      },
    );
    const failed = webTrace('failed', { fails: true });
    const escalated = webTrace('escalated');
    const escalation = { parentSpanId: escalated.agent.spanId, attributes: { [ATTR.kind]: 'escalation' } };
    escalated.spans.push(escalated.late('escalation', escalation));
    // All but the first are grouped into one alert, which names only one run.
    const alerted = [1, 2, 3, 4].map((each) => webTrace(`alerted ${each}`, { attributes: { 'user.id': 'vip' } }));
    const [fine, recovered] = [webTrace('fine'), webTrace('recovered', { toolFails: true })];
    const [plain, plainError, loggedError] = ['plain', 'plain error', 'logged error'].map((name) => webTrace(name));
    const kept = [
      ...spansOf(failed, escalated, ...alerted),
      ...[{ ...plainError.query, ...ERROR }, plainError.root, loggedError.root],
    ];
    const others = [...spansOf(fine, recovered), plain.query, plain.root];
    await rig.sendLogs([failed.log, fine.log, plain.log, { ...loggedError.log, severityNumber: 17 }]);
    await rig.send([...others, ...kept]);

    rig.skip(6 * SECOND);
    await rig.expectSpans(kept);
    expect(await rig.decision(fine)).toBe('waiting');
    rig.skip(MINUTE);
    await rig.expectLeftOut(3);
    expect(await rig.reasons()).toEqual({ keep: 6, error: 2 });
    expect(rig.backend.spans()).toHaveLength(kept.length);
    expect(rig.backend.logs().map(({ traceId }) => traceId)).toEqual([failed.id, loggedError.id]);
    expect([await rig.decision(failed), await rig.decision(fine)]).toEqual(['kept', 'left_out']);
    expect(await rig.collector.api('summary')).toMatchObject({ runs: 8, model_calls: 16 });
    expect(spanKeys(everything.spans())).toEqual(spanKeys([...others, ...kept]));
    expect((await rig.collector.api('status')).jaeger_sampled_by).toEqual([EXPORTER]);
    await expect.poll(async () => (await rig.collector.api('status')).queue.bytes, SOON).toBe(0);
  });

  test('metrics, and log records without a trace, pass at once', async () => {
    const rig = await start({ keep: 'false' });
    const gauge = (name: string) => ({ name, gauge: { dataPoints: [{ asInt: 1 }] } });
    await rig.send(webTrace('open').steps);
    for (const name of ['first', 'second'])
      await rig.collector.send({ signal: 'metrics', body: request('metrics', [gauge(name)]) });
    await rig.sendLogs([{ body: 'started' }, { traceId: '0'.repeat(32), body: 'started' }, webTrace('open').log]);
    await expect.poll(() => rig.backend.logs().length, SOON).toBe(2);
    await expect.poll(() => rig.backend.metrics().map(({ name }) => name), SOON).toEqual(['first', 'second']);
    expect(rig.backend.spans()).toEqual([]);
  });

  test('a score that raises an alert within the wait keeps the trace', async () => {
    const rig = await start({}, { alerts: { builtin: { LowEvaluationScore: { below: 0.5 } } } });
    const judged = webTrace('judged');
    await rig.send(judged.spans);
    rig.skip(10 * SECOND);
    await rig.caughtUp();
    const attributes = { 'gen_ai.evaluation.name': 'correct', 'gen_ai.evaluation.score.value': 0.1 };
    const eventName = 'gen_ai.evaluation.result';
    await rig.sendLogs([{ traceId: judged.id, spanId: judged.agent.spanId, eventName, attributes }]);
    rig.skip(6 * SECOND);
    await rig.expectSpans(judged.spans);
  });

  test('an error beneath a root that has not come is kept only after the wait', async () => {
    const rig = await start({});
    const [alone, beforeAgent] = [webTrace('alone'), webTrace('before an agent')];
    await rig.send([alone, beforeAgent].map(({ query }) => ({ ...query, ...ERROR })));
    rig.skip(21 * SECOND);
    await rig.caughtUp();
    await rig.send(beforeAgent.spans.slice(1));
    rig.skip(2 * MINUTE);
    await rig.expectLeftOut(1);
    await rig.expectSpans([alone.query]);
  });
});

describe('keep', () => {
  const attributes = { 'tenant.id': 'acme', 'user.id': 'ann' };
  const wanted = webTrace('wanted', { toolFails: true, modelCalls: 5, attributes });
  test.each([
    'run.cost_usd > 0.001',
    'run.tokens > 5000 && run.duration_ms > 1000',
    "run.tool_errors > 0 && 'search' in run.failed_tools && 'search' in run.tools",
    "run.labels.tenant == 'acme'",
    "run.tool_calls.refund > 0 || run.user == 'ann'",
    "'Ann' in run.alerts",
  ])('%s', async (keep) => {
    const rules = [{ name: 'Ann', when: "action.user == 'ann'" }];
    const rig = await start({ keep }, { labels: { tenant: 'tenant.id' }, alerts: { rules } });
    const plainError = { ...webTrace('plain error').root, ...ERROR };
    await rig.send([...spansOf(wanted, webTrace('failed', { fails: true })), plainError]);
    rig.skip(2 * MINUTE);
    await rig.expectLeftOut(2);
    await rig.expectSpans(wanted.spans);
    expect(await rig.reasons()).toEqual({ keep: 1 });
  });

  test.each([
    ['true', 6],
    ['false', 0],
  ])('of a run that reaches over several traces decides them all: %s', async (holds, kept) => {
    const rig = await start({ keep: `(run.model_calls == 2) == ${holds}` });
    for (const each of loadCapture('gemini-cli').requests) await rig.collector.send(each);
    rig.skip(2 * MINUTE);
    await rig.expectLeftOut(6 - kept);
    await expect.poll(() => new Set(rig.backend.spans().map(({ traceId }) => traceId)).size, SOON).toBe(kept);
    const [run] = (await rig.collector.api('runs')).runs;
    expect((await rig.collector.api(`runs/${run.id}`)).sampling).toEqual({});
  });

  test('sees only the finished run', async () => {
    const rig = await start({ keep: 'run.model_calls == 1' });
    const [growing, single] = [webTrace('growing'), webTrace('single', { modelCalls: 1 })];
    await rig.send([growing.steps[0], ...single.spans]);
    rig.skip(2 * MINUTE);
    await rig.caughtUp();
    await rig.send(growing.spans);
    rig.skip(2 * MINUTE);
    await rig.expectLeftOut(1);
    await rig.expectSpans(single.spans);
  });

  test('that fails on a run keeps its trace, and says so', async () => {
    const rig = await start({ keep: 'int(run.agent) > 1' });
    await rig.send(wanted.spans);
    rig.skip(6 * SECOND);
    await rig.expectSpans(wanted.spans);
    expect(await rig.reasons()).toEqual({ keep_failed: 1 });
    expect(rig.collector.logged.map(({ msg }) => msg).join()).toContain('failed on a run, so its trace is kept');
  });

  test('a reload changes what waits and nothing that is decided, and a bad one changes nothing', async () => {
    const rig = await start({ keep: 'false' });
    const [before, waiting] = [webTrace('before'), webTrace('waiting')];
    await rig.send(before.spans);
    rig.skip(2 * MINUTE);
    await rig.send(waiting.spans);
    rig.skip(6 * SECOND);
    await rig.caughtUp();
    await rig.reload({ keep: 'true' });
    await expect(rig.reload({ keep: 'run.nothing' })).rejects.toThrow("run has no field 'nothing'");
    await rig.send([before.late()]);
    rig.skip(2 * MINUTE);
    await rig.caughtUp();
    await rig.expectSpans(waiting.spans);
  });
});

test('the ratio is by trace id, also of ids from a counter, and a smaller one picks among a larger', async () => {
  const half = await startBackend();
  onTestFinished(half.close);
  const rig = await start(
    { ratio: 0.1 },
    { exporters: { 'otlp_http/half': { endpoint: half.httpUrl, sample: { ratio: 0.5 } } } },
  );
  const ids = Array.from({ length: 3000 }, (_, index) => (index + 1).toString(16).padStart(32, '0'));
  await rig.send(ids.map((traceId) => ({ traceId, spanId: hexId('child', 16), parentSpanId: hexId('root', 16) })));
  await rig.send(ids.map((traceId) => ({ traceId, spanId: hexId('root', 16) })));
  rig.skip(2 * MINUTE);
  await expect.poll(async () => (await rig.collector.api('status')).queue.bytes, SOON).toBe(0);

  const [few, many] = [rig.backend, half].map((backend) => new Set(backend.spans().map(({ traceId }) => traceId)));
  expect(Math.abs(few.size - 300)).toBeLessThan(60);
  expect(Math.abs(many.size - 1500)).toBeLessThan(100);
  expect([...few].filter((id) => !many.has(id))).toEqual([]);
  expect([rig.backend.spans().length, half.spans().length]).toEqual([2 * few.size, 2 * many.size]);
});

describe('waiting', () => {
  test('long runs hold up no short one, and are decided whole at their end, across a restart', async () => {
    const rig = await start({});
    const [failing, fine] = [webTrace('long, failing', { fails: true }), webTrace('long, fine')];
    const short = webTrace('short', { fails: true });
    await rig.sendLogs([failing.log, fine.log]);
    await rig.send([failing.query, fine.query]);
    rig.skip(5 * MINUTE);
    await rig.caughtUp();
    await rig.send([...failing.steps, ...fine.steps, ...short.spans]);
    rig.skip(10 * MINUTE);
    await rig.expectSpans(short.spans);
    // What waits is no backlog, which would raise an alert.
    const exporter = async () => (await rig.collector.api('status')).exporters[0];
    await expect.poll(exporter, SOON).toMatchObject({ backlog_bytes: 0 });
    expect(await exporter()).not.toHaveProperty('oldest_pending_at');

    await rig.restart({}, 2 * HOUR);
    await rig.caughtUp();
    await rig.send([failing.agent, failing.root, fine.agent, fine.root]);
    rig.skip(2 * MINUTE);
    await rig.expectLeftOut(1);
    await rig.expectSpans(spansOf(short, failing));
    expect(rig.backend.spans()).toHaveLength(spansOf(short, failing).length);
    await expect.poll(() => rig.backend.logs().flatMap(({ traceId }) => traceId ?? []), SOON).toEqual([failing.id]);
  });

  test('a later run of the same request keeps the earlier one', async () => {
    const rig = await start({});
    const began = Date.now() - 10_000;
    const first = webTrace('request', { start: began });
    const second = webTrace('request', { run: 'second', fails: true, start: began + 2000 });
    await rig.send([...first.steps, first.agent]);
    rig.skip(5 * MINUTE);
    await rig.caughtUp();
    await rig.send([...second.steps, second.agent, first.root]);
    rig.skip(6 * SECOND);
    await rig.expectSpans([...first.steps, first.agent, ...second.steps, second.agent, first.root]);
    expect(await rig.collector.api('summary')).toMatchObject({ runs: 2, run_errors: 1 });
  });

  test('at max_wait a run that has not ended is kept with all that follows, and a trace without one is not', async () => {
    const rig = await start({});
    const [endless, rootless] = [webTrace('endless'), webTrace('rootless')];
    await rig.send([...endless.steps, rootless.query]);
    rig.skip(31 * MINUTE);
    await rig.expectLeftOut(1);
    await rig.send([endless.agent, endless.root, rootless.root]);
    await rig.caughtUp();
    await rig.expectSpans([...endless.steps, endless.agent, endless.root]);
    expect(await rig.reasons()).toEqual({ unfinished: 1 });
  });

  test('late spans and resends follow the decision, after a restart and after a day', async () => {
    const rig = await start({});
    const [failed, fine] = [webTrace('failed', { fails: true }), webTrace('fine')];
    await rig.send(spansOf(failed, fine));
    rig.skip(2 * MINUTE);
    await rig.expectLeftOut(1);
    await rig.restart({});
    await rig.send([failed.late(), fine.late('late', ERROR), ...fine.spans]);
    await rig.expectSpans([...failed.spans, failed.late()]);

    await rig.restart({}, 24 * HOUR);
    expect([await rig.decision(failed), await rig.decision(fine)]).toEqual(['kept', 'left_out']);
    const another = webTrace('fine', { run: 'second', fails: true });
    await rig.send([failed.late('later'), another.agent]);
    rig.skip(2 * MINUTE);
    await rig.expectLeftOut(1);
    await rig.expectSpans([...failed.spans, failed.late(), failed.late('later')]);
  });

  test('a trace that was partly forwarded before sampling began is kept', async () => {
    const rig = await start(undefined);
    const [begun, fine] = [webTrace('begun'), webTrace('fine')];
    await rig.send(begun.steps);
    await expect.poll(() => rig.collector.api('summary'), SOON).toMatchObject({ model_calls: 2 });
    expect(await rig.decision(begun)).toBeUndefined();
    await rig.restart({}, SECOND);
    expect(await rig.decision(begun)).toBe('kept');
    await rig.send([begun.query, begun.agent, begun.root, ...fine.spans]);
    rig.skip(2 * MINUTE);
    await rig.expectLeftOut(1);
    await rig.expectSpans(begun.spans);
  });

  test('what is kept waits for a backend that is down, across a restart', async () => {
    const rig = await start({});
    await rig.backend.close();
    const failed = webTrace('failed', { fails: true });
    await rig.send(spansOf(failed, webTrace('fine')));
    rig.skip(2 * MINUTE);
    await rig.expectLeftOut(1);
    await rig.restart({ keep: 'false' });
    await rig.backend.start();
    await rig.expectSpans(failed.spans);
  });

  test('the time in which a full queue refuses senders is no quiet', async () => {
    const other = await startBackend();
    onTestFinished(other.close);
    await other.close();
    const filler = Array(10_000).fill({ attributes: { 'http.route': `/${'a'.repeat(60)}` } });
    const rig = await start(
      {},
      {
        exporters: { 'otlp_http/down': { endpoint: other.httpUrl, retry_on_failure: { max_interval: '100ms' } } },
        storage: { queue: { max_size: Math.round(1.6 * logs(filler).length) } },
      },
    );
    const failed = webTrace('failed', { fails: true });
    await rig.sendLogs(filler);
    await expect.poll(() => rig.backend.logs().length, SOON).toBe(filler.length);
    await rig.send([failed.root]);
    await rig.caughtUp();
    await rig.sendLogs(filler).catch(() => {});
    const isReady = async () => (await fetch(`${rig.collector.ui}/readyz`)).ok;
    expect(await isReady()).toBe(false);
    rig.skip(2 * MINUTE);
    // Time for the sampler to err. A slow machine cannot fail the test here.
    await sleep(2 * SECOND);
    await other.start();
    await expect.poll(isReady, SOON).toBe(true);
    await rig.send(failed.spans);
    rig.skip(2 * MINUTE);
    await rig.expectSpans(failed.spans);
  });

  test('expiry and erasure reach what waits', async () => {
    const rig = await start(
      {},
      { processors: { capture: { default: 'SPAN_AND_EVENT' } }, storage: { retention: { content: '2m' } } },
    );
    const [stays, erased] = [webTrace('stays', { fails: true }), webTrace('erased', { fails: true })];
    const having = ({ steps: [call] }, more) => ({ ...call, attributes: { ...call.attributes, ...more } });
    const planted = ['a private question', 'forget-me'];
    await rig.send([having(stays, { 'gen_ai.input.messages': planted[0] }), having(erased, { 'user.id': planted[1] })]);
    await rig.caughtUp();
    expect(foundOnDisk(join(rig.directory, 'queue'), planted)).toEqual(planted);
    const headers = { 'content-type': 'application/json' };
    const body = JSON.stringify({ users: [planted[1]] });
    expect((await fetch(`${rig.collector.ui}/api/erase`, { method: 'POST', headers, body })).status).toBe(200);
    rig.skip(5 * MINUTE);
    await expect.poll(() => foundOnDisk(join(rig.directory, 'queue'), planted), SOON).toEqual([]);

    await rig.send([stays.agent, stays.root, erased.agent, erased.root]);
    rig.skip(6 * SECOND);
    await rig.caughtUp();
    await rig.expectSpans([stays.steps[0], stays.agent, stays.root]);
    expect(rig.backend.text()).not.toContain(planted[0]);
  });

  test('a run that would fill the queue is kept early, and senders are not held up for long', async () => {
    const rig = await start({}, { storage: { queue: { max_size: '16MiB' } } });
    const long = webTrace('long');
    await rig.send(long.steps);
    await rig.caughtUp();
    const padding = Object.fromEntries(
      Array.from({ length: 100 }, (_, index) => [`number.${index}.${'x'.repeat(80)}`, 1]),
    );
    for (let round = 0; round < 24; round++) {
      const body = traces(
        Array.from({ length: 100 }, (_, index) => ({ traceId: hexId(`${round} ${index}`), attributes: padding })),
      );
      await vi.waitFor(() => rig.collector.send({ body }), SOON);
    }
    await rig.expectSpans(long.steps);
    expect(await rig.reasons()).toEqual({ unfinished: 1 });
  });
});

test('a file exporter samples too', async () => {
  const path = join(temporaryDirectory(), 'kept.jsonl');
  const rig = await start({}, { exporters: { file: { path, sample: { keep: "run.outcome == 'ok'" } } } });
  const [failed, fine] = [webTrace('failed', { fails: true }), webTrace('fine')];
  await rig.send(spansOf(failed, fine));
  rig.skip(2 * MINUTE);
  await rig.expectLeftOut(2);
  await expect.poll(() => readFileSync(path, 'utf8'), SOON).toContain(fine.id);
  expect(readFileSync(path, 'utf8')).not.toContain(failed.id);
  expect((await rig.collector.api(`runs/${fine.id}`)).sampling).toEqual({ file: 'kept', [EXPORTER]: 'left_out' });
});
