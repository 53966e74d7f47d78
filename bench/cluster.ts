// The CPU time that each tier of a cluster spends on a span: `npx tsx bench/cluster.ts [workload] [requests] [cores]`.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { startKafka } from '../test/cluster/kafka.js';
import { layout } from '../test/cluster/layout.js';
import { startPostgres } from '../test/cluster/postgres.js';
import { startBackend } from '../test/support/backend.js';
import { isLedgerSettled, metricTotal, startAgentcol } from './agentcol.js';
import { figure, markdownTable } from './figures.js';
import { cpuSeconds, endedChildrenSeconds, peakMegabytes } from './throughput/usage.js';
import { createTraffic, type WorkloadName } from './traffic.js';

const SENDERS = 4;
const POLL_MS = 500;
const SAMPLE_MS = 50;
const [workload = 'metadata', requests = '1500', coreCount = '1'] = process.argv.slice(2);
const traffic = createTraffic({ workload: workload as WorkloadName });

/** PostgreSQL has a process for each connection. */
function familySeconds(pid: number): number {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1').split(' ').filter(Boolean);
  return children.reduce((sum, child) => sum + cpuSeconds(Number(child)), cpuSeconds(pid) + endedChildrenSeconds(pid));
}

interface Sample {
  /** Transactions that have written, and those of them that wait for another's lock. */
  readonly open: number;
  readonly waiting: number;
}

/** Looks at the database's transactions until the function that it gives is called. */
async function sampleCommits(url: string): Promise<() => Promise<Sample[]>> {
  const client = new pg.Client(url);
  await client.connect();
  const samples: Sample[] = [];
  const text = `SELECT COUNT(*)::INT AS open, COUNT(*) FILTER (WHERE wait_event_type = 'Lock')::INT AS waiting
    FROM pg_stat_activity WHERE application_name = 'agentcol' AND backend_xid IS NOT NULL`;
  let isStopped = false;
  async function sample(): Promise<Sample[]> {
    for (; !isStopped; await sleep(SAMPLE_MS)) samples.push((await client.query(text)).rows[0]);
    await client.end();
    return samples;
  }
  const sampling = sample();
  return () => {
    isStopped = true;
    return sampling;
  };
}

function describeCommits(samples: readonly Sample[]): string {
  const busy = samples.filter(({ open }) => open > 0);
  const share = (matches: (sample: Sample) => boolean) => figure((100 * busy.filter(matches).length) / busy.length);
  return (
    `Of ${busy.length} samples with a commit under way, ${share(({ open, waiting }) => open - waiting > 1)}% had ` +
    `several going on, and in ${share(({ waiting }) => waiting > 0)}% one waited for a lock.`
  );
}

const kafka = await startKafka();
const postgres = await startPostgres();
const sink = await startBackend({ onAccepted() {} });
const database = await postgres.createDatabase();
const cluster = layout(kafka, database);
const coreSettings = cluster.core({ exporters: { otlp_http: { endpoint: sink.httpUrl, compression: 'none' } } });
const cores = await Promise.all(Array.from({ length: Number(coreCount) }, () => startAgentcol(coreSettings)));
const edge = await startAgentcol(cluster.edge({ httpUrl: `http://${cores[0]?.http}` }));
const sent = { records: 0, modelCalls: 0 };

async function sendAndSettle(count: number): Promise<void> {
  let left = count;
  const nextRequest = () => (left-- > 0 ? traffic.next() : traffic.nextToFinish());
  async function send(): Promise<void> {
    for (let next = nextRequest(); next; next = nextRequest()) {
      const { body, records, usage } = next;
      const request = { method: 'POST', headers: { 'content-type': traffic.contentType }, body };
      const response = await fetch(`http://${edge.http}${traffic.httpPath}`, request);
      if (!response.ok) throw new Error(`The edge answered ${response.status}`);
      await response.arrayBuffer();
      sent.records += records;
      sent.modelCalls += usage?.modelCalls ?? 0;
    }
  }
  await Promise.all(Array.from({ length: SENDERS }, send));
  for (;;) {
    const metrics = (await Promise.all(cores.map((core) => core.scrape()))).join('\n');
    const exported = metricTotal(metrics, 'agentcol_exporter_sent_records_total') >= sent.records;
    const counted = metricTotal(metrics, 'agent_model_calls_total') >= sent.modelCalls;
    if (exported && counted && isLedgerSettled(metrics)) return;
    await sleep(POLL_MS);
  }
}

try {
  const tiers = {
    Edge: [edge.pid],
    Kafka: [kafka.pid],
    Core: cores.map(({ pid }) => pid),
    PostgreSQL: [postgres.pid()],
  };
  const secondsOf = (pids: readonly number[]): number => pids.reduce((sum, pid) => sum + familySeconds(pid), 0);
  await sendAndSettle(Number(requests) / 4);
  const warmRecords = sent.records;
  const stopSampling = await sampleCommits(database);
  const before = Object.values(tiers).map(secondsOf);
  await sendAndSettle(Number(requests));
  const spans = sent.records - warmRecords;
  const rows = Object.entries(tiers).map(([tier, pids], index) => [
    tier,
    figure(((secondsOf(pids) - (before[index] ?? 0)) / spans) * 1e6),
    tier === 'Edge' || tier === 'Core' ? figure(Math.max(...pids.map(peakMegabytes))) : '',
  ]);
  console.log(`${workload}, ${spans} spans\n\n${markdownTable(['Tier', 'CPU µs a span', 'Peak MB'], rows)}`);
  console.log(`\n${describeCommits(await stopSampling())}`);
} finally {
  await edge.stop();
  await Promise.all(cores.map((core) => core.stop()));
  await Promise.all([sink.close(), kafka.close(), postgres.stop()]);
}
