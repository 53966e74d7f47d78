// What the exporters' `sample` would keep of a recording, were it all that ever arrives.
import type { Ledger } from '../ledger/ledger.js';
import { type Policy, type Reason, reasonToKeep } from './policy.js';
import { readRuns } from './runs.js';
import { NO_TRACE, type Sighting } from './survey.js';
import { keepFailure } from './telemetry.js';

export interface Preview {
  readonly exporter: string;
  readonly kept: { readonly trace_id: string; readonly reason: Reason; readonly agent?: string | undefined }[];
  /** Trace ids. */
  readonly left_out: string[];
}

export async function previewSampling(
  policies: ReadonlyMap<string, Policy>,
  ledger: Ledger,
  sightings: ReadonlyMap<string, Sighting>,
  onProblem: (problem: string) => void,
): Promise<Preview[]> {
  const traces = [...sightings].filter(([id]) => id !== NO_TRACE);
  const recorded = await readRuns(
    ledger,
    traces.map(([id, { runTrace = null }]) => ({ trace_id: id, run_trace: runTrace })),
  );
  return [...policies].map(([exporter, policy]) => {
    const preview: Preview = { exporter, kept: [], left_out: [] };
    for (const [id, { seen }] of traces) {
      const runs = recorded.get(id)?.runs ?? [];
      const trace = { id, seen, runs, isQuiet: true, isOverdue: true };
      const reason = reasonToKeep(policy, trace, (failure) => onProblem(keepFailure(exporter, failure)));
      if (reason) preview.kept.push({ trace_id: id, reason, agent: runs[0]?.run.agent });
      else preview.left_out.push(id);
    }
    return preview;
  });
}
