import type { AssembledRun } from '../actions/assemble.js';
import { append } from '../actions/multimap.js';
import type { Ledger } from '../ledger/ledger.js';
import type { AlertedRun } from './run-fields.js';
import { findAlerts, type TraceRow } from './tables.js';

export interface Recorded {
  /** When the ledger's first record of the trace was acknowledged. */
  readonly receivedAt: number;
  readonly runs: readonly AlertedRun[];
}

/** What the ledger has of each of these traces, with the alerts that each run raised. */
async function readTraces(ledger: Ledger, ids: readonly string[]): Promise<Map<string, Recorded>> {
  if (ids.length === 0) return new Map();
  const traces = new Map<string, { receivedAt: number; runs: Pick<AssembledRun, 'run' | 'actions'>[] }>();
  for await (const { id, receivedAt, runs } of ledger.runsOfTraces(ids)) {
    const trace = traces.get(id) ?? { receivedAt, runs: [] };
    // Of the actions, `keep` reads only those that failed, and a long run has many others.
    for (const { run, actions } of runs)
      trace.runs.push({ run, actions: actions.filter(({ outcome }) => outcome === 'error') });
    traces.set(id, trace);
  }
  const alertsByTrace = new Map<string, { run_id: string; name: string }[]>();
  for (const alert of await findAlerts(ledger.database, ids)) append(alertsByTrace, alert.trace_id, alert);

  const recorded = new Map<string, Recorded>();
  for (const [id, { receivedAt, runs }] of traces) {
    const raised = alertsByTrace.get(id);
    const runIds = raised && new Set(runs.map(({ run }) => run.id));
    // An alert whose run has since been merged into another counts for each run of the trace.
    const namesFor = (runId: string): string[] =>
      raised?.flatMap(({ run_id, name }) => (run_id === runId || !runIds?.has(run_id) ? name : [])) ?? [];
    recorded.set(id, {
      receivedAt,
      runs: runs.map(({ run, actions }) => ({ run, actions, alerts: namesFor(run.id) })),
    });
  }
  return recorded;
}

/** The same, with the run that a trace is only a part of. */
export async function readRuns(
  ledger: Ledger,
  traces: readonly Pick<TraceRow, 'trace_id' | 'run_trace'>[],
): Promise<Map<string, Recorded>> {
  const ids = traces.map(({ trace_id }) => trace_id).concat(traces.flatMap(({ run_trace }) => run_trace ?? []));
  const recorded = await readTraces(ledger, ids);
  for (const { trace_id, run_trace } of traces) {
    const around = run_trace === null ? undefined : recorded.get(run_trace);
    const { receivedAt = Number.POSITIVE_INFINITY, runs = [] } = recorded.get(trace_id) ?? {};
    if (around) recorded.set(trace_id, { receivedAt, runs: runs.concat(around.runs) });
  }
  return recorded;
}
