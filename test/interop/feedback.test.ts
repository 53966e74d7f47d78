// Real ADK in both languages, and a second process that rates its run, through the built collector and its commands.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { startAgentcol } from '../../bench/agentcol.js';
import { CAPTURE_VARIABLES } from '../../src/conventions.js';
import { runCommand } from '../support/command.js';
import { getJson } from './programs/server.js';
import { pythonProgram } from './python-venv.js';

test.each([
  ['TypeScript', async () => [process.execPath, '--import=tsx', 'test/interop/rated-agent.ts']],
  ['Python', async () => [await pythonProgram(), 'test/interop/python/rated_agent.py']],
])('in %s, a thumbs-down from another process lands on its run', async (_, command) => {
  const collector = await startAgentcol({ alerts: { builtin: { LowEvaluationScore: { below: 0.5 } } } });
  onTestFinished(() => collector.stop());
  const api = (path) => getJson(`${collector.uiUrl}/api/${path}`);
  const [program, ...script] = await command();
  async function start(args, variables) {
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://${collector.http}`, ...variables };
    return (await promisify(execFile)(program, [...script, ...args], { env })).stdout.trim();
  }

  const invocation = await start([], { OTEL_SERVICE_NAME: 'shop' });
  await expect.poll(() => api('runs')).toMatchObject({ runs: [{ in_progress: false, model_calls: 1 }] });
  const [before, run] = [await api('summary'), (await api('runs')).runs[0]];
  expect(await start([invocation], { OTEL_SERVICE_NAME: 'votes', [CAPTURE_VARIABLES[0]]: 'true' })).toBe('vote');

  const thumbs = { count: 1, scored: 1, avg: 0, min: 0, max: 0, labels: { down: 1 } };
  await expect.poll(() => api('summary')).toEqual({ ...before, scores: { thumbs } });
  expect((await api('runs')).runs).toEqual([{ ...run, scores: [{ name: 'thumbs', score: 0, label: 'down' }] }]);
  expect((await api('alerts')).alerts).toMatchObject([{ name: 'LowEvaluationScore', service: 'shop', run_id: run.id }]);
  const { stdout } = await runCommand(['show', invocation, '--url', collector.uiUrl]);
  expect(stdout).toMatch(/evaluation .* thumbs 0 down\n.*No help\. Write to \[REDACTED:email\]/);
});
