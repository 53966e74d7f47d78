// The `run` that `keep` sees. docs/sampling.md lists these fields.
import { UNKNOWN } from '../actions/action.js';
import type { AssembledRun } from '../actions/assemble.js';
import { EMPTY, type FieldValue } from '../alerts/rules/action-fields.js';

export interface AlertedRun extends Pick<AssembledRun, 'run' | 'actions'> {
  /** The names of the alerts that it raised. */
  readonly alerts: readonly string[];
}

type ReadField = (subject: AlertedRun) => FieldValue | undefined;

const AS_IN_THE_API = [
  'outcome',
  'service',
  'agent',
  'agents',
  'duration_ms',
  'cost_usd',
  'unpriced_calls',
  'calls_without_usage',
  'input_tokens',
  'output_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
  'reasoning_tokens',
  'models',
  'model_calls',
  'model_errors',
  'tool_calls',
  'tool_errors',
  'error_types',
  'blocked',
  'escalations',
  'escalation_reasons',
  'handoffs',
  'action_count',
] as const;

const failedTools = ({ actions }: AlertedRun): string[] => [
  ...new Set(
    actions.flatMap(({ kind, outcome, tool }) =>
      kind === 'tool_call' && outcome === 'error' ? (tool ?? UNKNOWN) : [],
    ),
  ),
];

export const RUN_FIELDS: ReadonlyMap<string, ReadField> = new Map<string, ReadField>([
  ...AS_IN_THE_API.map((name): [string, ReadField] => [name, ({ run }) => run[name]]),
  ['user', ({ run }) => run.user_id],
  ['session', ({ run }) => run.session_id],
  ['labels', ({ run }) => run.labels ?? EMPTY],
  ['tokens', ({ run }) => run.input_tokens + run.output_tokens],
  ['tools', ({ run }) => Object.keys(run.tool_calls)],
  ['failed_tools', failedTools],
  ['alerts', ({ alerts }) => alerts],
]);
