import { once } from 'node:events';
import type { Action } from '../actions/action.js';
import type { ActionsPage } from '../api/answers.js';
import { connect, queryOf, type RemoteOptions } from './client.js';
import { csvCell, print } from './output.js';

const PAGE_SIZE = 1000;

/** As an object, so that the compiler notices a field that is missing. */
const CSV_FIELDS: Record<keyof Action, true> = {
  time: true,
  service: true,
  agent: true,
  author: true,
  kind: true,
  outcome: true,
  duration_ms: true,
  tool: true,
  provider: true,
  model: true,
  input_tokens: true,
  output_tokens: true,
  cache_read_tokens: true,
  cache_write_tokens: true,
  reasoning_tokens: true,
  cost_usd: true,
  unpriced: true,
  time_to_first_chunk_ms: true,
  error_type: true,
  policy: true,
  reason: true,
  to: true,
  role: true,
  waits_for: true,
  untrusted_source: true,
  argument_types: true,
  argument_fingerprint: true,
  state_keys: true,
  state: true,
  artifacts: true,
  evaluation: true,
  credentials_masked: true,
  session_id: true,
  user_id: true,
  invocation_id: true,
  run_id: true,
  trace_id: true,
  span_id: true,
  id: true,
  parent_id: true,
  tool_call_id: true,
  labels: true,
  run_session_id: true,
  awaits_parent: true,
};
const COLUMNS = Object.keys(CSV_FIELDS) as (keyof Action)[];

const csvLine = (action: Action): string =>
  COLUMNS.map((column) => csvCell(column === 'time' ? new Date(action.time).toISOString() : action[column])).join(',');

export async function exportActions({
  format,
  ...options
}: RemoteOptions & { format: 'jsonl' | 'csv' }): Promise<void> {
  const api = await connect(options);
  const fetchPage = (after: number): Promise<ActionsPage> =>
    api.get('/api/actions', { ...queryOf(options), after, limit: PAGE_SIZE });
  let page = await fetchPage(0);
  if (format === 'csv') print(COLUMNS.join(','));
  for (;;) {
    print(...page.actions.map((action) => (format === 'csv' ? csvLine(action) : JSON.stringify(action))));
    if (!page.more) return;
    if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
    page = await fetchPage(page.next);
  }
}
