import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { loadCapture } from '../support/captures.js';
import { temporaryDirectory } from '../support/collector.js';
import { runCommand, startCommand } from '../support/command.js';
import { traces } from '../support/otlp.js';

vi.setConfig({ testTimeout: 120_000 });

const ASKS_FOR_TOOL = { call: { 'gen_ai.response.finish_reasons': ['tool_calls'] } };
const AGENT = [process.execPath, join(import.meta.dirname, '../fixtures/check-agent.mjs')];
const check = (baseline, words, env = {}) => runCommand(['check', '--baseline', baseline, ...words], { env });
const read = (path) => readFileSync(path, 'utf8');

function file(name, content?) {
  const path = join(temporaryDirectory(), name);
  if (content !== undefined) writeFileSync(path, content);
  return path;
}

/** A file with these runs, one after another. Each makes one model call and then calls its tools. */
function recording(...runs) {
  const spans = runs.flatMap((run, index) => {
    const { agent = 'refunds', tools = [], tokens = 1000, model = 'gpt-4o', attributes, isCutOff, status, call } = run;
    const start = 1_790_000_000_000 + index * 1000;
    const traceId = (index + 1).toString(16).padStart(32, '0');
    const rootId = 'f'.repeat(16);
    const usage = { ...(tokens && { 'gen_ai.usage.input_tokens': tokens }), ...call };
    const calls = [
      { 'gen_ai.operation.name': 'chat', 'gen_ai.provider.name': 'openai', 'gen_ai.request.model': model, ...usage },
      ...tools.map((tool) => ({ 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': tool })),
    ].map((own, place) => ({
      traceId,
      spanId: (place + 1).toString(16).padStart(16, '0'),
      parentSpanId: rootId,
      start: start + 20 * (place + 1),
      attributes: { ...own, 'gen_ai.agent.name': agent },
    }));
    const own = { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': agent, ...attributes };
    return isCutOff ? calls : [...calls, { traceId, spanId: rootId, start, end: start + 900, status, attributes: own }];
  });
  return file('recording.pb', traces(spans));
}

const judged = (yaml, ...runs) => check(file('baseline.yaml', yaml), [recording(...runs)]);
const refunds = (keys) => `scenarios: { refunds: { ${keys} } }`;

describe('a command', () => {
  it('passes its own baseline, and fails with a swapped tool order and with a doubled cost', async () => {
    const baseline = file('baseline.yaml');
    expect((await check(baseline, ['--update', '--', ...AGENT])).code).toBe(0);
    expect(parse(read(baseline)).scenarios.refunds).toEqual({
      path: ['verify_identity', 'process_refund'],
      outcome: 'ok',
      escalated: false,
      max: { model_calls: 2, tool_calls: 2, tool_errors: 0, tokens: 2200, cost_usd: 0.007 },
    });
    const same = await check(baseline, ['--', ...AGENT], { TOKENS: '1100' });
    expect(same).toMatchObject({ code: 0, stdout: expect.stringContaining('the agent has answered') });

    const swapped = await check(baseline, ['--', ...AGENT], { TOOLS: 'process_refund,verify_identity' });
    expect(swapped.code).toBe(1);
    expect(swapped.stdout).toMatch(/- verify_identity\n +process_refund\n +\+ verify_identity/);

    const doubled = await check(baseline, ['--', ...AGENT], { TOKENS: '2000' });
    expect(doubled.code).toBe(1);
    expect(doubled.stdout).toContain('cost_usd: 0.014 (+100%), expected at most 0.007, or 0.0084 with the tolerance');
  });

  it.each(['grpc', 'http/json'])('is heard over %s, whatever the variables said before', async (protocol) => {
    const env = { OTEL_EXPORTER_OTLP_PROTOCOL: protocol, OTEL_TRACES_SAMPLER: 'always_off', OTEL_SDK_DISABLED: 'true' };
    const { code, stdout } = await check(file('b.yaml', refunds('outcome: ok')), ['--json', '--', ...AGENT], env);
    expect(code).toBe(0);
    expect(JSON.parse(stdout).scenarios).toMatchObject([{ name: 'refunds', verdict: 'pass', count: 1 }]);
  });

  it('may send AgentEvents, and is answered as by a collector', async () => {
    const event = { agent_id: 'refunds', event_type: 'llm_call', model: 'gpt-4o', input_tokens: 1000 };
    const script = `fetch(process.env.AGENTCOL_HTTP_ENDPOINT + '/events', { method: 'POST', body: process.argv[1] })
      .then((answer) => answer.text()).then(console.log)`;
    const command = [process.execPath, '-e', script, JSON.stringify(event)];
    const { code, stdout } = await check(file('b.yaml', refunds('max: { tokens: 500 }')), ['--', ...command]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/"cost_usd":0.0025,"paused":false.*tokens: 1000/s);
  });

  it.each([
    ['sends nothing', ['true'], 'sent no agent runs'],
    ['fails after good runs', ['sh', '-c', '"$0" "$1"; exit 3', ...AGENT], 'exit code 3'],
    ['does not exist', ['no-such-program'], 'no such program'],
  ])('that %s is no pass, and updates nothing', async (_, command, message) => {
    const baseline = file('b.yaml', refunds(''));
    for (const mode of [[], ['--update']]) {
      const { code, stderr } = await check(baseline, [...mode, '--', ...command]);
      expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(message) });
    }
    expect(read(baseline)).toBe(refunds(''));
  });

  it('has one path, the right one, when a real framework makes its calls within a millisecond', async () => {
    const baseline = file(
      'b.yaml',
      'scenarios: { triage: { path: [verify, research, search, read, handoff:billing, credit] } }',
    );
    const agent = join(import.meta.dirname, '../fixtures/quick-adk-agent.mjs');
    const env = { ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS: 'false' };
    const { code, stdout } = await check(baseline, ['--', process.execPath, agent], env);
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining('pass  triage (50 runs)') });
  });

  it('is stopped with the check', async () => {
    const waiting = [process.execPath, '-e', 'console.log(process.pid); setTimeout(() => {}, 100000)'];
    const command = startCommand(['check', '--baseline', file('b.yaml', refunds('')), '--', ...waiting]);
    await vi.waitUntil(() => command.stdout, { timeout: 60_000 });
    command.child.kill('SIGTERM');
    expect(await command.ended).toBe(2);
    expect(() => process.kill(Number.parseInt(command.stdout, 10), 0)).toThrow('ESRCH');
  });
});

