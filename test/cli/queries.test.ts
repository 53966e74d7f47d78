import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadCapture } from '../support/captures.js';
import { startTestCollector, temporaryDirectory } from '../support/collector.js';
import { runCommand, startCommand } from '../support/command.js';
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

test('recorded text stays text', async () => {
  const collector = await startTestCollector({ processors: { capture: { default: 'SPAN_ONLY' } } });
  const hostile = '=1+1;=2,"\u001b[2J\u009b\u202e\nforged';
  const metadata = { run_id: 'r', session_id: hostile, note: hostile };
  await record(
    collector,
    { event_type: 'agent_start', agent_id: hostile, metadata },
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
