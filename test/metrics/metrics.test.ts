import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { prometheusSchema } from '../../src/config/metrics.js';
import { createMetrics } from '../../src/metrics/metrics.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { NOON, newTrace, startLedger } from '../support/ledger.js';
import { parseMetrics } from './exposition.js';

async function start(settings = {}, options = {}) {
  const rig = await startLedger({ temporary: true, ...options });
  const dependencies = { ...rig.observability, ledger: rig.ledger, now: () => rig.clock.now };
  const metrics = createMetrics(prometheusSchema.parse(settings), dependencies);
  const scrape = async (scraper?, format = 'text') => parseMetrics((await metrics.scrape(format, scraper)).join(''));
  return { ...rig, metrics, scrape };
}

function oneCall(input = 10, options = {}, name = 'helper') {
  const trace = newTrace();
  const agent = trace.agent(name);
  return { trace, agent, call: trace.model(input, 1, { parent: agent, ...options }) };
}

describe('what is counted', () => {
  test('each kind of action has its metrics and labels', async () => {
    const { send, scrape } = await start();
    const trace = newTrace();
    const parent = trace.agent('helper', { ms: 3000 });
    const usage = {
      'gen_ai.provider.name': 'openai',
      'gen_ai.usage.cache_read.input_tokens': 400,
      'gen_ai.usage.reasoning.output_tokens': 30,
      'gen_ai.response.time_to_first_chunk': 0.25,
    };
    await send([
      parent,
      trace.model(1000, 100, { parent, ms: 500, attributes: usage }),
      trace.model(5, 5, { parent, at: 600, model: 'homemade-7b' }),
      trace.tool('search', { parent, at: 700, ms: 20 }),
      trace.tool('search', { parent, at: 800, status: { code: 2 } }),
      trace.tool('refund', { parent, at: 900, attributes: { 'agentcol.action.outcome': 'blocked' } }),
      trace.action('escalation', {}, { parent, at: 950 }),
      trace.action('handoff', { 'gen_ai.transfer.target.name': 'billing' }, { parent, at: 960 }),
      trace.action(
        'evaluation',
        { 'gen_ai.evaluation.name': 'tone', 'gen_ai.evaluation.score.value': 0.7 },
        { parent },
      ),
    ]);
    const { sum, series } = await scrape();
    const own = { service: 'shop', agent: 'helper' };
    const mini = { ...own, provider: 'openai', model: 'gpt-4o-mini' };
    expect(series('agent_invocations_total')).toMatchObject([{ labels: { ...own, outcome: 'ok' }, value: 1 }]);
    expect(sum('agent_invocation_duration_seconds_bucket', { le: '1.6' })).toBe(0);
    expect(sum('agent_invocation_duration_seconds_bucket', { le: '3.2' })).toBe(1);
    expect(sum('agent_model_calls_total', { ...mini, outcome: 'ok' })).toBe(1);
    expect(sum('agent_model_duration_seconds_sum', mini)).toBe(0.5);
    expect(sum('agent_model_time_to_first_chunk_seconds_sum', mini)).toBe(0.25);
    expect(sum('agent_tokens_total', { ...mini, type: 'input' })).toBe(1000);
    expect(sum('agent_tokens_total', { ...mini, type: 'output' })).toBe(100);
    expect(sum('agent_cached_tokens_total', { ...mini, type: 'read' })).toBe(400);
    expect(sum('agent_reasoning_tokens_total', mini)).toBe(30);
    expect(series('agent_cost_usd_total')).toMatchObject([
      { labels: mini, value: (600 * 0.15 + 400 * 0.075 + 60) / 1e6 },
    ]);
    expect(series('agent_unpriced_calls_total')).toMatchObject([{ labels: { model: 'homemade-7b' }, value: 1 }]);
    expect(series('agent_tool_calls_total').map(({ labels }) => `${labels.tool} ${labels.outcome}`)).toEqual([
      'search ok',
      'search error',
      'refund blocked',
    ]);
    expect(sum('agent_tool_duration_seconds_count')).toBe(2);
    expect(sum('agent_tool_duration_seconds_bucket', { le: '0.02' })).toBe(2);
    expect(sum('agent_escalations_total', own)).toBe(1);
    expect(sum('agent_handoffs_total', { ...own, to: 'billing' })).toBe(1);
    expect(sum('agent_evaluation_score_sum', { evaluation: 'tone' })).toBe(0.7);
    expect(sum('process_cpu_seconds_total')).toBeGreaterThan(0);
  });

  test.each(captureNames)('the metrics of %s equal the ledger, whatever the order and the resends', async (name) => {
    const { requests } = loadCapture(name);
    for (const order of [requests, requests.toReversed()]) {
      const { commit, scrape, ledger, clock } = await start();
      let highestCost = 0;
      for (const request of [...order, ...order]) {
        await commit(request);
        await scrape();
        highestCost = Math.max(highestCost, (await ledger.summary()).cost_usd);
      }
      clock.now += 15 * 60_000;
      const [{ sum }, summary] = [await scrape(), await ledger.summary()];
      const ran = (metric) => sum(metric) - sum(metric, { outcome: 'blocked' });
      expect(ran('agent_model_calls_total')).toBe(summary.model_calls);
      expect(sum('agent_model_duration_seconds_count')).toBeLessThanOrEqual(summary.model_calls);
      expect(sum('agent_tokens_total', { type: 'input' })).toBe(summary.input_tokens);
      expect(sum('agent_tokens_total', { type: 'output' })).toBe(summary.output_tokens);
      // Cached tokens that are reported late lower a cost, which a counter can only offset against the next call.
      expect(sum('agent_cost_usd_total')).toBeGreaterThan(summary.cost_usd - 1e-9);
      expect(sum('agent_cost_usd_total')).toBeLessThan(highestCost + 1e-9);
      expect(ran('agent_tool_calls_total')).toBe(Object.values(summary.tool_calls).reduce((a, b) => a + b, 0));
      expect(sum('agent_handoffs_total')).toBe(summary.handoffs);
    }
  });

  test('a parent that repeats its calls’ usage adds nothing, in any order and with scrapes between', async () => {
    const orders = fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 });
    for (const order of fc.sample(orders, { seed: 1, numRuns: 24 })) {
      const { send, scrape } = await start();
      const trace = newTrace();
      const agent = trace.agent('helper');
      const wrapper = trace.model(113, 0, { parent: agent, ms: 500 });
      const spans = [
        agent,
        wrapper,
        trace.model(56, 0, { parent: wrapper }),
        trace.model(57, 0, { parent: wrapper, at: 100 }),
      ];
      let shown = 0;
      for (const index of order) {
        await send([spans[index]]);
        const now = (await scrape()).sum('agent_tokens_total');
        expect(now).toBeGreaterThanOrEqual(shown);
        shown = now;
      }
      expect([order, shown, (await scrape()).sum('agent_model_calls_total')]).toEqual([order, 113, 2]);
    }
  });

  test('waiting sessions are a gauge by step', async () => {
    const { send, scrape, clock } = await start();
    const enter = (session, step, start) => {
      const trace = newTrace(start);
      const parent = trace.agent('hr', { attributes: { 'gen_ai.conversation.id': session } });
      return send([parent, trace.action('state_change', { 'agentcol.state.tracked.current_step': step }, { parent })]);
    };
    await enter('a', 'welcome_sent', NOON);
    await enter('b', 'welcome_sent', NOON + 1000);
    clock.now += 60_000;
    expect((await scrape()).series('agent_waiting_sessions')).toMatchObject([
      { labels: { agent: 'hr', step: 'welcome_sent' }, value: 2 },
    ]);
    expect((await scrape()).sum('agent_longest_wait_seconds')).toBe(60);
    await enter('a', 'completed', clock.now);
    await enter('b', 'completed', clock.now);
    expect((await scrape()).series('agent_waiting_sessions')).toEqual([]);
  });
});

