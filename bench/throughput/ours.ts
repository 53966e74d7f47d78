// agentcol as a subject of the benchmark.
import { resolve } from 'node:path';
import { builtCommand, isLedgerSettled, metricTotal, startAgentcol } from '../agentcol.js';
import { WORKLOADS } from '../traffic.js';
import { type Cell, SAMPLING } from './cells.js';
import { summariseProfiles } from './profile.js';
import type { Sent, Subject } from './subject.js';

export interface OurOptions {
  /** The `workers` setting. */
  workers?: string;
  /** Where to write CPU profiles, one folder a cell and one file a thread. */
  profile?: string;
}

const SAMPLE = { keep: "run.outcome == 'error'", ratio: SAMPLING.ratio, wait: `${SAMPLING.waitSeconds}s` };

export async function startOurs(cell: Cell, sinkUrl: string, { workers, profile }: OurOptions): Promise<Subject> {
  const profiles = profile && resolve(profile, `${cell.name.replace('/', '-')}-${Date.now()}`);
  const collector = await startAgentcol(
    {
      processors: { capture: { default: WORKLOADS[cell.workload].mode } },
      exporters: {
        'otlp_http/sink': { endpoint: sinkUrl, compression: 'none', ...(cell.sampled && { sample: SAMPLE }) },
      },
      ...(workers && { workers: workers === 'auto' ? workers : Number(workers) }),
    },
    profiles ? builtCommand('--cpu-prof', `--cpu-prof-dir=${profiles}`) : builtCommand(),
  );
  async function caughtUp(sent: Sent): Promise<boolean> {
    const text = await collector.scrape();
    const counted = metricTotal(text, 'agent_model_calls_total');
    if (sent.modelCalls > 0 && counted > sent.modelCalls) {
      throw new Error(`the metrics count ${counted} model calls, not ${sent.modelCalls}`);
    }
    return (
      counted >= sent.modelCalls && isLedgerSettled(text) && metricTotal(text, 'agentcol_sampling_waiting_bytes') === 0
    );
  }
  async function stop(): Promise<void> {
    await collector.stop();
    if (profiles) console.error(summariseProfiles(profiles));
  }
  return { ...collector, caughtUp, stop, protects: true };
}
