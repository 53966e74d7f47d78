// The columns of the tables `actions` and `runs`, in Parquet and in PostgreSQL alike. docs/storage.md describes them.
import type { Action, Labels, Run, Score } from '../actions/action.js';
import { UNKNOWN } from '../actions/action.js';
import type { RunPattern } from '../actions/pattern.js';
import { hashText } from '../otlp/hash.js';

/** `name` is text that repeats from row to row, and `text` is text that does not. */
export type ColumnType = 'name' | 'text' | 'integer' | 'real';

export interface Column<Row> {
  readonly name: string;
  readonly type: ColumnType;
  /** Undefined is stored as NULL. */
  readonly of: (row: Row) => string | number | undefined;
}

export interface RunRow {
  readonly run: Run;
  /** The `seq` of its first action. It joins the two tables. */
  readonly runKey: number;
  /** Names one assembly of a trace. The next one supersedes all rows that have it. */
  readonly revision: number;
  /** When the newest of it was acknowledged. */
  receivedAt: number;
  sentence: string | undefined;
  readonly pattern: RunPattern;
  /** False for an evaluator's scores that name no span: they are listed like a run, but nothing ran. */
  isCounted: boolean;
  /** False while it goes on, and for a lone call that was reported as an instant. */
  readonly isTimed: boolean;
}

export interface ActionRow {
  readonly action: Action;
  /** That of its first observation. */
  readonly seq: number;
  readonly receivedAt: number;
  readonly of: RunRow;
  /** True for an agent's invocation that escalated, however often. */
  readonly isEscalated?: boolean;
}

/** A row as a query gives it. */
export type StoredRow = Readonly<Record<string, string | number | null>>;

export const LABEL_PREFIX = 'label_';
/** Stands before, between and behind the names of a list, so that SQL finds a whole name with `strpos`. */
export const SEPARATOR = '\x1f';
/** Stands between a run's scores, whose name, number, label and agent have `SEPARATOR` between them. */
export const SCORE_SEPARATOR = '\x1e';

/** Sessions are dealt into so many groups, which comparisons take as independent. A bit for each fits a number. */
export const SESSION_GROUPS = 48;

/** A `pattern_hash` as users see it. */
export const patternId = (hash: number): string => hash.toString(16).padStart(13, '0');

export const labelColumn = (name: string): string => LABEL_PREFIX + name;
export const toList = (names: readonly string[]): string | undefined =>
  names.length === 0 ? undefined : SEPARATOR + names.join(SEPARATOR) + SEPARATOR;
export const fromList = (list: string | undefined): string[] => list?.split(SEPARATOR).slice(1, -1) ?? [];

const column =
  (type: ColumnType) =>
  <Row>(name: string, of: Column<Row>['of']): Column<Row> => ({ name, type, of });
const [name, text, integer, real] = [column('name'), column('text'), column('integer'), column('real')];

const labelColumns = <Row>(labels: readonly string[], labelsOf: (row: Row) => Labels | undefined): Column<Row>[] =>
  labels.map((label) =>
    name(labelColumn(label), (row) => {
      const value = labelsOf(row)?.[label];
      // A label may be named `constructor`.
      return typeof value === 'string' ? value : undefined;
    }),
  );

/** What few actions have, as JSON. */
function detailsOfAction(action: Action): string | undefined {
  const { policy, waits_for, to, state_keys, state, artifacts, role, evaluation, credentials_masked } = action;
  const { service_tier, aggregate_usage, data_source } = action;
  const any = policy ?? waits_for ?? to ?? state_keys ?? state ?? artifacts ?? role ?? evaluation ?? credentials_masked;
  if (!(any ?? service_tier ?? aggregate_usage ?? data_source)) return undefined;
  // biome-ignore format: a list of names
  return JSON.stringify({
    policy, waits_for, to, state_keys, state, artifacts, role, evaluation, credentials_masked,
    service_tier, aggregate_usage, data_source,
  });
}

function detailsOfRun({ escalation_reasons, steps, pending_signals, pending_tools, tool_results }: Run) {
  const isUsual = escalation_reasons.length + steps.length + pending_tools.length + tool_results.length === 0;
  if (isUsual && !pending_signals) return undefined;
  return JSON.stringify({ escalation_reasons, steps, pending_signals, pending_tools, tool_results });
}

const scoreText = ({ name, score, label, agent }: Score): string =>
  [name, score, label, agent].join(SEPARATOR).replaceAll(SCORE_SEPARATOR, '\ufffd');

function toScore(text: string): Score {
  const [name = '', score, label, agent] = text.split(SEPARATOR);
  return { name, score: score ? Number(score) : undefined, label: label || undefined, agent: agent || undefined };
}

function countToolCalls({ tool_calls }: Run): number {
  let calls = 0;
  for (const tool in tool_calls) calls += tool_calls[tool] as number;
  return calls;
}

