// The table `runs`: each run's summary, for lists and sessions.
import type { Run } from '../actions/action.js';
import type { AssembledRun } from '../actions/assemble.js';
import type { Node } from '../actions/tree.js';
import { marksOfRun } from './marks.js';
import { seqsNamed } from './names.js';
import type { Sql, SqlValue } from './sql.js';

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

/** The order in which a row holds a run's values: change it only with the format's version. */
// biome-ignore format: a list of names
const KEYS = [
  'id', 'trace_id', 'invocation_id', 'session_id', 'user_id', 'service', 'agent', 'outcome', 'in_progress', 'time',
  'duration_ms', 'action_count', 'model_calls', 'model_errors', 'input_tokens', 'output_tokens', 'cache_read_tokens',
  'cache_write_tokens', 'reasoning_tokens', 'cost_usd', 'unpriced_calls', 'tool_calls', 'tool_errors', 'blocked',
  'escalations', 'handoffs', 'agents', 'models', 'escalation_reasons', 'steps', 'pending_tools', 'tool_results',
  'pending_signals',
] as const satisfies (keyof Run)[];

export const encodeRun = (run: Run): string => JSON.stringify(KEYS.map((key) => run[key]));

export function decodeRun(text: string): Run {
  const values = JSON.parse(text) as unknown[];
  const run: Record<string, unknown> = {};
  for (const [index, key] of KEYS.entries()) run[key] = values[index] ?? undefined;
  return run as unknown as Run;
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
export async function* runsNamed(sql: Sql, names: readonly string[]): AsyncGenerator<StoredRun[]> {
  for await (const seqs of seqsNamed(sql, names)) {
    yield (await sql.all<RunRow>('SELECT seq, trace, run FROM runs WHERE seq IN (?)', [seqs])).map(toStoredRun);
  }
}
