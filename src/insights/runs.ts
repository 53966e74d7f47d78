// What comparisons and patterns both ask of the table of runs.
import type { RunOutcome } from '../conventions.js';
import { fromList } from '../ledger/columns.js';
import { IDLE_MS } from '../ledger/head/open-traces.js';
import { ask, clause, sql } from '../ledger/query/conditions.js';
import type { Reader, Scope } from '../ledger/store.js';

/** SQL for a run of which no more is expected. One whose process died stays in progress for good. An OR would be slower. */
export const isOver = (now: number): string => `(in_progress * received_at < ${Math.floor(now - IDLE_MS)})`;

export interface Example {
  readonly id: string;
  readonly path: readonly string[];
  readonly outcome: RunOutcome;
  readonly escalated: boolean;
  readonly error_type: string | undefined;
  readonly error_frame: string | undefined;
}

interface Row {
  readonly run_key: number;
  readonly run_id: string;
  readonly path: string;
  readonly outcome: RunOutcome;
  readonly escalations: number;
  readonly error_type: string | null;
  readonly error_frame: string | null;
}

/** Grouping reads numbers alone, which is much quicker. The texts come from a few of the runs, by their `run_key`. */
export async function readExamples(
  reader: Reader,
  scope: Scope,
  keys: readonly number[],
): Promise<(key: number) => Example> {
  const query = sql`SELECT run_key, run_id, path, outcome, escalations, error_type, error_frame FROM ${await reader.runs(scope)} r
    WHERE ${clause('run_key IN (?)', keys)}`;
  const rows = new Map((keys.length > 0 ? await ask<Row>(reader, query) : []).map((row) => [row.run_key, row]));
  return (key) => {
    const { run_id, path, outcome, escalations, error_type, error_frame } = rows.get(key) as Row;
    return {
      id: run_id,
      path: fromList(path),
      outcome,
      escalated: escalations > 0,
      error_type: error_type ?? undefined,
      error_frame: error_frame ?? undefined,
    };
  };
}
