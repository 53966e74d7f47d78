// The examples, as a user runs them, through the built collector into real Jaeger.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { startAgentcol } from '../../bench/agentcol.js';
import { ATTR, CAPTURE_VARIABLES, TRACKED_STATE_PREFIX } from '../../src/conventions.js';
import { temporaryDirectory } from '../support/collector.js';
import { startGemini } from './gemini.js';
import { type Jaeger, startJaeger } from './programs/jaeger.js';
import { getJson } from './programs/server.js';

let jaeger: Jaeger;
beforeAll(async () => {
  jaeger = await startJaeger();
});
afterAll(() => jaeger?.stop());

async function startCollector(settings = {}) {
  const exporters = { 'otlp_http/jaeger': { endpoint: jaeger.otlpHttpUrl, signals: ['traces'] } };
  const collector = await startAgentcol({ ...settings, exporters });
  onTestFinished(() => collector.stop());
  return {
    stop: collector.stop,
    api: (path) => getJson(`${collector.uiUrl}/api/${path}`),
    /** With no model's key in the environment, so the examples stay on their scripts. */
    async run([program, ...args], variables = {}) {
      const { PATH, HOME } = process.env;
      const env = { PATH, HOME, OTEL_EXPORTER_OTLP_ENDPOINT: `http://${collector.http}`, ...variables };
      return (await promisify(execFile)(program, args, { env })).stdout;
    },
  };
}

const example = (name) => ['npm', 'run', '--silent', '--no-update-notifier', `example:${name}`];

async function inJaeger(service, name) {
  const spans = (await jaeger.traces(service)).flatMap((trace) => trace.spans);
  return spans
    .filter((span) => span.operationName === name)
    .map((span) => Object.fromEntries(span.tags.map(({ key, value }) => [key, value])));
}

test('customer service: four runs, four tool calls, and one escalation with its reason', async () => {
  const { run, api } = await startCollector();
  await run(example('customer-service'));

  await expect
    .poll(() => api('summary'))
    .toMatchObject({ runs: 4, run_errors: 0, model_calls: 8, unpriced_calls: 0, escalations: 1, blocked: 0 });
  const summary = await api('summary');
  expect(summary.tool_calls).toEqual({ check_order_status: 1, process_refund: 2, check_inventory: 1 });
  expect(summary.escalation_reasons).toEqual({ high_value_refund: 1 });

  const escalated = (await api('runs')).runs.find((one) => one.escalations === 1);
  const { actions } = await api(`runs/${escalated.invocation_id}`);
  expect(actions.map(({ kind }) => kind).join(' ')).toBe(
    'message agent model_call tool_call state_change escalation model_call message',
  );
  expect(actions[4].state).toEqual({ transaction_amount: 150, escalation_reason: 'high_value_refund' });
  expect(actions.flatMap(({ content }) => content)).toEqual([]);

  await expect
    .poll(() => inJaeger('customer-service', 'escalation'))
    .toMatchObject([{ [ATTR.reasonCode]: 'high_value_refund', [ATTR.user]: 'customer-3' }]);
  expect(JSON.stringify(await jaeger.traces('customer-service'))).not.toContain('ORD-');
});

test.each(['SPAN_ONLY', 'EVENT_ONLY', 'SPAN_AND_EVENT'])('under %s a call shows its content, once', async (mode) => {
  const { run, api } = await startCollector();
  await run(example('plain-loop'), { [CAPTURE_VARIABLES[0]]: mode, OTEL_SERVICE_NAME: mode });

  await expect
    .poll(() => api('runs'))
    .toMatchObject({ runs: [{ in_progress: false, model_calls: 3, action_count: 8 }] });
  const { actions } = await api(`runs/${(await api('runs')).runs[0].id}`);
  expect(actions.find(({ tool }) => tool === 'read_file').content).toMatchObject([
    { role: 'arguments', text: '{"path":"report.txt"}' },
    { role: 'result', text: 'report.txt was last changed in 2019.' },
  ]);
});

test('the plain loop shows its blocked call', async () => {
  const { run, api } = await startCollector();
  await run(example('plain-loop'));

  await expect.poll(() => api('summary')).toMatchObject({ runs: 1, blocked: 1, tool_errors: 0, input_tokens: 1350 });
  await expect
    .poll(() => inJaeger('plain-loop', 'execute_tool delete_file'))
    .toMatchObject([{ [ATTR.outcome]: 'blocked', [ATTR.policy]: 'read_only', [ATTR.reasonCode]: 'destructive_tool' }]);
});

const PATH = ['welcome_sent', 'documents_signed', 'hardware_provisioned', 'hardware_delivered', 'completed'];

