import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadCapture } from '../support/captures.js';
import { startTestCollector, temporaryDirectory } from '../support/collector.js';
import { runCommand, startCommand } from '../support/command.js';
import { newTrace } from '../support/ledger.js';
import { traces } from '../support/otlp.js';
import { post } from '../support/receivers.js';

async function output({ ui }, ...args: string[]) {
  const { code, stdout, stderr } = await runCommand([...args, '--url', ui]);
  expect([code, stderr]).toEqual([0, '']);
  return stdout;
}

const record = ({ http }, ...events) =>
  post(
    `${http}/events`,
    JSON.stringify(events.map((event) => ({ agent_id: 'helper', event_type: 'tool_call', ...event }))),
  );

test('tells what a recorded agent did', async () => {
  const collector = await startTestCollector();
  for (const request of loadCapture('adk-js-customer-service').requests) await collector.send(request);
  await expect.poll(async () => (await collector.api('summary')).runs).toBe(4);
  const [run] = JSON.parse(await output(collector, 'runs', '--tool', 'check_order_status', '--json')).runs;

  expect(await output(collector, 'runs', '-n', '3')).toMatch(/^STARTED +RUN.*\n(.*\n){3}There are more runs/);
  expect(await output(collector, 'show', run.invocation_id)).toMatch(
    /tool_call +ok .*check_order_status\(order_id:string, /,
  );
  expect(await output(collector, 'show', run.trace_id, '--plain')).toMatch(/^Checked order status/);
  expect(await output(collector, 'sessions')).toContain(run.session_id);
  expect(await output(collector, 'show', run.session_id)).toContain(run.id);
  expect(await output(collector, 'report')).toMatch(/P95[\s\S]*check_order_status +\d/);
  expect(await output(collector, 'erase', '--session', run.session_id)).toMatch(/^Erased \d traces?/);
  expect(await runCommand(['show', run.id, '--url', collector.ui])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no run or session'),
  });
});

test('runs and export go through every page', async () => {
  const collector = await startTestCollector();
  await record(collector, ...Array(1200).fill({ tool_name: 'search' }), {
    event_type: 'llm_call',
    model: 'unheard-of',
    input_tokens: 9,
  });
  await expect.poll(async () => (await collector.api('summary')).runs).toBe(1201);
  const lines = (await output(collector, 'export', '--kind', 'tool_call')).trim().split('\n');
  expect(new Set(lines.map((line) => JSON.parse(line).id)).size).toBe(1200);
  const listed = await output(collector, 'runs', '--limit', '5000');
  expect(listed.trim().split('\n')).toHaveLength(1202);
  expect(listed).toContain('unpriced');
});

