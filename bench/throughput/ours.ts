// agentcol as a subject of the benchmark.
import { resolve } from 'node:path';
import { builtCommand, metricTotal, startAgentcol } from '../agentcol.js';
import { WORKLOADS } from '../traffic.js';
import type { Cell } from './cells.js';
import type { Sent, Subject } from './subject.js';

export interface OurOptions {
  /** The `workers` setting. */
  workers?: string;
  /** Where to write CPU profiles, one folder a cell and one file a thread. */
  profile?: string;
}

export async function startOurs(cell: Cell, sinkUrl: string, { workers, profile }: OurOptions): Promise<Subject> {
  const collector = await startAgentcol(
    {
      processors: { capture: { default: WORKLOADS[cell.workload].mode } },
      exporters: { 'otlp_http/sink': { endpoint: sinkUrl, compression: 'none' } },
      ...(workers && { workers: workers === 'auto' ? workers : Number(workers) }),
    },
    builtCommand(...(profile ? ['--cpu-prof', `--cpu-prof-dir=${resolve(profile, cell.name.replace('/', '-'))}`] : [])),
  );
  async function caughtUp(sent: Sent): Promise<boolean> {
    const text = await collector.scrape();
    const counted = metricTotal(text, 'agent_model_calls_total');
    if (sent.modelCalls > 0 && counted > sent.modelCalls) {
      throw new Error(`the metrics count ${counted} model calls, not ${sent.modelCalls}`);
    }
    return counted >= sent.modelCalls && metricTotal(text, 'agentcol_ledger_records_total') >= sent.records;
  }
  return { ...collector, caughtUp, protects: true };
}
