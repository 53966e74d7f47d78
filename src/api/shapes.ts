// The answers' shapes, for the OpenAPI description. The compiler holds each to its type, field for field.
import { z } from 'zod';
import type * as record from '../actions/action.js';
import { COST_SOURCES, MEASURES } from '../actions/action.js';
import { FINISH_REASONS } from '../actions/model-call.js';
import { ROLES } from '../config/roles.js';
import {
  ACTION_KINDS,
  CAPTURE_MODES,
  CAPTURE_TRIGGERS,
  CONTENT_ROLES,
  type MessagePart,
  OUTCOMES,
  PART_TYPES,
  RUN_OUTCOMES,
  SPEAKERS,
} from '../conventions.js';
import { DECISIONS } from '../sampling/decision.js';
import type { ActionsPage, EraseAnswer, RunAnswer, Status } from './answers.js';

type Fields<Type> = { [Key in keyof Required<Type>]: z.ZodType<Type[Key]> };

export const named = <Type>(id: string, fields: Fields<Type>) => z.strictObject(fields).meta({ id });

const text = z.string();
const texts = z.array(text);
const number = z.number();
const maybeText = text.optional();
const maybeNumber = number.optional();
const time = number.describe('Milliseconds since the epoch.');
const counts = z.record(text, number);
const scalar = z.union([text, number, z.boolean()]);
const scalars = z.record(text, z.union([scalar, z.array(scalar)])).optional();
const labels = z.record(text, text).optional();
const flag = z.literal(true).optional();
const outcome = z.enum(OUTCOMES);
const mode = z.enum(CAPTURE_MODES);

const actionFields: Fields<record.Action> = {
  id: text,
  kind: z.enum(ACTION_KINDS),
  outcome,
  time,
  duration_ms: maybeNumber,
  service: text,
  agent: maybeText,
  author: text,
  run_id: text,
  trace_id: text,
  span_id: maybeText,
  parent_id: maybeText,
  invocation_id: maybeText,
  session_id: maybeText,
  run_session_id: maybeText.describe("Only where a nested agent has a session other than its run's."),
  user_id: maybeText,
  labels,
  awaits_parent: flag.describe('A span above it has not arrived.'),
  error_type: maybeText,
  policy: maybeText,
  reason: maybeText,
  provider: maybeText,
  model: maybeText.describe('The model asked for, unless another answered that is no dated release of it.'),
  response_model: maybeText.describe('The release that answered, where that is not `model`.'),
  finish_reason: z.enum(FINISH_REASONS).optional(),
  service_tier: maybeText.describe('Absent for the standard tier.'),
  input_tokens: maybeNumber.describe('Includes cache reads and writes.'),
  output_tokens: maybeNumber.describe('Includes reasoning.'),
  cache_read_tokens: maybeNumber,
  cache_write_tokens: maybeNumber,
  reasoning_tokens: maybeNumber,
  cost_usd: maybeNumber,
  cost_source: z.enum(COST_SOURCES).optional().describe('Your own prices, the sender, or the price table.'),
  no_usage: flag.describe('The call succeeded and reported neither tokens nor a cost.'),
  aggregate_usage: flag.describe("The usage is that of all its agent's calls."),
  unpriced: flag.describe("No price is known for its tokens, or for one of the provider's own tools."),
  time_to_first_chunk_ms: maybeNumber,
  tool: maybeText,
  tool_call_id: maybeText,
  argument_types: texts.optional(),
  argument_fingerprint: maybeText,
  waits_for: maybeText,
  untrusted_source: maybeText.describe("Where this action's third-party text came from."),
  data_source: maybeText,
  to: maybeText,
  state_keys: texts.optional(),
  state: scalars,
  artifacts: z.array(z.strictObject({ name: text, version: scalar.optional() })).optional(),
  role: maybeText,
  evaluation: z.strictObject({ name: maybeText, score: maybeNumber, label: maybeText }).optional(),
  credentials_masked: texts.optional(),
};
const action = named<record.Action>('Action', actionFields);

const contentPart = named<record.ContentPart>('ContentPart', {
  role: z.enum(CONTENT_ROLES),
  key: text,
  text,
  truncated: flag,
});