describe('a baseline', () => {
  it.each([
    ['path: [a, b, c]', 0],
    ['path: [a, c]', 1],
    ['path: [a, c], match: subsequence', 0],
    ['path: [c, a], match: subsequence', 1],
    ['path: [c, b, a], match: any_order', 0],
    ['path: [c, a], match: any_order', 1],
    ['never: [b]', 1],
    ['never: ["*b*"]', 1],
    ['never: [.*, d*]', 0],
    ['outcome: error', 1],
    ['escalated: true', 1],
    ['max: { tool_calls: 3 }', 1],
    ['max: { tokens: 800 }, tolerance: 25%', 0],
    ['max: { tokens: 799 }, tolerance: 0.25', 1],
    ['variants: [{ path: [a, b, c] }, { path: [d] }]', 1],
    ['variants: [{ path: [a, b, c] }, { path: [d], optional: true }]', 0],
    ['max: { tokens: 10 }, variants: [{ path: [a, b, c] }]', 1],
  ])('with %s gives %i for the calls a b b c', async (keys, code) => {
    expect((await judged(refunds(keys), { tools: ['a', 'b', 'b', 'c'] })).code).toBe(code);
  });

  it('names scenarios by their label, else their agent, and misses none on either side', async () => {
    const runs = [
      { attributes: { 'test.case.name': 'it refunds a small order' } },
      { agent: 'new' },
      { agent: 'other' },
    ];
    const yaml = 'ignore: [other]\nscenarios: { it refunds a small order: {}, gone: {} }';
    const { code, stdout } = await check(file('b.yaml', yaml), ['--json', recording(...runs)]);
    expect(code).toBe(1);
    expect(JSON.parse(stdout).scenarios).toMatchObject([
      { name: 'it refunds a small order', verdict: 'pass' },
      { name: 'gone', verdict: 'fail', missing_from: 'runs' },
      { name: 'new', verdict: 'fail', missing_from: 'baseline' },
    ]);
  });

  it('follows a workflow over its whole session', async () => {
    const baseline = file('b.yaml');
    const turn = (agent, tool, step) => ({
      agent,
      tools: [tool],
      attributes: { 'gen_ai.conversation.id': 's1', 'agentcol.state.tracked.current_step': step },
    });
    const [hired, signed, done] = [
      turn('hr', 'greet', 'hired'),
      turn('it', 'order', 'signed'),
      turn('it', 'x', 'done'),
    ];
    await check(baseline, ['--update', recording(hired, signed, done)]);
    expect(parse(read(baseline)).scenarios).toMatchObject({
      hr: { per: 'session', path: ['greet', 'order', 'x'], steps: ['hired', 'signed', 'done'], max: { tokens: 3000 } },
    });
    const { code, stdout } = await check(baseline, [recording(hired, done)]);
    expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringMatching(/steps differ.*- signed/s) });
  });

  it("finds two tools swapped in a framework's recording", async () => {
    const baseline = file('b.yaml');
    const files = loadCapture('adk-js-onboarding-nocontent').requests.map(({ path }) => path);
    await check(baseline, ['--update', ...files]);
    expect((await check(baseline, files)).code).toBe(0);
    const swapped = read(baseline).replace('provision_software, order_hardware', 'order_hardware, provision_software');
    writeFileSync(baseline, swapped);
    expect(await check(baseline, files)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('+ order_hardware'),
    });
  });

  it.each([
    ['max: { cost_usd: 1 }', { model: 'our-own' }, 2, 'has no price'],
    ['max: { tokens: 5 }', { tokens: 0 }, 2, 'no usage'],
    ['never: [a]', ASKS_FOR_TOOL, 2, 'instrument the tools'],
    ['path: [a]', { tools: ['a'], isCutOff: true }, 2, 'never came'],
    ['never: [a]', { tools: ['a'], isCutOff: true }, 1, 'must never be called'],
  ])('with %s does not pass on what is not known', async (keys, run, code, text) => {
    expect(await judged(refunds(keys), run)).toMatchObject({ code, stdout: expect.stringContaining(text) });
  });

  it.each([
    ['scenarios:\n  refunds:\n    paths: [a]', ':3: scenarios.refunds.paths: unknown key; did you mean path?'],
    ['scenarios:\n  refunds:\n    path: a', ':3: scenarios.refunds.path: write a list here'],
    ['scenarios:\n  refunds:\n    path: [handoff: it]', ':3: scenarios.refunds.path.0: write a name, and a handoff'],
    ['tolerance: 20\nscenarios: {}', ':1: tolerance: write a percentage'],
    ['scenarios:\n\trefunds: {}', ':2: not valid YAML: indent with spaces'],
    ['# nothing', ': there is no baseline yet'],
  ])('that is malformed gets file, line and remedy: %j', async (yaml, message) => {
    const { code, stderr } = await judged(yaml, {});
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(`baseline.yaml${message}`) });
  });

  it('cannot be judged without runs, on an unreadable recording, or with wrong options', async () => {
    const baseline = file('b.yaml', refunds(''));
    expect((await check(baseline, [temporaryDirectory()])).stderr).toContain('this is a directory');
    const plain = file('plain.pb', traces([{ name: 'GET /' }]));
    for (const words of [[], [plain], [recording({}), file('notes.txt', 'hello')], ['--updat', recording({})]])
      expect((await check(baseline, words)).code).toBe(2);
  });
});

