import { once } from 'node:events';
import type { Action } from '../actions/action.js';
import type { ActionsPage, Status } from '../api/answers.js';
import { csvCell } from '../inert.js';
import { connect, type FilterOptions, queryOf } from './client.js';
import { print } from './output.js';

const PAGE_SIZE = 1000;

/** As an object, so that the compiler notices a field that is missing. */
const CSV_FIELDS: Record<Exclude<keyof Action, 'labels'>, true> = {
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
  response_model: true,
  finish_reason: true,
  service_tier: true,
  cost_source: true,
  no_usage: true,
  aggregate_usage: true,
  data_source: true,
  tool_call_id: true,
  run_session_id: true,
  awaits_parent: true,
};
const COLUMNS = Object.keys(CSV_FIELDS) as (keyof typeof CSV_FIELDS)[];

function csvLine(action: Action, labels: readonly string[]): string {
  const fields = COLUMNS.map((column) => (column === 'time' ? new Date(action.time).toISOString() : action[column]));
  // A map, since a label may be named `constructor`.
  const values = new Map(Object.entries(action.labels ?? {}));
  return [...fields, ...labels.map((name) => values.get(name))].map(csvCell).join(',');
}

export async function exportActions({
  format,
  ...options
}: FilterOptions & { format: 'jsonl' | 'csv' }): Promise<void> {
  const api = await connect(options);
  const fetchPage = (after: number): Promise<ActionsPage> =>
    api.get('/api/actions', { ...queryOf(options), after, limit: PAGE_SIZE });
  let page = await fetchPage(0);
  const labels = format === 'csv' ? (await api.get<Status>('/api/status')).labels : [];
  if (format === 'csv') print([...COLUMNS, ...labels.map((name) => `label.${name}`)].join(','));
  for (;;) {
    print(...page.actions.map((action) => (format === 'csv' ? csvLine(action, labels) : JSON.stringify(action))));
    if (!page.more) return;
    if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
    page = await fetchPage(page.next);
  }
}
