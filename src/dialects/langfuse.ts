import { ATTR, type RecordKind } from '../conventions.js';
import type { Value } from '../otlp/values.js';
import { type Dialect, isMap, nameAfterSpan, ownName, pickCount, type RecordView } from './dialect.js';
import { addSettings } from './genai.js';
import { KEY, keysNamed } from './keys.js';
import { addUsage } from './usage/response.js';
import { usageOf } from './usage/shapes.js';

const OBSERVATION = 'langfuse.observation';

const OWN = keysNamed({
  type: `${OBSERVATION}.type`,
  level: `${OBSERVATION}.level`,
  usage: `${OBSERVATION}.usage_details`,
  cost: `${OBSERVATION}.cost_details`,
  parameters: `${OBSERVATION}.model.parameters`,
});

/** Langfuse's own form: free keys, each a separate bucket, that add up to `total`. */
function readBuckets(record: RecordView, usage: Value | undefined): void {
  const buckets = Object.keys(usage ?? {}).filter((key) => !key.startsWith('total'));
  const sum = (pattern: RegExp): number | undefined => {
    const counts = buckets.filter((key) => pattern.test(key)).map((key) => pickCount(usage, key) ?? 0);
    return counts.length === 0 ? undefined : counts.reduce((total, count) => total + count);
  };
  // Some integrations list the parts beside counts that already include them, which their total shows.
  const input = sum(/^(?:input|prompt)(?:_?tokens)?$/i);
  const output = sum(/^(?:output|completion)(?:_?tokens)?$/i);
  const isWhole = (input ?? 0) + (output ?? 0) === (pickCount(usage, 'total') ?? pickCount(usage, 'total_tokens'));
  record.add(KEY.inputTokens, isWhole ? input : sum(/input|prompt|cache/));
  record.add(KEY.outputTokens, isWhole ? output : sum(/output|completion|reasoning/));
  record.add(KEY.cacheReadTokens, sum(/cache_read|cached/));
  record.add(KEY.cacheWriteTokens, sum(/cache_creation|cache_write/));
  record.add(KEY.reasoningTokens, sum(/reasoning/));
  record.add(KEY.audioInputTokens, sum(/^input_audio/) || undefined);
  record.add(KEY.audioOutputTokens, sum(/^output_audio/) || undefined);
}

function readModelCall(record: RecordView): RecordKind {
  const usage = record.json(OWN.usage);
  // Langfuse's wrappers pass on a provider's own form, which has its parts in nested details.
  if (isMap(usage) && Object.values(usage).some(isMap)) addUsage(record, usageOf(usage));
  else readBuckets(record, usage);
  record.add(KEY.statedCost, pickCount(record.json(OWN.cost), 'total') || undefined);
  addSettings(record, record.json(OWN.parameters));
  return 'model_call';
}

function read(record: RecordView): RecordKind | undefined {
  if (record.text(OWN.level) === 'ERROR') record.add(KEY.outcome, 'error');
  switch (record.text(OWN.type)) {
    case 'embedding':
      record.add(KEY.operation, 'embeddings');
      return readModelCall(record);
    case 'generation':
      return readModelCall(record);
    case 'chain':
      return record.isRoot ? nameAfterSpan(record, 'agent') : undefined;
    case 'retriever':
      return 'retrieval';
    case 'tool':
      record.add(KEY.tool, ownName(record));
      return 'tool_call';
    case 'agent':
      record.add(KEY.agent, ownName(record));
      return 'agent';
    default:
      return undefined;
  }
}

/** Langfuse's SDKs. */
export const langfuse: Dialect = {
  name: 'Langfuse',
  scopes: ['langfuse*', '@langfuse/*'],
  markers: [`${OBSERVATION}.*`, 'langfuse.trace.input', 'langfuse.trace.output'],
  names: [`${OBSERVATION}.prompt.name`],
  words: [
    `${OBSERVATION}.type`,
    `${OBSERVATION}.level`,
    'langfuse.trace.name',
    'langfuse.environment',
    'langfuse.release',
    'langfuse.version',
  ],
  numbers: [
    `${OBSERVATION}.usage_details`,
    `${OBSERVATION}.cost_details`,
    `${OBSERVATION}.prompt.version`,
    'langfuse.internal.*',
  ],
  aliases: {
    [ATTR.requestModel]: [`${OBSERVATION}.model.name`],
    [ATTR.session]: ['langfuse.session.id'],
    [ATTR.user]: ['langfuse.user.id'],
  },
  content: {
    request: [`${OBSERVATION}.input`, 'langfuse.trace.input'],
    response: [`${OBSERVATION}.output`, 'langfuse.trace.output'],
    error: [`${OBSERVATION}.status_message`],
  },
  read,
};
