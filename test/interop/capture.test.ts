// Capture on failure and on demand, and pauses: real ADK in both languages, through the built collector and its commands.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startAgentcol } from '../../bench/agentcol.js';
import { startBackend } from '../support/backend.js';
import { runCommand } from '../support/command.js';
import { getJson } from './programs/server.js';
import { pythonProgram } from './python-venv.js';

const PYTHON_AGENT = 'test/interop/python/ticket_agent.py';
const AGENTS = [
  { language: 'TypeScript', command: async () => [process.execPath, '--import=tsx', 'test/interop/ticket-agent.ts'] },
  ...['1', '2'].map((schema) => ({
    language: `Python, schema ${schema}`,
    command: async () => [await pythonProgram(), PYTHON_AGENT],
    env: { ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN: schema },
  })),
];

/** Stands between the agent and the collector, and keeps every byte that leaves the agent. */
async function startTap(target) {
  const tap = { url: '', sent: '' };
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = method === 'POST' ? await buffer(request) : undefined;
    expect(headers['content-encoding']).toBeUndefined();
    tap.sent += `${url} ${body}`;
    const forwarded = { method, body, headers: { 'content-type': headers['content-type'] ?? '' } };
    await fetch(target + url, forwarded).then(
      async (answer) => response.writeHead(answer.status).end(Buffer.from(await answer.arrayBuffer())),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(tap, { url: `http://127.0.0.1:${server.address().port}` });
}

describe.each(AGENTS)('$language', ({ command, env }) => {
  async function start(capture = {}) {
    const backend = await startBackend();
    const exporters = { 'otlp_http/backend': { endpoint: backend.httpUrl, compression: 'none' } };
    const collector = await startAgentcol({ exporters, processors: { capture } });
    onTestFinished(() => collector.stop().then(() => backend.close()));
    const tap = await startTap(`http://${collector.http}`);
    const [program, ...args] = await command();
    const agent = spawn(program, args, {
      env: { ...env, OTEL_EXPORTER_OTLP_ENDPOINT: tap.url, OTEL_SERVICE_NAME: 'desk' },
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    onTestFinished(() => void agent.kill('SIGKILL'));
    const reports = createInterface(agent.stdout)[Symbol.asyncIterator]();
    const api = (path) => getJson(`${collector.uiUrl}/api/${path}`);
    async function order(given) {
      agent.stdin.write(`${JSON.stringify(given)}\n`);
      return JSON.parse((await reports.next()).value);
    }
    return {
      tap,
      backend,
      api,
      order,
      newestRun: async (query = '') => api(`runs/${(await api(`runs?${query}`)).runs[0].id}`),
      async agentcol(...words) {
        const { code, stdout, stderr } = await runCommand([...words, '--url', collector.uiUrl, '--json']);
        expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
        return JSON.parse(stdout);
      },
    };
  }

  const textsOf = ({ actions }, kind, role) =>
    actions
      .filter((action) => action.kind === kind)
      .flatMap(({ content }) => content.filter((part) => part.role === role).map(({ text }) => text));

  test('a good run sends no content, and a failing one sends it, redacted and counted once', async () => {
    const { order, tap, backend, api, newestRun } = await start();
    await order({ user: 'ann', text: 'GOOD question' });
    await order({ user: 'cy', text: 'PRIVATE question, fail', mode: 'NO_CONTENT' });
    const { error } = await order({ user: 'ann', text: 'BAD question from ann@example.com, fail' });

    expect(error).not.toBeNull();
    expect(tap.sent).not.toMatch(/GOOD|PRIVATE/);
    await expect
      .poll(() => api('summary'))
      .toMatchObject({ runs: 3, run_errors: 2, model_calls: 6, input_tokens: 400, tool_calls: { look_up: 3 } });
    const [failed, without] = [await newestRun('user=ann'), await newestRun('user=cy')];
    const kinds = ({ actions }) => actions.map(({ kind, outcome }) => `${kind} ${outcome}`);
    expect(kinds(failed)).toEqual(kinds(without));
    expect(without.actions.flatMap(({ content }) => content)).toEqual([]);

    const redacted = 'BAD question from [REDACTED:email], fail';
    const holding = expect.stringContaining(redacted);
    expect(textsOf(failed, 'message', 'input')).toEqual([holding]);
    expect(textsOf(failed, 'tool_call', 'arguments')).toEqual([`{"text":"${redacted}"}`]);
    expect(textsOf(failed, 'tool_call', 'result')).toEqual([`{"found":"${redacted}"}`]);
    expect(textsOf(failed, 'model_call', 'input')).toEqual([holding, holding]);
    expect(textsOf(failed, 'model_call', 'output')).toEqual([holding]);
    expect(textsOf(failed, 'model_call', 'error')).toEqual([`cannot answer ${redacted}`]);
    expect(failed.actions.find(({ kind }) => kind === 'tool_call').capture_trigger).toBe('error');
    await expect.poll(backend.text).toContain(redacted);
    expect(backend.text()).not.toContain('ann@example.com');
    // Where a call failed is known without content too.
    if (env) expect(JSON.stringify(await api('patterns?user=cy'))).toContain('ticket_agent.py');
  });

  test("the collector's max holds for a failing run", async () => {
    const { order, backend, api, newestRun } = await start({ max: 'NO_CONTENT' });
    await order({ user: 'ann', text: 'BAD question, fail' });

    await expect.poll(() => api('summary')).toMatchObject({ runs: 1, run_errors: 1 });
    const run = await newestRun();
    expect(run.actions.find(({ kind }) => kind === 'tool_call').content_absent).toBe('not_permitted');
    await expect.poll(backend.text).toContain('agentcol.capture.trigger');
    expect(JSON.stringify(run) + backend.text()).not.toContain('BAD');
  });

  test('a capture for one user starts and ends on time, and touches no other', async () => {
    const { order, tap, agentcol, api, newestRun } = await start();
    const [ann, bob] = ['ann@example.com', 'bob@example.com'];
    let runs = 0;
    async function isSent(user, mode?) {
      const text = `question <${++runs}>`;
      await order({ user, text, mode });
      return tap.sent.includes(text);
    }
    expect(await isSent(ann)).toBe(false);

    await agentcol('capture', '--user', ann, '--for', '1h');
    await expect.poll(() => isSent(ann)).toBe(true);
    expect(await isSent(bob)).toBe(false);
    expect(await isSent(ann, 'NO_CONTENT')).toBe(false);
    expect(await isSent(ann)).toBe(true);
    await expect.poll(() => api('summary')).toMatchObject({ runs, model_calls: 2 * runs, input_tokens: 200 * runs });
    expect(textsOf(await newestRun(), 'tool_call', 'arguments')).toEqual([`{"text":"question <${runs}>"}`]);

    const { until } = await agentcol('capture', '--user', ann, '--for', '4s');
    await sleep(until - Date.now());
    expect(await isSent(ann)).toBe(false);
    expect(await agentcol('capture')).toEqual({ captures: [] });
    // No later run has brought along what was said before the capture.
    expect(tap.sent).not.toContain('<1>');
  });

  test('a pause stops the agent until it is resumed', async () => {
    const { order, agentcol, newestRun } = await start();
    const ask = (user = 'ann') => order({ user, text: 'question' });
    const [answered, refused] = [
      { model_calls: 2, error: null },
      { model_calls: 0, error: 'AGENT_PAUSED' },
    ];
    expect(await ask()).toEqual(answered);

    await agentcol('pause', 'tickets');
    await expect.poll(ask).toEqual(refused);
    await expect.poll(newestRun).toMatchObject({ blocked: 1, escalations: 0, input_tokens: 0 });
    const event = { agent_id: 'tickets', event_type: 'llm_call', model: 'gpt-4o', input_tokens: 1_000_000 };
    expect(await order({ event })).toMatchObject({ ok: true, cost_usd: 2.5, paused: true });

    await agentcol('resume', 'tickets');
    await agentcol('pause', '--user', 'bob@example.com');
    await expect.poll(ask).toEqual(answered);
    await expect.poll(() => ask('bob@example.com')).toEqual(refused);
  });
});
