// Coding agents that report in log records, with prompts, commands and output under bare keys.
import type { Dialect } from './dialect.js';

const COMMON_WORDS = [
  'event.timestamp',
  'app.version',
  'terminal.type',
  'model',
  'tool_name',
  'decision',
  'success',
  'attempt',
  'status_code',
  'error_type',
  '*_count',
  '*_length',
  '*_ms',
];

export const codex: Dialect = {
  name: 'Codex',
  scopes: ['codex_otel*'],
  bareWords: [
    ...COMMON_WORDS,
    'event.kind',
    'conversation.id',
    'turn_id',
    'call_id',
    'provider_name',
    'originator',
    'approval_policy',
    'sandbox_policy',
  ],
};

export const geminiCli: Dialect = {
  name: 'Gemini CLI',
  scopes: ['gemini-cli'],
  markerNames: ['gemini_cli.*'],
  bareWords: [...COMMON_WORDS, 'prompt_id', 'function_name', 'tool_type', 'approval_mode', 'auth_type'],
};