describe('when it is counted', () => {
  test('a call waits for the parent that names its agent', async () => {
    const { send, scrape, clock } = await start();
    const { agent, call } = oneCall();
    await send([call]);
    clock.now += 14 * 60_000;
    expect((await scrape()).series('agent_model_calls_total')).toEqual([]);
    await send([agent]);
    clock.now += 60_000;
    expect((await scrape()).series('agent_model_calls_total')).toMatchObject([
      { labels: { agent: 'helper' }, value: 1 },
    ]);
  });

  test('after settle it is counted as unknown, and a late parent neither moves nor repeats it', async () => {
    const { send, scrape, clock } = await start({ settle: '5s' });
    const { trace, agent, call } = oneCall();
    await send([call]);
    clock.now += 5000;
    expect((await scrape()).sum('agent_tokens_total', { agent: 'unknown', type: 'input' })).toBe(10);
    await send([agent, trace.model(7, 1, { parent: agent, at: 500 })]);
    const { sum } = await scrape();
    expect(sum('agent_tokens_total', { agent: 'unknown', type: 'input' })).toBe(10);
    expect(sum('agent_tokens_total', { agent: 'helper', type: 'input' })).toBe(7);
    expect(sum('agent_model_calls_total')).toBe(2);
    expect(sum('agent_model_duration_seconds_count')).toBe(2);
  });

  test('a call that has no parent does not wait', async () => {
    const { send, scrape } = await start();
    await send([newTrace().model(10, 1)]);
    expect((await scrape()).sum('agent_model_calls_total', { agent: 'unknown' })).toBe(1);
  });

  test('a call waits for a label of the metrics, and for no other', async () => {
    const labels = { tenant: 'tenant.id', team: 'team.id' };
    const { send, scrape } = await start({ labels: ['tenant'] }, { labels });
    const trace = newTrace();
    const outer = trace.agent('outer', { attributes: { 'tenant.id': 'acme' } });
    const parent = trace.agent('helper', { parent: outer });
    const own = trace.tool('search', { parent, attributes: { 'tenant.id': 'own' } });
    const tenants = async () => (await scrape()).series('agent_tool_calls_total').map(({ labels }) => labels.tenant);
    await send([parent, own, trace.tool('search', { parent, at: 20 })]);
    expect(await tenants()).toEqual(['own']);
    await send([outer, newTrace().tool('search')]);
    expect((await tenants()).sort()).toEqual(['acme', 'own', 'unknown']);
  });

  test('the values of a label stay within the series limit', async () => {
    const { send, scrape } = await start({ labels: ['tenant'], series_limit: 5 }, { labels: { tenant: 'tenant.id' } });
    await send(Array.from({ length: 50 }, (_, id) => newTrace().agent('a', { attributes: { 'tenant.id': `t${id}` } })));
    const { series, sum } = await scrape();
    expect(series('agent_invocations_total')).toHaveLength(6);
    expect(sum('agent_invocations_total', { agent: 'a', tenant: '(overflow)' })).toBe(45);
  });

  test('60,000 waiting calls all end under their agent', async () => {
    const { send, scrape } = await start();
    const runs = Array.from({ length: 60 }, () => oneCall());
    for (const { trace, agent: parent } of runs) {
      await send(Array.from({ length: 1000 }, (_, at) => trace.tool('search', { parent, at })));
      if (parent === runs[55].agent) await scrape();
    }
    for (const { agent } of runs) await send([agent]);
    const { series, sum } = await scrape();
    expect(series('agent_tool_calls_total')).toMatchObject([{ labels: { agent: 'helper' }, value: 60_000 }]);
    expect(sum('agent_tool_duration_seconds_count')).toBe(60_000);
  });

  test('totals are exact whenever calls are flushed, scraped and given their agent', async () => {
    const steps = fc.array(fc.record({ at: fc.nat(50), tokens: fc.nat(99), waits: fc.boolean(), of: fc.nat(1) }));
    for (const calls of fc.sample(steps, { seed: 2, numRuns: 40 })) {
      const { send, scrape, clock } = await start({ settle: '5s' });
      const trace = newTrace(NOON + 1000);
      const agents = [trace.agent('a'), trace.agent('b')];
      for (const { at, tokens, waits, of } of calls) {
        await send([trace.model(tokens, 1, { parent: agents[of], at })]);
        clock.now += waits ? 3000 : 0;
        await scrape();
      }
      for (const agent of agents) await send([agent]);
      clock.now += 5000;
      const { sum } = await scrape();
      const totals = ['agent_tokens_total', 'agent_model_calls_total', 'agent_model_duration_seconds_count'];
      const tokens = calls.reduce((total, call) => total + call.tokens + 1, 0);
      expect(totals.map((name) => sum(name))).toEqual([tokens, calls.length, calls.length]);
    }
  });

  test('an invocation that is reported by its start and its end counts once, at the end', async () => {
    const { send, scrape } = await start();
    const trace = newTrace();
    const bracket = (side, at) =>
      trace.agent('helper', {
        at,
        ms: 0,
        attributes: { 'agentcol.action.bracket': side, 'agentcol.invocation.id': 'r1' },
      });
    await send([bracket('start', 0)]);
    expect((await scrape()).sum('agent_invocations_total')).toBe(0);
    await send([bracket('end', 2000)]);
    const { series, sum } = await scrape();
    expect(series('agent_invocations_total')).toMatchObject([{ labels: { outcome: 'ok' }, value: 1 }]);
    expect(sum('agent_invocation_duration_seconds_sum')).toBe(2);
  });
});

