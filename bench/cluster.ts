// The CPU time that each tier of a cluster spends on a span: `npx tsx bench/cluster.ts [workload] [requests]`.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { startKafka } from '../test/cluster/kafka.js';
import { layout } from '../test/cluster/layout.js';
import { startPostgres } from '../test/cluster/postgres.js';
import { startBackend } from '../test/support/backend.js';
import { isLedgerSettled, metricTotal, startAgentcol } from './agentcol.js';
import { figure, markdownTable } from './figures.js';
import { cpuSeconds, peakMegabytes } from './throughput/usage.js';
import { createTraffic, type WorkloadName } from './traffic.js';

const SENDERS = 4;
const POLL_MS = 500;
const [workload = 'metadata', requests = '1500'] = process.argv.slice(2);
const traffic = createTraffic({ workload: workload as WorkloadName });

/** PostgreSQL has a process for each connection. */
function familySeconds(pid: number): number {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1').split(' ').filter(Boolean);
  return children.reduce((sum, child) => sum + cpuSeconds(Number(child)), cpuSeconds(pid));
}

const kafka = await startKafka();
const postgres = await startPostgres();
const sink = await startBackend({ onAccepted() {} });
const cluster = layout(kafka, await postgres.createDatabase());
const core = await startAgentcol(
  cluster.core({ exporters: { otlp_http: { endpoint: sink.httpUrl, compression: 'none' } } }),
);
const edge = await startAgentcol(cluster.edge({ httpUrl: `http://${core.http}` }));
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
    const metrics = await core.scrape();
    const exported = metricTotal(metrics, 'agentcol_exporter_sent_records_total') >= sent.records;
    const counted = metricTotal(metrics, 'agent_model_calls_total') >= sent.modelCalls;
    if (exported && counted && isLedgerSettled(metrics)) return;
    await sleep(POLL_MS);
  }
}

try {
  const tiers = { Edge: edge.pid, Kafka: kafka.pid, Core: core.pid, PostgreSQL: postgres.pid() };
  await sendAndSettle(Number(requests) / 4);
  const warmRecords = sent.records;
  const before = Object.values(tiers).map(familySeconds);
  await sendAndSettle(Number(requests));
  const spans = sent.records - warmRecords;
  const rows = Object.entries(tiers).map(([tier, pid], index) => [
    tier,
    figure(((familySeconds(pid) - (before[index] ?? 0)) / spans) * 1e6),
    tier === 'Edge' || tier === 'Core' ? figure(peakMegabytes(pid)) : '',
  ]);
  console.log(`${workload}, ${spans} spans\n\n${markdownTable(['Tier', 'CPU µs a span', 'Peak MB'], rows)}`);
} finally {
  await edge.stop();
  await core.stop();
  await Promise.all([sink.close(), kafka.close(), postgres.stop()]);
}
