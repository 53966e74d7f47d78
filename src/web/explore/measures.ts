import type { Measure } from '../../actions/action.js';

/** In the order in which they are offered. */
export const MEASURE_NAMES: Readonly<Record<Measure, string>> = {
  runs: 'Runs',
  run_errors: 'Failed runs',
  partial_runs: 'Partial runs',
  escalations: 'Escalations',
  handoffs: 'Handoffs',
  blocked: 'Blocked',
  tool_calls: 'Tool calls',
  tool_errors: 'Failed tool calls',
  model_calls: 'Model calls',
  model_errors: 'Failed model calls',
  unpriced_calls: 'Unpriced calls',
  calls_without_usage: 'Calls without usage',
  input_tokens: 'Tokens in',
  output_tokens: 'Tokens out',
  cache_read_tokens: 'Tokens from cache',
  cache_write_tokens: 'Tokens to cache',
  reasoning_tokens: 'Reasoning tokens',
  cost_usd: 'Cost',
};

export const MEASURES = Object.keys(MEASURE_NAMES) as Measure[];

/** The table's columns. The first orders the groups until the reader chooses. */
export function usualMeasures(by: readonly string[]): [Measure, ...Measure[]] {
  if (by.includes('tool')) return ['tool_calls', 'tool_errors', 'blocked', 'runs', 'run_errors'];
  if (by.includes('model') || by.includes('provider')) {
    return ['cost_usd', 'model_calls', 'model_errors', 'input_tokens', 'output_tokens', 'runs'];
  }
  return ['cost_usd', 'runs', 'run_errors', 'tool_errors', 'escalations', 'input_tokens', 'output_tokens'];
}