describe('the exposition', () => {
  test('10,000 model names give bounded series, one overflow series and exact totals', async () => {
    const { send, scrape } = await start({ series_limit: 50 });
    for (let run = 0; run < 100; run++) {
      const trace = newTrace();
      const parent = trace.agent('helper', { ms: 5000 });
      const calls = Array.from({ length: 100 }, (_, index) =>
        trace.model(3, 1, {
          parent,
          at: index * 20,
          model: `local/${run}-${index}`,
          attributes: { 'gen_ai.provider.name': 'ollama' },
        }),
      );
      await send([parent, ...calls]);
    }
    const { series, sum } = await scrape();
    expect(series('agent_model_calls_total')).toHaveLength(51);
    expect(series('agent_model_calls_total', { model: '(overflow)' })).toMatchObject([
      { labels: { agent: 'helper' }, value: 9950 },
    ]);
    expect(sum('agent_tokens_total', { type: 'input' })).toBe(30_000);
    expect(sum('agent_model_duration_seconds_count')).toBe(10_000);
    expect(sum('agentcol_metric_overflows_total')).toBe(9950);
  });

  test('too many agents are bounded as well', async () => {
    const { send, scrape } = await start({ series_limit: 10 });
    await send(
      Array.from({ length: 200 }, (_, index) => oneCall(1, {}, `agent-${index}`)).flatMap(({ agent, call }) => [
        agent,
        call,
      ]),
    );
    const { series, sum } = await scrape();
    expect([series('agent_invocations_total').length, sum('agent_invocations_total')]).toEqual([11, 200]);
    expect([series('agent_model_calls_total').length, sum('agent_model_calls_total')]).toEqual([12, 200]);
  });

  test('a name with quotes, line breaks or great length stays one label', async () => {
    const { send, scrape } = await start();
    const names = ['a"} 1\nforged{x="\\', `${'x'.repeat(126)}😀 one`, `${'x'.repeat(126)}😀 two`];
    await send(names.map((name) => newTrace().agent(name)));
    expect(
      (await scrape())
        .series('agent_invocations_total')
        .map(({ labels, value }) => [labels.agent, value])
        .sort(),
    ).toEqual([
      [names[0], 1],
      [`${'x'.repeat(126)}\ufffd…`, 2],
    ]);
  });

  test('each Prometheus sees a new series as zero once, and a person sees its value at once', async () => {
    const { send, scrape, clock } = await start();
    const calls = async (scraper?) =>
      (await scrape(scraper)).series('agent_model_calls_total').map(({ value }) => value);
    await calls('first');
    const { agent, call } = oneCall();
    await send([agent, call]);
    expect(await calls()).toEqual([1]);
    expect((await scrape('first')).series('agent_model_duration_seconds_count')).toMatchObject([{ value: 0 }]);
    expect(await calls('first')).toEqual([1]);
    expect([await calls('second'), await calls('second')]).toEqual([[0], [1]]);
    clock.now += 3_600_000;
    expect(await calls('a newcomer, who must not see an old total as a burst')).toEqual([1]);
  });

  test('OpenMetrics carries trace ids as exemplars, and asking for it does not change the text format', async () => {
    const { send, scrape } = await start();
    const { trace, agent, call } = oneCall();
    await send([agent, call]);
    const open = await scrape(undefined, 'openmetrics');
    expect(open.series('agent_model_duration_seconds_bucket', { le: '0.01' })[0].traceId).toBe(trace.traceId);
    expect(open.text).toContain('# TYPE agent_tokens counter\n');
    expect(open.text).toMatch(/\n# EOF\n$/);
    const { text } = await scrape();
    expect(text).toContain('# TYPE agentcol_metric_overflows_total counter\n');
    expect(text).not.toContain('trace_id');
  });
});
