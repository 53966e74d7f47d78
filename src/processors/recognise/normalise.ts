import { ATTR_EXCEPTION_TYPE } from '@opentelemetry/semantic-conventions';
import { EVALUATION_EVENT, RECORD_KINDS, type RecordKind } from '../../conventions.js';
import { KEY, keyNamed } from '../../dialects/keys.js';
import { providerNamed, providerOfModel } from '../../dialects/providers.js';
import { ANY_VALUE } from '../../otlp/fields.js';
import { textOf } from '../index/attribute.js';
import type { Indexer } from '../index/indexer.js';
import type { Message } from '../index/message.js';
import { type Part, PROVENANCE } from '../index/part.js';
import { createTextMemo } from '../text-memo.js';
import { describeArguments } from './arguments.js';
import { type Behaviour, behaviourOf } from './catalogue.js';
import type { TelemetryRecord } from './record.js';

/** Each kind as an AnyValue. */
const KIND_VALUES: ReadonlyMap<string, Buffer> = new Map(
  RECORD_KINDS.map((kind) => [kind, Buffer.from([ANY_VALUE.string, kind.length, ...Buffer.from(kind)])]),
);
const OPERATIONS = new Map<RecordKind, string>([
  ['model_call', 'chat'],
  ['tool_call', 'execute_tool'],
  ['agent', 'invoke_agent'],
]);
const USAGE = new Set(Object.values(KEY).filter(({ name }) => name.startsWith('gen_ai.usage.')));
const UNKNOWN_PROVIDER = 'unknown';
const EXCEPTION_TYPE = keyNamed(ATTR_EXCEPTION_TYPE);

function stampKind(indexer: Indexer, message: Message, sent: Part | undefined, kind: RecordKind): void {
  const attribute = sent ?? indexer.add(message, indexer.rules.keys.of(KEY.kind), PROVENANCE.own);
  attribute.bytes = KIND_VALUES.get(kind) as Buffer;
  attribute.start = 0;
  attribute.end = attribute.bytes.length;
  attribute.provenance = PROVENANCE.own;
}

/** Copies what was sent under a dialect's key to the canonical one. A parent's summed usage is not copied. */
function addAliased(record: TelemetryRecord): void {
  for (let part = record.message.first; part !== undefined; part = part.next) {
    const { canonical } = part.key;
    if (canonical === undefined || record.find(canonical) !== part) continue;
    if (record.kind !== 'model_call' && USAGE.has(canonical)) continue;
    const copy = record.append(canonical, PROVENANCE.derived);
    copy.bytes = part.bytes;
    copy.start = part.start;
    copy.end = part.end;
  }
}

const namedProvider = createTextMemo((sent) => providerNamed(sent) ?? '');
const modelProvider = createTextMemo((model) => providerOfModel(model) ?? '');

function correctProvider(record: TelemetryRecord): void {
  const sent = record.text(KEY.provider);
  const provider = (sent && namedProvider(sent)) || modelProvider(record.text(KEY.requestModel) ?? '');
  if (sent === undefined) record.add(KEY.provider, provider || undefined);
  else if (provider !== sent) record.add(KEY.correctedProvider, provider || UNKNOWN_PROVIDER);
}

/** Input includes the cache and output the reasoning. A total that is less than its part has surely left it out. */
function correctUsage(record: TelemetryRecord, { cacheTests }: Behaviour): void {
  const cached = (record.count(KEY.cacheReadTokens) ?? 0) + (record.count(KEY.cacheWriteTokens) ?? 0);
  if (cached > 0) {
    const input = record.count(KEY.inputTokens) ?? 0;
    const isApart = input < cached || cacheTests.some((countsApart) => countsApart(record));
    if (isApart) record.add(KEY.correctedInputTokens, input + cached);
  }
  const reasoning = record.count(KEY.reasoningTokens) ?? 0;
  const output = reasoning > 0 ? (record.count(KEY.outputTokens) ?? 0) : 0;
  if (output < reasoning) record.add(KEY.correctedOutputTokens, output + reasoning);
}

function readEvents(record: TelemetryRecord): void {
  let errorType: string | undefined;
  for (let part = record.message.first; part !== undefined; part = part.next) {
    const event = part.child;
    if (event?.name.text === EVALUATION_EVENT) stampKind(record.indexer, event, event.find(KEY.kind), 'evaluation');
    else if (event?.name.text === 'exception') errorType ??= textOf(event.find(EXCEPTION_TYPE));
  }
  // A span may record an exception that it then handles, so only one that failed takes its type.
  if (record.message.hasFailed) record.add(KEY.errorType, errorType);
}

/** Adds the canonical attributes to agent telemetry, taking facts out of its content while that is still there. */
export function normalise(record: TelemetryRecord, secret: string): void {
  const behaviour = behaviourOf(record.dialects);
  const sentKind = record.text(KEY.kind);
  let kind = sentKind !== undefined && KIND_VALUES.has(sentKind) ? (sentKind as RecordKind) : undefined;
  // An earlier pass read more than is left, and a name that it rebuilt would mislead the dialects.
  if (kind !== undefined && record.has(KEY.contentRemoved)) {
    record.kind = kind;
    return;
  }
  for (const read of behaviour.readers) {
    // Every dialect reads, for its facts. The first that knows the kind decides it.
    const found = read(record);
    kind ??= found;
  }
  record.kind = kind ?? 'step';
  if (record.isSpan && !record.has(KEY.operation)) record.add(KEY.operation, OPERATIONS.get(record.kind));
  if (record.kind === 'model_call') {
    correctProvider(record);
    correctUsage(record, behaviour);
  } else if (record.kind === 'tool_call') {
    describeArguments(record, secret);
  }
  if (record.hasAliases) addAliased(record);
  if (record.message.hasChildren) readEvents(record);
  if (sentKind !== record.kind) stampKind(record.indexer, record.message, record.find(KEY.kind), record.kind);
}
