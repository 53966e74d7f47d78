import { Counter, Gauge } from 'prom-client';
import { printable } from '../alerts/rules/findings.js';
import { createLogLimit, type Observability } from '../observability.js';
import { REASONS, type Reason } from './policy.js';

export interface SamplerTelemetry {
  /** Without a reason, the trace was left out. */
  decided(reason: Reason | undefined): void;
  keepFailed(failure: string): void;
  faulted(error: unknown): undefined;
}

/** Registers the metrics of sampling, and gives the function that makes one exporter's counters and log lines. */
export function createTelemetry(
  { log, registry }: Observability,
  samplers: ReadonlyMap<string, { waitingBytes(): number }>,
) {
  const registers = [registry];
  const kept = new Counter({
    name: 'agentcol_sampling_kept_traces_total',
    help: 'Traces that an exporter with `sample` forwards, by the reason.',
    labelNames: ['exporter', 'reason'],
    registers,
  });
  const leftOut = new Counter({
    name: 'agentcol_sampling_left_out_traces_total',
    help: 'Traces that an exporter with `sample` does not forward.',
    labelNames: ['exporter'],
    registers,
  });
  new Gauge({
    name: 'agentcol_sampling_waiting_bytes',
    help: 'How much of the queue lies from the oldest record of an undecided trace on.',
    labelNames: ['exporter'],
    registers,
    collect() {
      for (const [exporter, sampler] of samplers) this.set({ exporter }, sampler.waitingBytes());
    },
  });

  return (exporter: string): SamplerTelemetry => {
    const isDue = createLogLimit();
    // A series that starts at zero lets `increase()` see its first step.
    leftOut.inc({ exporter }, 0);
    for (const reason of REASONS) kept.inc({ exporter, reason }, 0);
    return {
      decided: (reason) => (reason ? kept.inc({ exporter, reason }) : leftOut.inc({ exporter })),
      keepFailed(failure) {
        if (isDue('keep')) log.warn({ exporter }, keepFailure(exporter, failure));
      },
      faulted(error) {
        if (isDue('fault'))
          log.error({ exporter, err: error }, 'Sampling could not use the database, and will try again');
      },
    };
  };
}

export const keepFailure = (exporter: string, failure: string): string =>
  `The \`keep\` of ${exporter} failed on a run, so its trace is kept: ${printable(failure)}`;