const messagePart = named<MessagePart>('MessagePart', {
  speaker: z.enum(SPEAKERS),
  type: z.enum(PART_TYPES),
  text,
  tool: maybeText,
  call_id: maybeText,
  action_id: maybeText,
  role: z.enum(CONTENT_ROLES).optional(),
  truncated: flag,
});

const actionDetail = named<record.ActionDetail>('ActionDetail', {
  ...actionFields,
  response_id: maybeText,
  settings: scalars,
  capture_mode: mode.optional(),
  capture_trigger: z.enum(CAPTURE_TRIGGERS).optional(),
  content: z.array(contentPart),
  preview: maybeText,
  content_absent: z.enum(['not_captured', 'expired', 'not_permitted']).optional(),
  content_removed: texts.optional(),
});

const modelTotals: Fields<record.ModelTotals> = {
  model_calls: number,
  model_errors: number,
  input_tokens: number,
  output_tokens: number,
  cost_usd: number.describe('Of the priced calls only.'),
  unpriced_calls: number,
  calls_without_usage: number.describe('Calls that succeeded and whose tokens and cost are in no total.'),
};
const totals: Fields<record.Totals> = {
  ...modelTotals,
  cache_read_tokens: number,
  cache_write_tokens: number,
  reasoning_tokens: number,
  tool_calls: counts,
  tool_errors: number,
  blocked: number,
  escalations: number,
  handoffs: number,
};

const toolMark: Fields<record.ToolMark> = {
  action_id: text,
  time,
  tool: maybeText,
  tool_call_id: maybeText,
  waits_for: maybeText,
};
const toolMarks = z.array(named<record.ToolMark>('ToolMark', toolMark));

const scores = z.record(
  text,
  named<record.ScoreTotals>('ScoreTotals', {
    count: number,
    scored: number.describe('How many have a number. `avg`, `min` and `max` are of those.'),
    avg: maybeNumber,
    min: maybeNumber,
    max: maybeNumber,
    labels: counts,
  }),
);

export const runFields: Fields<record.Run> = {
  id: text,
  trace_id: text,
  invocation_id: maybeText,
  session_id: maybeText,
  user_id: maybeText,
  labels,
  service: text,
  agent: maybeText,
  outcome: z.enum(RUN_OUTCOMES),
  in_progress: z.boolean(),
  time,
  duration_ms: number,
  action_count: number,
  sentence: maybeText,
  agents: texts,
  models: texts,
  error_types: texts,
  escalation_reasons: texts,
  steps: z.array(z.strictObject({ step: text, time })),
  pending_signals: z.strictObject({ names: texts, time }).optional(),
  pending_tools: toolMarks,
  tool_results: toolMarks,
  scores: z.array(named<record.Score>('Score', { name: text, score: maybeNumber, label: maybeText, agent: maybeText })),
  ...totals,
};
const run = named<record.Run>('Run', runFields);

export const waitingFields: Fields<record.Waiting> = {
  since: time,
  for: text,
  signals: texts.optional(),
  step: maybeText,
  tool: maybeText,
  run_id: text,
  trace_id: text,
};

const sessionFields: Fields<record.Session> = {
  id: text,
  service: text,
  agent: maybeText,
  user_id: maybeText,
  run_count: number,
  time,
  last_active: time,
  active_ms: number,
  dormant_ms: number,
  current_step: maybeText,
  path: z.array(z.strictObject({ step: text, time, run_id: text })),
  waits: z.array(
    named<record.Wait>('Wait', { ...toolMark, run_id: text, answered_at: time.optional(), answered_in_run: maybeText }),
  ),
  waiting: named<record.Waiting>('Waiting', waitingFields).optional(),
  ...totals,
};

const summaryFields: Fields<record.Summary> = {
  runs: number,
  run_errors: number,
  partial_runs: number.describe('Among `runs`: known only from log records. Leave them out of a success rate.'),
  escalated_runs: number,
  avg_duration_ms: maybeNumber,
  avg_model_duration_ms: maybeNumber,
  p95_duration_ms: maybeNumber,
  tool_errors_by_name: counts,
  escalation_reasons: counts,
  models: z.record(text, z.strictObject(modelTotals)),
  scores,
  ...totals,
};