describe('--update', () => {
  const EDITED = `# Reviewed with care.
never: [delete_account]
scenarios:
  refunds:
    match: subsequence
    path: [verify, refund] # in this order
    max: {tokens: 1000}
`;

  it('keeps comments and choices, and changes only what the runs contradict', async () => {
    const baseline = file('b.yaml', `${EDITED}  gone: {}\n`);
    const { stdout } = await check(baseline, [
      '--update',
      recording({ tools: ['verify', 'x', 'refund'], tokens: 400 }),
    ]);
    expect(stdout).toContain('gone: removed');
    expect(read(baseline)).toBe(EDITED.replace('1000', '400'));
    await check(baseline, ['--update', recording({ tools: ['refund'] })]);
    expect(read(baseline)).toBe(EDITED.replace('verify, ', ''));
  });

  it.each([
    ['\r\n', '\r\n'],
    ['\r', '\n'],
  ])('keeps a file whose lines end in %j', async (ending, written) => {
    const baseline = file('b.yaml', `\ufeff${EDITED.replaceAll('\n', ending)}`);
    await check(baseline, ['--update', recording({ tools: ['verify', 'refund'] })]);
    expect(read(baseline)).toBe(EDITED.replaceAll('\n', written));
  });

  it('adds a variant for a second behaviour, and is then up to date', async () => {
    const baseline = file('b.yaml', EDITED);
    const runs = recording({ tools: ['verify', 'refund'] }, { tools: ['look_up'], status: { code: 2 } });
    expect((await check(baseline, ['--update', runs])).stdout).toContain('a run that ends in an error is expected');
    expect(parse(read(baseline)).scenarios.refunds.variants).toMatchObject([
      { path: ['verify', 'refund'], max: { tokens: 1000 } },
      { path: ['look_up'], outcome: 'error' },
    ]);
    expect((await check(baseline, ['--update', runs])).stdout).toContain('is up to date');
  });

  it('refuses runs that call a forbidden tool or are incomplete', async () => {
    const [edited, fresh] = [file('b.yaml', EDITED), file('b.yaml')];
    expect((await check(edited, ['--update', recording({ tools: ['delete_account'] })])).code).toBe(1);
    expect((await check(fresh, ['--update', recording({ isCutOff: true })])).code).toBe(2);
    expect([read(edited), existsSync(fresh)]).toEqual([EDITED, false]);
  });

  it('does not lift the `never` of a variant that it replaces', async () => {
    const yaml = refunds('variants: [{ path: [quote], never: [pay] }]');
    const baseline = file('b.yaml', yaml);
    expect((await check(baseline, ['--update', recording({ tools: ['quote', 'pay'] })])).code).toBe(1);
    expect(read(baseline)).toBe(yaml);
  });

  it('writes no subsequence that every path has', async () => {
    const baseline = file('b.yaml', refunds('match: subsequence, path: [verify]'));
    await check(baseline, ['--update', recording({ tools: ['verify'] }, {})]);
    expect((await check(baseline, [recording({ tools: ['verify'] }, { tools: ['pay'] })])).code).toBe(1);
  });

  it('writes no path where tools are not instrumented, and says so', async () => {
    const baseline = file('b.yaml');
    const { code, stdout } = await check(baseline, ['--update', recording(ASKS_FOR_TOOL)]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining('instrument the tools') });
    expect(read(baseline)).not.toMatch(/path|tool_calls/);
  });

  it('writes any name so that it reads back the same', async () => {
    const baseline = file('b.yaml');
    // biome-ignore lint/suspicious/noTemplateCurlyInString: a configuration would fill this in
    const tools = ['404', 'null', '${env:PATH}', 'a,b', '*x', '#y'];
    const runs = recording({ agent: '__proto__', tools }, { agent: '007' });
    await check(baseline, ['--update', runs]);
    expect(parse(read(baseline), { mapAsMap: true }).get('scenarios').get('__proto__').get('path')).toEqual(tools);
    expect((await check(baseline, [runs])).code).toBe(0);
  });
});

it('writes JUnit and Markdown in which recorded names stay text, also when it cannot tell', async () => {
  const [junit, markdown] = [file('out/junit.xml'), file('summary.md')];
  const reports = ['--junit', junit, '--markdown', markdown];
  const baseline = file('b.yaml', 'scenarios: { refunds: { path: [a] }, fine: {} }');
  await check(baseline, [...reports, recording({ tools: ['```<b>&'] }, { agent: 'fine' })]);
  expect(read(junit)).toContain('<testsuites tests="2" failures="1" errors="0">');
  expect(read(junit)).toContain('+ ```&#60;b&#62;&#38;</failure>');
  expect(read(markdown)).toMatch(
    /\*\*FAIL\*\* `refunds` \(1 run\)\n\n````diff\n.*\n\+ +```<b>&\n````\n\n- pass `fine`/s,
  );

  await check(baseline, [...reports, file('missing.pb')]);
  expect(read(junit)).toContain('<testsuites tests="1" failures="0" errors="1">');
  expect(read(markdown)).toContain('Could not tell');
});