const errorsByTool = ({ run, pattern: { toolErrors } }: RunRow): string | undefined =>
  toolErrors &&
  Object.keys(run.tool_calls)
    .map((tool) => toolErrors.get(tool) ?? 0)
    .join();

export const actionColumns = (labels: readonly string[]): Column<ActionRow>[] => [
  integer('seq', (row) => row.seq),
  integer('run_key', (row) => row.of.runKey),
  integer('revision', (row) => row.of.revision),
  integer('received_at', (row) => Math.floor(row.receivedAt)),
  real('time', ({ action }) => action.time),
  real('duration_ms', ({ action }) => action.duration_ms),
  name('kind', ({ action }) => action.kind),
  name('outcome', ({ action }) => action.outcome),
  name('error_type', ({ action }) => action.error_type),
  name('reason', ({ action }) => action.reason),
  name('service', ({ action }) => action.service),
  name('agent', ({ action }) => action.agent),
  integer('is_sub_agent', ({ action, of }) =>
    action.kind === 'agent' && action.agent !== of.run.agent ? 1 : undefined,
  ),
  integer('is_escalated', (row) => (row.isEscalated ? 1 : undefined)),
  name('run_id', ({ action }) => (action.run_id === action.trace_id ? undefined : action.run_id)),
  name('trace_id', ({ action }) => action.trace_id),
  text('span_id', ({ action }) => action.span_id),
  text('action_id', ({ action }) => (action.id === action.span_id ? undefined : action.id)),
  name('parent_id', ({ action }) => action.parent_id),
  integer('awaits_parent', ({ action }) => (action.awaits_parent ? 1 : undefined)),
  name('invocation_id', ({ action }) => action.invocation_id),
  name('session_id', ({ action }) => action.session_id),
  name('run_session_id', ({ action, of }) => (action.session_id === of.run.session_id ? undefined : of.run.session_id)),
  name('user_id', ({ action }) => action.user_id),
  name('provider', ({ action }) => action.provider),
  name('model', ({ action }) => action.model),
  name('response_model', ({ action }) => action.response_model),
  name('finish_reason', ({ action }) => action.finish_reason),
  integer('input_tokens', ({ action }) => action.input_tokens),
  integer('output_tokens', ({ action }) => action.output_tokens),
  integer('cache_read_tokens', ({ action }) => action.cache_read_tokens),
  integer('cache_write_tokens', ({ action }) => action.cache_write_tokens),
  integer('reasoning_tokens', ({ action }) => action.reasoning_tokens),
  real('cost_usd', ({ action }) => action.cost_usd),
  name('cost_source', ({ action }) => action.cost_source),
  integer('no_usage', ({ action }) => (action.no_usage ? 1 : undefined)),
  integer('unpriced', ({ action }) => (action.unpriced ? 1 : undefined)),
  real('time_to_first_chunk_ms', ({ action }) => action.time_to_first_chunk_ms),
  name('tool', ({ action }) => action.tool),
  text('tool_call_id', ({ action }) => action.tool_call_id),
  name('argument_types', ({ action }) => action.argument_types && (toList(action.argument_types) ?? SEPARATOR)),
  text('argument_fingerprint', ({ action }) => action.argument_fingerprint),
  text('details', ({ action }) => detailsOfAction(action)),
  ...labelColumns<ActionRow>(labels, ({ action }) => action.labels),
];

