// The queries that users make, on a small and a large store, while spans keep coming.
//   npx tsx bench/queries.ts [SPANS...]
import { execFile } from 'node:child_process';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Run } from '../src/actions/action.js';
import { getJson } from '../test/interop/programs/server.js';
import { type Agentcol, builtCommand, startAgentcol } from './agentcol.js';
import { figure, markdownTable, median, percentile } from './figures.js';
import { fill, ledgerCaughtUp, underIngest } from './interfaces/feed.js';
import { createTraffic, type Traffic } from './traffic.js';

const STORE_SIZES = [10_000, 10_000_000];
const INGEST_SPANS_PER_SECOND = 10_000;
const API_SAMPLES = 60;
const CLI_SAMPLES = 5;
const PAUSE_MS = 7;
const DAY_MS = 86_400_000;
/** The stored spans lie evenly in this many days before now. */
const DAYS = 7;

/** `run` is another stored run for each sample, so that no answer is warm. */
const QUERIES: Record<string, (run: Run) => string> = {
  'Run list': () => '/api/runs',
  'Run list of one agent and tool': (run) => `/api/runs?agent=${run.agent}&tool=${Object.keys(run.tool_calls)[0]}`,
  'Run list of one user': (run) => `/api/runs?user=${run.user_id}`,
  'Run list of a tool that no run has': () => '/api/runs?tool=none',
  'One run': (run) => `/api/runs/${run.id}`,
  'Session list': () => '/api/sessions',
  'One session': (run) => `/api/sessions/${run.session_id}`,
  "A day's summary": () => '/api/summary?since=24h',
  "A day's report": () => '/api/report?since=24h',
  'A day by the hour and agent': () => '/api/series?since=24h&step=1h&by=agent',
};

function overPastDays(traffic: Traffic, spans: number): Traffic {
  const start = Date.now() - DAYS * DAY_MS;
  let sent = 0;
  return {
    ...traffic,
    next() {
      const request = traffic.next(Math.round(start + (DAYS * DAY_MS * sent) / spans));
      sent += request.records;
      return request;
    },
  };
}

async function sampleRuns(url: string): Promise<Run[]> {
  const runs: Run[] = [];
  for (let index = 0; index < API_SAMPLES; index++) {
    const until = Math.round(Date.now() - (DAYS * DAY_MS * index) / API_SAMPLES / 1.1);
    const page = await getJson<{ runs: Run[] }>(`${url}/api/runs?limit=4&until=${until}`);
    runs.push(page.runs[index % page.runs.length] as Run);
  }
  return runs;
}

async function time<Item>(items: readonly Item[], work: (item: Item) => Promise<unknown>): Promise<number[]> {
  const samples: number[] = [];
  for (const item of items) {
    const startedAt = performance.now();
    await work(item);
    samples.push(performance.now() - startedAt);
    await sleep(PAUSE_MS);
  }
  return samples;
}

async function timeQueries({ uiUrl }: Agentcol, runs: readonly Run[]): Promise<Map<string, number[]>> {
  const timings = new Map<string, number[]>();
  for (const [name, path] of Object.entries(QUERIES))
    timings.set(name, await time(runs, (run) => getJson(uiUrl + path(run))));
  const [node, ...main] = builtCommand();
  const show = (run: Run) => promisify(execFile)(node, [...main, 'show', run.id, '--url', uiUrl]);
  return timings.set('`agentcol show`, with the start of Node', await time(runs.slice(0, CLI_SAMPLES), show));
}

async function measure(spans: number): Promise<{ timings: Map<string, number[]>; bytes: number }> {
  const directory = await mkdtemp(join(tmpdir(), 'agentcol-bench-'));
  const collector = await startAgentcol({ storage: { directory } });
  try {
    const traffic = createTraffic({ workload: 'metadata' });
    await fill(collector, overPastDays(traffic, spans), spans);
    await ledgerCaughtUp(collector);
    const { size: bytes } = await stat(join(directory, 'ledger.db'));
    const runs = await sampleRuns(collector.uiUrl);
    const timings = await underIngest(collector, traffic, INGEST_SPANS_PER_SECOND, () => timeQueries(collector, runs));
    return { timings, bytes };
  } finally {
    await collector.stop();
    await rm(directory, { recursive: true, force: true });
  }
}

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : STORE_SIZES;
const results: Awaited<ReturnType<typeof measure>>[] = [];
for (const spans of sizes) results.push(await measure(spans));
const rows = [...(results[0]?.timings.keys() ?? [])].map((name) => [
  name,
  ...results.map(({ timings }) => {
    const samples = timings.get(name) ?? [];
    return `${figure(median(samples))} (${figure(percentile(samples, 0.95))})`;
  }),
]);
console.log(`Milliseconds, median (p95), while ${figure(INGEST_SPANS_PER_SECOND)} spans a second arrive:\n`);
console.log(markdownTable(['Query', ...sizes.map((spans) => `${figure(spans)} spans at the start`)], rows));
console.log(`\nThe last ledger took ${figure((results.at(-1)?.bytes ?? 0) / (sizes.at(-1) ?? 1))} bytes a span.`);