const measures = Object.fromEntries(MEASURES.map((measure) => [measure, number])) as Record<
  record.Measure,
  z.ZodNumber
>;

const next = text.nullable().describe('The `cursor` of the following page. Null on the last.');

export const SHAPES = {
  summary: named<record.Summary>('Summary', summaryFields),
  series: z.strictObject({
    points: z.array(named<record.Point>('Point', { time, group: maybeText, ...summaryFields })),
  }),
  report: z.strictObject({
    agents: z.array(
      named<record.AgentReport>('AgentReport', {
        service: text,
        agent: text,
        invocations: number,
        error_rate: maybeNumber.describe('Absent when only partial runs are known.'),
        escalation_rate: maybeNumber,
        ...summaryFields,
      }),
    ),
  }),
  breakdown: named<record.Breakdown>('Breakdown', {
    groups: z.array(
      z.strictObject({
        key: z.record(text, text).describe('A value for each dimension, or `unknown`.'),
        ...measures,
        scores,
      }),
    ),
    rest: z.strictObject({ groups: number.describe('How many groups lie past the limit.'), ...measures }),
  }),
  names: z.strictObject({ names: z.record(text, texts) }),
  runs: z.strictObject({ runs: z.array(run), next }),
  run: named<RunAnswer>('RunDetail', {
    ...runFields,
    actions: z.array(actionDetail),
    content_withheld: flag,
    sampling: z.record(text, z.enum(DECISIONS)).optional().describe('By each exporter that has `sample`.'),
  }),
  content: z.strictObject({ content: z.array(contentPart) }),
  conversation: named<record.Conversation>('Conversation', { parts: z.array(messagePart), incomplete: flag }),
  sessions: z.strictObject({ sessions: z.array(named<record.Session>('Session', sessionFields)), next }),
  session: named<record.SessionDetail>('SessionDetail', { ...sessionFields, runs: z.array(run) }),
  steps: z.strictObject({
    steps: z.array(z.strictObject({ service: text, agent: text, step: text, sessions: number, since: time })),
  }),
  actions: named<ActionsPage>('ActionsPage', { actions: z.array(action), next: number, more: z.boolean() }),
  erase: named<EraseAnswer>('Erasure', {
    runs: number,
    actions: number,
    trace_ids: texts,
    unreachable: z.array(z.strictObject({ name: text, address: text })),
  }),
  status: named<Status>('Status', {
    version: text,
    caller: z.strictObject({
      name: text,
      roles: z.array(z.enum(ROLES)),
      services: z.partialRecord(z.enum(ROLES), z.array(text)).optional().describe('For roles that hold in only some.'),
      via_proxy: z.literal(true).optional(),
    }),
    otlp: z.strictObject({ http: maybeText, grpc: maybeText, needs_token: z.boolean() }),
    jaeger_url: maybeText,
    jaeger_sampled_by: z.array(text).optional(),
    labels: texts.describe('The names of the labels, built in and declared.'),
    queue: z.strictObject({ bytes: number, max_bytes: number, problem: maybeText }),
    exporters: z.array(
      z.strictObject({
        name: text,
        address: text,
        problem: maybeText,
        backlog_bytes: number,
        queue_share: number,
        oldest_pending_at: time.optional(),
        last_sent_at: time.optional(),
        sent_records: number,
        dropped_records: number,
      }),
    ),
    received: z.strictObject({ traces: number, logs: number, metrics: number }).describe('Records since the start.'),
    removed: z.array(z.strictObject({ service: text, detector: text, count: number })),
    capture: z.strictObject({ default: mode, max: mode, reasoning: z.boolean() }),
    retention: z.strictObject({ actions_ms: number, content_ms: number }),
    ledger: z.strictObject({
      problem: z.string().optional().describe('What is damaged, with the remedy.'),
      capped_at: number.optional().describe('Where the record begins, while `storage.max_size` decides that.'),
    }),
  }),
  ok: z.strictObject({ ok: z.literal(true) }),
  error: z.strictObject({ error: text }).meta({ id: 'Error' }),
};