test('onboarding shows its handoff and its steps in Jaeger', async () => {
  const { run } = await startCollector();
  await run(example('onboarding'));

  const steps = async () =>
    (await inJaeger('onboarding', 'state_change')).map((tags) => tags[`${TRACKED_STATE_PREFIX}current_step`]).sort();
  await expect.poll(steps).toEqual(PATH.toSorted());
  expect(await inJaeger('onboarding', 'handoff it_agent')).toMatchObject([{ [ATTR.agent]: 'hr_coordinator' }]);
});

test('onboarding is one session with its full path, across collector restarts', async () => {
  const directory = temporaryDirectory();
  const step = [process.execPath, '--import=tsx', 'examples/onboarding/step.ts', join(directory, 'adk.db'), 'hire-1'];
  const expected = {
    hired: { run_count: 1, waiting: { step: 'welcome_sent', signals: ['documents_signed'] } },
    documents_signed: { run_count: 2, waiting: { step: 'hardware_provisioned' }, waits: [{ tool: 'order_hardware' }] },
    hardware_delivered: {
      run_count: 3,
      handoffs: 1,
      path: PATH.map((name) => ({ step: name })),
      waits: [{ tool: 'order_hardware', answered_at: expect.any(Number) }],
    },
  };
  let sessions;
  for (const [signal, session] of Object.entries(expected)) {
    const { run, api, stop } = await startCollector({ storage: { directory: join(directory, 'data') } });
    await run([...step, signal], { OTEL_SERVICE_NAME: 'restarts' });
    await expect.poll(() => api('sessions/hire-1')).toMatchObject(session);
    ({ sessions } = await api('sessions'));
    await stop();
  }
  expect(sessions).toHaveLength(1);
  expect(sessions[0].waiting).toBeUndefined();
});

test("the looping agent is stopped by its example's budget", async () => {
  const { run, api } = await startCollector(parse(readFileSync('examples/looping-agent.yaml', 'utf8')));

  expect(await run(example('looping-agent'), { MAX_TURNS: '400' })).toMatch(
    /^Stopped after \d+ turns: budget_exceeded/,
  );
  await expect.poll(() => api('runs')).toMatchObject({ runs: [{ outcome: 'blocked' }] });
  await expect
    .poll(async () => (await api('alerts')).alerts.map(({ name }) => name))
    .toEqual(expect.arrayContaining(['ToolLoop', 'BudgetExceeded']));
});

test('sendEvent is priced, and answers with the pause', async () => {
  const { run } = await startCollector({ alerts: { budgets: [{ agent: 'solo', usd: 1, per: '1h' }] } });
  const event = { agent_id: 'solo', event_type: 'llm_call', model: 'gpt-4o', input_tokens: 1_000_000 };
  const script = `import { sendEvent } from 'agentcol/hooks';
    console.log(JSON.stringify(await sendEvent(${JSON.stringify(event)})));`;

  const answer = JSON.parse(await run([process.execPath, '--input-type=module', '--eval', script]));
  expect(answer).toMatchObject({ ok: true, cost_usd: 2.5, paused: true });
});

const calls = (name, args = {}) => ({ name, args });

test.each([
  {
    name: 'customer-service',
    answers: [
      ...[calls('check_order_status', { order_id: 'ORD-1001' }), 'It has shipped.'],
      ...[calls('process_refund', { order_id: 'ORD-1002', amount: 50 }), 'It is refunded.'],
      ...[calls('process_refund', { order_id: 'ORD-1003', amount: 150 }), 'A colleague will look.'],
      ...[calls('check_inventory', { product: 'desk lamp' }), 'Done.'],
    ],
    totals: { runs: 4, escalations: 1 },
  },
  {
    name: 'onboarding',
    answers: [
      ...[calls('send_welcome_packet'), 'It is sent.'],
      ...[
        calls('transfer_to_agent', { agentName: 'it_agent' }),
        calls('order_hardware', { item: 'laptop' }),
        'Ordered.',
      ],
      ...[calls('complete_onboarding'), 'Done.'],
    ],
    totals: { runs: 3, handoffs: 1 },
  },
])(
  "with a key, $name runs on Google's Gemini client, and its thoughts are counted",
  async ({ name, answers, totals }) => {
    const { run, api } = await startCollector();
    const variables = { ...(await startGemini([...answers])), OTEL_SERVICE_NAME: `gemini-${name}` };

    expect(await run(example(name), variables)).toMatch(/: Done\.\n$/);
    const { length } = answers;
    await expect
      .poll(() => api('summary'))
      .toMatchObject({
        ...totals,
        run_errors: 0,
        model_calls: length,
        unpriced_calls: 0,
        input_tokens: 300 * length,
        output_tokens: 70 * length,
      });
  },
);
