import { ATTR, EVALUATION_EVENT, RECORD_KINDS, type RecordKind } from '../../conventions.js';
import type { Dialect } from '../../dialects/dialect.js';
import { providerNamed, providerOfModel } from '../../dialects/providers.js';
import { type Attribute, detached, makeAttribute } from '../attribute.js';
import { findAttribute, findText, type Message } from '../message.js';
import type { Policy } from '../policy.js';
import { createTextMemo } from '../text-memo.js';
import { describeArguments } from './arguments.js';
import { dialectsIn } from './catalogue.js';
import type { TelemetryRecord } from './record.js';

const KINDS: ReadonlySet<string | undefined> = new Set(RECORD_KINDS);
const OPERATIONS = new Map<RecordKind, string>([
  ['model_call', 'chat'],
  ['tool_call', 'execute_tool'],
  ['agent', 'invoke_agent'],
]);
const USAGE_PREFIX = 'gen_ai.usage.';
const UNKNOWN_PROVIDER = 'unknown';

const kindAttributes = new Map<RecordKind, Attribute>();

function stampKind(message: Message, kind: RecordKind, policy: Policy): void {
  let attribute = kindAttributes.get(kind);
  if (attribute === undefined) {
    // No setting changes the rule of this key, so one attribute serves every policy.
    attribute = detached(makeAttribute(policy.ruleNamed(ATTR.kind), kind, 'own'));
    kindAttributes.set(kind, attribute);
  }
  const sent = findAttribute(message, ATTR.kind);
  if (sent) message.attributes[message.attributes.indexOf(sent)] = attribute;
  else message.attributes.push(attribute);
}

/** Copies what was sent under a dialect's key to the canonical one. A parent's summed usage is not copied. */
function addAliased({ message, policy, kind }: TelemetryRecord): void {
  const { attributes } = message;
  // A key can be sent any number of times, and each look-up reads all attributes.
  let done: string[] | undefined;
  for (let index = 0, count = attributes.length; index < count; index++) {
    const { key, bytes, start, end } = attributes[index] as Attribute;
    const { canonical } = key;
    if (canonical === undefined || (kind !== 'model_call' && canonical.startsWith(USAGE_PREFIX))) continue;
    if (done?.includes(canonical)) continue;
    done ??= [];
    done.push(canonical);
    if (findAttribute(message, canonical)?.key.name === canonical) continue;
    attributes.push({ key: policy.ruleNamed(canonical), bytes, start, end, origin: 'derived' });
  }
}

const namedProvider = createTextMemo((sent) => providerNamed(sent) ?? '');
const modelProvider = createTextMemo((model) => providerOfModel(model) ?? '');

function correctProvider(record: TelemetryRecord): void {
  const sent = record.text(ATTR.provider);
  const provider = (sent && namedProvider(sent)) || modelProvider(record.text(ATTR.requestModel) ?? '');
  if (sent === undefined) record.add(ATTR.provider, provider || undefined);
  else if (provider !== sent) record.add(ATTR.correctedProvider, provider || UNKNOWN_PROVIDER);
}

/** Input includes the cache and output the reasoning. A total that is less than its part has surely left it out. */
function correctUsage(record: TelemetryRecord, dialects: readonly Dialect[]): void {
  const cached = (record.count(ATTR.cacheReadTokens) ?? 0) + (record.count(ATTR.cacheWriteTokens) ?? 0);
  if (cached > 0) {
    const input = record.count(ATTR.inputTokens) ?? 0;
    const isApart = input < cached || dialects.some((dialect) => dialect.countsCacheApart?.(record));
    if (isApart) record.add(ATTR.correctedInputTokens, input + cached);
  }
  const reasoning = record.count(ATTR.reasoningTokens) ?? 0;
  const output = reasoning > 0 ? (record.count(ATTR.outputTokens) ?? 0) : 0;
  if (output < reasoning) record.add(ATTR.correctedOutputTokens, output + reasoning);
}

function readEvents(record: TelemetryRecord): void {
  let errorType: string | undefined;
  for (const event of record.message.children) {
    if (event.name.text === EVALUATION_EVENT) stampKind(event, 'evaluation', record.policy);
    else if (event.name.text === 'exception') errorType ??= findText(event, 'exception.type');
  }
  // A span may record an exception that it then handles, so only one that failed takes its type.
  if (record.message.hasFailed) record.add(ATTR.errorType, errorType);
}

/** Adds the canonical attributes to agent telemetry, taking facts out of its content while that is still there. */
export function normalise(record: TelemetryRecord, secret: string): void {
  const dialects = dialectsIn(record.dialects);
  const sentKind = record.text(ATTR.kind);
  let kind = KINDS.has(sentKind) ? (sentKind as RecordKind) : undefined;
  // An earlier pass read more than is left, and a name that it rebuilt would mislead the dialects.
  if (kind !== undefined && record.has(ATTR.contentRemoved)) {
    record.kind = kind;
    return;
  }
  for (const dialect of dialects) {
    // Every dialect reads, for its facts. The first that knows the kind decides it.
    const found = dialect.read?.(record);
    kind ??= found;
  }
  record.kind = kind ?? 'step';
  if (record.isSpan) record.add(ATTR.operation, OPERATIONS.get(record.kind));
  if (record.kind === 'model_call') {
    correctProvider(record);
    correctUsage(record, dialects);
  } else if (record.kind === 'tool_call') {
    describeArguments(record, secret);
  }
  addAliased(record);
  readEvents(record);
  if (sentKind !== record.kind) stampKind(record.message, record.kind, record.policy);
}
