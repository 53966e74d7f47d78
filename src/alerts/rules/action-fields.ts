// The `action` that rules see. docs/alerts.md lists these fields.
import type { Action, Evaluation, Scalar, TrackedState } from '../../actions/action.js';
import { tokensOf } from '../../budgets/spend.js';

export type FieldValue = Scalar | readonly Scalar[] | TrackedState | Evaluation;
/** Undefined where the action has no such field. */
export type ReadField = (action: Action) => FieldValue | undefined;

/** Stands for an absent `state` or `labels`, so that a rule can ask for a key on any action. */
export const EMPTY: TrackedState = {};

export const ACTION_FIELDS: ReadonlyMap<string, ReadField> = new Map<string, ReadField>([
  ['kind', (action) => action.kind],
  ['outcome', (action) => action.outcome],
  ['service', (action) => action.service],
  ['agent', (action) => action.agent],
  ['user', (action) => action.user_id],
  ['session', (action) => action.session_id],
  ['labels', (action) => action.labels ?? EMPTY],
  ['duration_ms', (action) => action.duration_ms],
  ['error_type', (action) => action.error_type],
  ['policy', (action) => action.policy],
  ['reason', (action) => action.reason],
  ['provider', (action) => action.provider],
  ['model', (action) => action.model],
  ['response_model', (action) => action.response_model ?? action.model],
  ['finish_reason', (action) => action.finish_reason],
  ['service_tier', (action) => action.service_tier],
  ['tokens', tokensOf],
  ['input_tokens', (action) => action.input_tokens],
  ['output_tokens', (action) => action.output_tokens],
  ['cache_read_tokens', (action) => action.cache_read_tokens],
  ['cache_write_tokens', (action) => action.cache_write_tokens],
  ['reasoning_tokens', (action) => action.reasoning_tokens],
  ['cost_usd', (action) => action.cost_usd],
  ['cost_source', (action) => action.cost_source],
  ['unpriced', (action) => action.unpriced ?? false],
  ['no_usage', (action) => action.no_usage ?? false],
  ['time_to_first_chunk_ms', (action) => action.time_to_first_chunk_ms],
  ['tool', (action) => action.tool],
  ['argument_types', (action) => action.argument_types],
  ['waits_for', (action) => action.waits_for],
  ['data_source', (action) => action.data_source],
  ['to', (action) => action.to],
  ['state', (action) => action.state ?? EMPTY],
  ['state_keys', (action) => action.state_keys],
  ['evaluation', (action) => action.evaluation],
]);

export const EVALUATION_FIELDS: readonly (keyof Evaluation)[] = ['name', 'score', 'label'];
