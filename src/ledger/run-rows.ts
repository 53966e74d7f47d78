// The table `runs`: each run's summary, for lists and sessions.
import type { Run } from '../actions/action.js';
import type { AssembledRun } from '../actions/assemble.js';
import type { Node } from '../actions/tree.js';
import { marksOfRun } from './marks.js';
import { seqsNamed } from './names.js';
import type { IndexName, Sql, SqlValue } from './sql.js';

export interface StoredRun {
  /** That of its newest report. */
  readonly seq: number;
  /** What its dossier is stored under. */
  readonly trace: number;
  readonly run: Run;
}

export interface RunRow {
  readonly seq: number;
  readonly trace: number;
  readonly run: string;
}

export const RUN_COLUMNS = ['seq', 'trace', 'time', 'marks', 'run'];

/** Most runs have none of these, and the text then leaves them out. */
const unusualOf = (run: Run) =>
  run.escalation_reasons.length + run.steps.length + run.pending_tools.length + run.tool_results.length > 0 ||
  run.pending_signals
    ? ([run.escalation_reasons, run.steps, run.pending_tools, run.tool_results, run.pending_signals] as const)
    : 0;

/** The order is part of the format. It is written out, since a loop over the keys takes three times as long. */
// biome-ignore format: a list of values
const valuesOf = (run: Run) => [
  run.trace_id, run.id.slice(run.trace_id.length), run.invocation_id, run.session_id, run.user_id, run.service,
  run.agent, run.outcome, run.in_progress, run.time, run.duration_ms, run.action_count, run.model_calls,
  run.model_errors, run.input_tokens, run.output_tokens, run.cache_read_tokens, run.cache_write_tokens,
  run.reasoning_tokens, run.cost_usd, run.unpriced_calls, run.tool_calls, run.tool_errors, run.blocked,
  run.escalations, run.handoffs, run.agents, run.models, unusualOf(run),
] as const;

export const encodeRun = (run: Run): string => JSON.stringify(valuesOf(run));

export function decodeRun(text: string): Run {
  // biome-ignore format: a list of values
  const [
    trace_id, suffix, invocation_id, session_id, user_id, service,
    agent, outcome, in_progress, time, duration_ms, action_count, model_calls,
    model_errors, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
    reasoning_tokens, cost_usd, unpriced_calls, tool_calls, tool_errors, blocked,
    escalations, handoffs, agents, models, unusual,
  ] = JSON.parse(text) as ReturnType<typeof valuesOf>;
  const [escalation_reasons, steps, pending_tools, tool_results, pending_signals] = unusual || [[], [], [], []];
  // biome-ignore format: a list of values
  return {
    id: trace_id + suffix, trace_id, invocation_id: invocation_id ?? undefined, session_id: session_id ?? undefined,
    user_id: user_id ?? undefined, service, agent: agent ?? undefined, outcome, in_progress, time, duration_ms,
    action_count, model_calls, model_errors, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
    reasoning_tokens, cost_usd, unpriced_calls, tool_calls, tool_errors, blocked, escalations, handoffs, agents, models,
    escalation_reasons, steps, pending_tools, tool_results, pending_signals: pending_signals ?? undefined,
  };
}

export function seqOfRun({ nodes }: AssembledRun): number {
  let seq = 0;
  for (const { report } of nodes) seq = Math.max(seq, report.seq);
  return seq;
}

export const traceOfRun = ({ nodes }: AssembledRun): number => (nodes[0] as Node).report.trace.hash;

export function runRow({ run, seq, trace }: StoredRun, text: string): SqlValue[] {
  return [seq, trace, Math.floor(run.time), marksOfRun(run), text];
}

export const toStoredRun = ({ seq, trace, run }: RunRow): StoredRun => ({ seq, trace, run: decodeRun(run) });

export const newestFirst = (left: StoredRun, right: StoredRun): number =>
  Math.floor(right.run.time) - Math.floor(left.run.time) || right.seq - left.seq;

/** The runs that may have one of the names as their session, user or invocation, the latest to arrive first. */
export async function* runsNamed(sql: Sql, names: readonly string[], index?: IndexName): AsyncGenerator<StoredRun[]> {
  for await (const seqs of seqsNamed(sql, names, index)) {
    yield (await sql.all<RunRow>('SELECT seq, trace, run FROM runs WHERE seq IN (?)', [seqs])).map(toStoredRun);
  }
}
