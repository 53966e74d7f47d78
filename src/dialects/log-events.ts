// What the coding agents have in common: they report in log records, under bare keys.
import type { Value } from '../otlp/values.js';
import { type RecordView, secondsOf, wordOf } from './dialect.js';
import { KEY, type Key, keysNamed } from './keys.js';

export const BARE = keysNamed({
  event: 'event.name',
  model: 'model',
  durationMs: 'duration_ms',
  success: 'success',
  decision: 'decision',
  errorType: 'error_type',
  status: 'status_code',
});

export const COMMON_WORDS = [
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
  '*_length',
  '*_ms',
];

/** The counts under these keys, as a usage object. */
export const countsOf = (record: RecordView, keys: readonly Key[]): Record<string, Value> =>
  Object.fromEntries(keys.map((key) => [key.name, record.count(key) ?? null]));

export function addOutcomeAndDuration(record: RecordView): void {
  if (record.text(BARE.success) === 'false') record.add(KEY.outcome, 'error');
  record.add(KEY.errorType, wordOf(record.text(BARE.errorType)));
  if (!record.isSpan) record.add(KEY.duration, secondsOf(record.count(BARE.durationMs)));
}

/** Without a type, the status code tells one kind of failure from another. */
export function addFailure(record: RecordView, status: Key): void {
  record.add(KEY.outcome, 'error');
  record.add(KEY.errorType, wordOf(record.text(BARE.errorType)) ?? record.count(status)?.toString());
}

/** For a sender whose traces are shorter than its runs, so that only the invocation id holds a run together. */
export function addInvocation(record: RecordView, agent: string, invocation: Key): void {
  record.add(KEY.agent, agent);
  record.add(KEY.invocationId, wordOf(record.text(invocation)));
  if (record.has(KEY.invocationId)) record.add(KEY.spansTraces, true);
}