export const runColumns = (labels: readonly string[]): Column<RunRow>[] => [
  integer('run_key', (row) => row.runKey),
  integer('revision', (row) => row.revision),
  integer('received_at', (row) => Math.floor(row.receivedAt)),
  real('time', ({ run }) => run.time),
  real('duration_ms', ({ run }) => run.duration_ms),
  name('run_id', ({ run }) => run.id),
  name('invocation_id', ({ run }) => run.invocation_id),
  name('session_id', ({ run }) => run.session_id),
  name('user_id', ({ run }) => run.user_id),
  name('service', ({ run }) => run.service),
  name('agent', ({ run }) => run.agent),
  name('outcome', ({ run }) => run.outcome),
  integer('in_progress', ({ run }) => Number(run.in_progress)),
  integer('is_counted', (row) => Number(row.isCounted)),
  integer('is_timed', (row) => Number(row.isTimed)),
  integer('action_count', ({ run }) => run.action_count),
  integer('model_calls', ({ run }) => run.model_calls),
  integer('model_errors', ({ run }) => run.model_errors),
  integer('input_tokens', ({ run }) => run.input_tokens),
  integer('output_tokens', ({ run }) => run.output_tokens),
  integer('cache_read_tokens', ({ run }) => run.cache_read_tokens),
  integer('cache_write_tokens', ({ run }) => run.cache_write_tokens),
  integer('reasoning_tokens', ({ run }) => run.reasoning_tokens),
  real('cost_usd', ({ run }) => run.cost_usd),
  integer('unpriced_calls', ({ run }) => run.unpriced_calls),
  integer('calls_without_usage', ({ run }) => run.calls_without_usage),
  integer('tool_calls', ({ run }) => countToolCalls(run)),
  integer('tool_errors', ({ run }) => run.tool_errors),
  integer('blocked', ({ run }) => run.blocked),
  integer('escalations', ({ run }) => run.escalations),
  integer('handoffs', ({ run }) => run.handoffs),
  name('agents', ({ run }) => toList(run.agents)),
  name('models', ({ run }) => toList(run.models)),
  name('error_types', ({ run }) => toList(run.error_types)),
  name('tools', ({ run }) => toList(Object.keys(run.tool_calls))),
  name('calls_by_tool', ({ run }) => Object.values(run.tool_calls).join() || undefined),
  text('scores', ({ run }) => (run.scores.length > 0 ? run.scores.map(scoreText).join(SCORE_SEPARATOR) : undefined)),
  name('errors_by_tool', errorsByTool),
  name('failed_tools', ({ pattern: { toolErrors } }) => toolErrors && toList([...toolErrors.keys()])),
  name('blocked_tools', ({ pattern: { blockedTools } }) => blockedTools && toList([...blockedTools])),
  text('path', ({ pattern }) => toList(pattern.path) ?? SEPARATOR),
  name('error_type', ({ pattern }) => pattern.errorType),
  name('error_frame', ({ pattern }) => pattern.failure?.frame),
  integer('path_hash', ({ pattern }) => pattern.pathHash),
  integer('pattern_hash', ({ run, pattern }) => pattern.hash(run.outcome)),
  integer('session_group', ({ run }) => hashText(run.session_id ?? run.id) % SESSION_GROUPS),
  text('sentence', (row) => row.sentence),
  text('details', ({ run }) => detailsOfRun(run)),
  ...labelColumns<RunRow>(labels, ({ run }) => run.labels),
];

/** The row's values without the NULLs, with its details spread out and its labels gathered. */
function fieldsOf(row: StoredRow): Record<string, unknown> {
  const fields: Record<string, unknown> = typeof row.details === 'string' ? JSON.parse(row.details) : {};
  for (const [key, value] of Object.entries(row)) {
    if (value === null || key === 'details') continue;
    if (!key.startsWith(LABEL_PREFIX)) fields[key] = value;
    else fields.labels = { ...(fields.labels as Labels), [key.slice(LABEL_PREFIX.length)]: value };
  }
  return fields;
}

export function toAction(row: StoredRow): Action {
  const { seq, run_key, revision, received_at, is_sub_agent, is_escalated, action_id, argument_types, ...fields } =
    fieldsOf(row);
  const isTool = fields.kind === 'tool_call' || fields.kind === 'tool_result';
  return {
    id: action_id ?? fields.span_id,
    run_id: fields.trace_id,
    ...fields,
    author: fields.role === 'user' ? 'user' : (fields.agent ?? UNKNOWN),
    awaits_parent: fields.awaits_parent ? true : undefined,
    unpriced: fields.unpriced ? true : undefined,
    no_usage: fields.no_usage ? true : undefined,
    argument_types: argument_types === undefined ? undefined : fromList(argument_types as string),
    untrusted_source: isTool ? `tool:${fields.tool ?? UNKNOWN}` : undefined,
  } as Action;
}

/** The columns that only filters, comparisons and patterns read. */
// biome-ignore format: a list of names
const ONLY_QUERIED = [
  'errors_by_tool', 'failed_tools', 'blocked_tools', 'path', 'error_type', 'error_frame', 'path_hash', 'pattern_hash',
  'session_group',
];

export function toRun(row: StoredRow): Run {
  const { run_key, revision, received_at, is_counted, is_timed, run_id, tools, calls_by_tool, ...fields } =
    fieldsOf(row);
  for (const column of ONLY_QUERIED) delete fields[column];
  const listed = (list: unknown): string[] => fromList(list as string | undefined);
  const calls = String(calls_by_tool).split(',');
  const lists: Partial<Run> = { escalation_reasons: [], steps: [], pending_tools: [], tool_results: [] };
  return {
    id: run_id as string,
    trace_id: traceIdOf(run_id as string),
    ...lists,
    ...(fields as Partial<Run>),
    in_progress: fields.in_progress === 1,
    agents: listed(fields.agents),
    models: listed(fields.models),
    error_types: listed(fields.error_types),
    scores: (fields.scores as string | undefined)?.split(SCORE_SEPARATOR).map(toScore) ?? [],
    tool_calls: Object.fromEntries(listed(tools).map((tool, index) => [tool, Number(calls[index])])),
  } as Run;
}

const TRACE_ID_DIGITS = 32;

/** Of a run's id, or of the key that a trace is stored under. */
export const traceIdOf = (id: string): string => id.slice(0, TRACE_ID_DIGITS);
