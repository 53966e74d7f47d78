// Start-up, /metrics, alerts and the live stream, on a store of a given size and under ingest.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { prometheusSchema } from '../../src/config/metrics.js';
import { type Agentcol, type Settings, startAgentcol } from '../agentcol.js';
import { figure, markdownTable, median } from '../figures.js';
import { createTraffic } from '../traffic.js';
import { fill, ledgerCaughtUp, sendNamed, underIngest } from './feed.js';
import { type Listener, openStream, startWebhook } from './listeners.js';

const STARTS = 5;
const SAMPLES = 20;
const PAUSE_MS = 130;
const INGEST_SPANS_PER_SECOND = 10_000;
const PROBE = 'probe';
const GOALS_MS = {
  'Start to ready': 1000,
  '`/metrics` at the series limit': 100,
  'Acknowledgement to webhook': 1000,
  'Acknowledgement to live stream': 1000,
};

type Timings = Record<keyof typeof GOALS_MS, number[]>;

async function repeat(times: number, measure: (index: number) => Promise<number>): Promise<number[]> {
  const samples: number[] = [];
  for (let index = 0; index < times; index++) {
    samples.push(await measure(index));
    await sleep(PAUSE_MS);
  }
  return samples;
}

const timeProbes = (collector: Agentcol, listener: Listener, label: string): Promise<number[]> =>
  repeat(SAMPLES, async (index) => {
    const name = `${PROBE}_${label}_${index}_`;
    const acknowledged = sendNamed(collector, [name], ['execute_tool']).then(() => performance.now());
    const [arrivedAt, acknowledgedAt] = await Promise.all([listener.arrivalOf(name), acknowledged]);
    return Math.max(0, arrivedAt - acknowledgedAt);
  });

function timeScrapes(collector: Agentcol): Promise<number[]> {
  return repeat(SAMPLES, async () => {
    const startedAt = performance.now();
    const text = await collector.scrape();
    const elapsedMs = performance.now() - startedAt;
    if (!text.includes('(overflow)')) throw new Error('/metrics is not at the series limit');
    return elapsedMs;
  });
}

async function timeRunning(
  settings: Settings,
  webhook: Listener,
  stored: number,
): Promise<Omit<Timings, 'Start to ready'>> {
  const collector = await startAgentcol(settings);
  try {
    const traffic = createTraffic({ workload: 'metadata' });
    await fill(collector, traffic, stored);
    const names = Array.from({ length: prometheusSchema.parse({}).series_limit + 1 }, (_, index) => `series_${index}`);
    await sendNamed(collector, names, ['invoke_agent', 'chat', 'execute_tool']);
    await ledgerCaughtUp(collector);
    return await underIngest(collector, traffic, INGEST_SPANS_PER_SECOND, async () => {
      const toWebhook = await timeProbes(collector, webhook, 'alert');
      const stream = await openStream(`${collector.uiUrl}/api/stream`);
      const toStream = await timeProbes(collector, stream, 'stream').finally(stream.close);
      return {
        '`/metrics` at the series limit': await timeScrapes(collector),
        'Acknowledgement to webhook': toWebhook,
        'Acknowledgement to live stream': toStream,
      };
    });
  } finally {
    await collector.stop();
  }
}

async function timeInterfaces(stored: number): Promise<Timings> {
  const directory = await mkdtemp(join(tmpdir(), 'agentcol-bench-'));
  const webhook = await startWebhook();
  const rule = { name: 'Probe', when: `action.kind == "tool_call" && action.tool.startsWith("${PROBE}")` };
  // With the default `burst`, the later probes would be held back as part of a storm.
  const alerts = { rules: [rule], notify: [{ webhook: webhook.url }], burst: SAMPLES };
  const settings = { storage: { directory }, alerts };
  try {
    const running = await timeRunning(settings, webhook, stored);
    const starts = await repeat(STARTS, async () => {
      const collector = await startAgentcol(settings);
      await collector.stop();
      return collector.readyAfterMs;
    });
    return { 'Start to ready': starts, ...running };
  } finally {
    webhook.close();
    await rm(directory, { recursive: true, force: true });
  }
}

export async function measureInterfaces(storeSizes: number[]): Promise<string> {
  const columns: Timings[] = [];
  for (const stored of storeSizes) columns.push(await timeInterfaces(stored));
  const rows = Object.entries(GOALS_MS).map(([name, goalMs]) => {
    const samples = columns.map((timings) => timings[name as keyof Timings]);
    const cells = samples.map((each) => `${figure(median(each))} (${figure(Math.max(...each))})`);
    return [name, ...cells, `${figure(goalMs)}${samples.some((each) => median(each) > goalMs) ? ', missed' : ''}`];
  });
  const header = ['Interface', ...storeSizes.map((stored) => `${figure(stored)} spans stored`), 'Goal'];
  return `Milliseconds, median (worst):\n\n${markdownTable(header, rows)}`;
}