test('labels are filtered by, broken down, shown and exported', async () => {
  const prices = [{ model: 'dear', input: 1_000_000, output: 0 }];
  const collector = await startTestCollector({ labels: { tenant: 'tenant.id', constructor: 'plan' }, prices });
  const call = (run_id, input_tokens, labels) => ({
    event_type: 'llm_call',
    model: 'dear',
    input_tokens,
    labels,
    metadata: { run_id },
  });
  await record(
    collector,
    call('a', 2, { tenant: 'acme', version: '1' }),
    call('b', 5, { tenant: 'acme', version: '2' }),
    call('c', 3, { tenant: 'x=y', version: '2' }),
    call('d', 1, {}),
  );
  const failing = newTrace(Date.now()).tool('pay', { status: { code: 2 }, attributes: { 'error.type': 'Timeout' } });
  await collector.send({ body: traces([failing]) });
  const runs = async (...args) => JSON.parse(await output(collector, 'runs', '--json', ...args)).runs;
  const ids = async (...args) => (await runs(...args)).map((run) => run.invocation_id).join('');

  expect(await ids('--sort', 'cost_usd', '--model', 'dear')).toBe('bcad');
  expect(await ids('--label', 'tenant=acme', '--label', 'version=2')).toBe('b');
  expect(await ids('--label', 'tenant=x=y')).toBe('c');
  expect(await runs('--error-type', 'Timeout')).toMatchObject([{ id: failing.traceId }]);
  expect((await output(collector, 'breakdown', '--by', 'label.tenant,model', '-n', '1')).split('\n')).toEqual([
    expect.stringMatching(/^TENANT +MODEL +RUNS .* COST$/),
    expect.stringMatching(/^acme +dear +2 +0 +2 +0 +7 +0 +\$7\.00$/),
    expect.stringMatching(/^\(2 more\) +2 +0 +2 +0 +4 +0 +\$4\.00$/),
    '',
  ]);
  expect(await output(collector, 'show', 'a')).toMatch(/^Labels +version=1, tenant=acme$/m);
  expect(await output(collector, 'export', '--format', 'csv', '--label', 'version=1')).toMatch(
    /^time,.*,label\.version,label\.environment,label\.tenant,label\.constructor\n.*,1,,acme,\n$/,
  );
  for (const [labels, cause] of [
    [['tenant='], 'Write NAME=VALUE'],
    [['tenant=a', 'tenant=b'], 'Give tenant once'],
    [['tenat=a'], 'no such label'],
  ]) {
    const args = ['runs', '--url', collector.ui, ...labels.flatMap((label) => ['--label', label])];
    expect(await runCommand(args)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  }
});

test('erases the users of options and files, and nobody if a line is in doubt', async () => {
  const collector = await startTestCollector();
  const users = ['ann', 'bob', 'cy, jr', 'zoë', 'kept'];
  await record(collector, ...users.map((user_id) => ({ metadata: { user_id } })));
  const file = join(temporaryDirectory(), 'ids.txt');
  const erase = (content, ...args) => {
    writeFileSync(file, content);
    return runCommand(['erase', '--users-from', file, '--url', collector.ui, ...args]);
  };
  for (const [content, cause, ...args] of [
    ['kept\n7;bob\n', 'line 2: 7;bob: it looks like a row'],
    ['kept\n1.23457E+11\n', 'a spreadsheet has rounded'],
    [Buffer.from('kept', 'utf16le'), 'not UTF-8'],
    ['\n', 'holds no ids'],
    ['kept', 'either users or sessions', '--session', 's'],
  ]) {
    expect(await erase(content, ...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  }
  const strangers = Array.from({ length: 10_000 }, (_, index) => `u${index}\n`).join('');
  expect((await erase(`\ufeff"cy, jr"\r\n\r\n${strangers} zoë \r\n`, '--user', 'ann', '--user', 'bob')).stdout).toBe(
    'Erased 4 traces, with 4 runs and 4 actions, for 10004 users.\n',
  );
  expect((await collector.api('runs')).runs).toMatchObject([{ user_id: 'kept' }]);
});

test('recorded text stays text', async () => {
  const collector = await startTestCollector({ processors: { capture: { default: 'SPAN_ONLY' } } });
  const hostile = '=1+1;=2,"\u001b[2J\u009b\u202e\nforged';
  const metadata = { run_id: 'r', session_id: hostile, note: hostile };
  await record(
    collector,
    { event_type: 'agent_start', agent_id: hostile, metadata, labels: { version: hostile } },
    { agent_id: hostile, tool_name: hostile, metadata },
  );
  await expect.poll(async () => (await collector.api('actions')).actions.length).toBe(2);
  const commands = [
    'runs',
    'show r',
    'show r --plain',
    'show r --json',
    'sessions',
    'report',
    'breakdown --by label.version,agent',
    'export',
    'export --format csv',
  ];
  const printed = await Promise.all(commands.map((command) => output(collector, ...command.split(' '))));
  for (const text of printed) {
    expect(text).toContain('forged');
    expect(text).not.toMatch(/(?!\n)[\p{Cc}\p{Bidi_Control}]|^forged/mu);
  }
  expect(JSON.parse(printed[3]).session_id).toBe(hostile);
  expect(printed.at(-1)).toContain(`"'=1+1;'=2,""\\u001b`);
  expect(printed.at(-1)).not.toMatch(/[,;]"?=/);
});

test('tail prints new actions, and goes on after the stream breaks', async () => {
  const collector = await startTestCollector();
  const tail = startCommand(['tail', '--json', '--url', collector.ui]);
  const tools = () =>
    tail.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line).tool);
  await expect.poll(() => tail.stderr).toContain('Waiting');
  await record(collector, { tool_name: 'one' });
  await expect.poll(tools).toEqual(['one']);
  await collector.reload({});
  await record(collector, { tool_name: 'two' });
  await expect.poll(tools).toEqual(['one', 'two']);
});

test('finds the token in a variable or the configuration, and says what is missing', async () => {
  const token = randomUUID();
  const access = { tokens: [{ name: 'reader', token, roles: ['view'] }] };
  const { ui, close } = await startTestCollector({ access });
  const file = join(temporaryDirectory(), 'c.yaml');
  writeFileSync(file, JSON.stringify({ access, ui: { endpoint: new URL(ui).host } }));
  expect((await runCommand(['runs', '--url', ui])).stderr).toContain('set AGENTCOL_TOKEN');
  expect((await runCommand(['runs'], { env: { AGENTCOL_URL: ui, AGENTCOL_TOKEN: token } })).stdout).toBe('No runs.\n');
  expect((await runCommand(['erase', '--user', 'a', '--config', file])).stderr).toContain('lacks the role admin');
  await close();
  expect(await runCommand(['runs', '--url', ui])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('start one with `agentcol run`'),
  });
});

test('scores are listed, filtered by, reported, broken down and exported', async () => {
  const collector = await startTestCollector();
  await record(collector, ...['a', 'b', 'c'].map((id) => ({ metadata: { run_id: id, user_id: `user-${id}` } })));
  const votes = [
    { run_id: 'a', name: 'stars', score: 1 },
    { run_id: 'b', name: 'stars', score: 4 },
    { run_id: 'b', name: 'thumbs', label: 'up' },
  ];
  await post(`${collector.http}/feedback`, JSON.stringify(votes));
  await expect.poll(async () => (await collector.api('summary')).scores.stars?.count).toBe(2);

  expect(await output(collector, 'runs', '--score', 'stars>=2')).toMatch(/^STARTED.*SCORES\n.* stars=4, thumbs=up\n$/);
  expect(await output(collector, 'report')).toMatch(/helper +stars +2 +2\.5 +1 +4\nhelper +thumbs +1 +- +- +- +up 1\n/);
  expect(await output(collector, 'breakdown', '--by', 'user')).toMatch(
    /STARS +THUMBS\nuser-a .* 1 \(1\) +-\nuser-b .* 4 \(1\) +up 1\nuser-c .* - +-\n/,
  );
  const exported = await output(collector, 'export', '--kind', 'evaluation', '--score', 'stars<2', '--format', 'csv');
  expect(exported).toMatch(/^time.*\n.*""score"":1}.*user-a.*\n$/);
  const refused = await runCommand(['runs', '--score', 'stars<few', '--url', collector.ui]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('score: write a name') });
});

test('a run whose end never came is running, and after a long silence unfinished', async () => {
  const collector = await startTestCollector();
  const orphans = [1000, 3_600_000].map((ago) => {
    const { agent, model } = newTrace(Date.now() - ago);
    return model(10, 1, { parent: agent('helper') });
  });
  await post(`${collector.http}/v1/traces`, traces(orphans), { 'content-type': 'application/x-protobuf' });
  await expect.poll(async () => (await collector.api('summary')).model_calls).toBe(2);
  expect(await output(collector, 'runs')).toMatch(/ running .*\n.* unfinished /);
});
