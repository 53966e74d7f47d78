import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startTestCollector } from '../support/collector.js';

/** Resolves when two of the three stages have been recorded. */
async function startPipeline(telemetry) {
  const collector = await startTestCollector();
  const env = {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${collector.http}/v1/traces`,
    OTEL_EXPORTER_OTLP_TIMEOUT: '30000',
    OTEL_LOGS_EXPORTER: 'none',
    OTEL_METRICS_EXPORTER: 'none',
    OTEL_NODE_RESOURCE_DETECTORS: 'none',
  };
  const program = ['--import', 'tsx', join(import.meta.dirname, 'pipeline-agent.ts'), telemetry];
  const child = spawn(process.execPath, program, { env, stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  for await (const line of createInterface(child.stdout)) if (line === 'waiting') break;
  await expect.poll(async () => (await collector.api('report')).agents.map((line) => line.agent)).toContain('writer');
  return { collector, child };
}

const UNFINISHED = { in_progress: true, outcome: 'pending', model_calls: 2 };

describe('a real ADK pipeline', () => {
  test.each(['hooks', 'plain'])('that is killed between two stages is one unfinished run: %s', async (telemetry) => {
    const { collector, child } = await startPipeline(telemetry);
    child.kill('SIGKILL');
    await once(child, 'exit');
    await expect.poll(async () => (await collector.api('runs')).runs).toMatchObject([UNFINISHED]);
    await collector.close();
    const later = await startTestCollector({ storage: { directory: collector.directory } });
    expect((await later.api('runs')).runs).toMatchObject([UNFINISHED]);
    expect((await later.api('summary')).avg_duration_ms).toBeUndefined();
  });

  test('that goes on ends as the same run', async () => {
    const { collector, child } = await startPipeline('hooks');
    const [{ id }] = (await collector.api('runs')).runs;
    child.stdin.end();
    await expect
      .poll(async () => (await collector.api('runs')).runs)
      .toMatchObject([{ id, agent: 'pipeline', in_progress: false, outcome: 'ok', model_calls: 3 }]);
  });
});
