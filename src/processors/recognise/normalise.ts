import { ATTR_EXCEPTION_MESSAGE, ATTR_EXCEPTION_TYPE } from '@opentelemetry/semantic-conventions';
import { EVALUATION_EVENT, RECORD_KINDS, type RecordKind } from '../../conventions.js';
import { outcomeOfException } from '../../dialects/interrupts.js';
import { KEY, keyNamed } from '../../dialects/keys.js';
import { addFinishReason } from '../../dialects/usage/response.js';
import { ANY_VALUE } from '../../otlp/fields.js';
import { textOf } from '../index/attribute.js';
import type { Indexer } from '../index/indexer.js';
import type { Message } from '../index/message.js';
import { type Part, PROVENANCE } from '../index/part.js';
import { describeArguments } from './arguments.js';
import { behaviourOf } from './catalogue.js';
import type { TelemetryRecord } from './record.js';
import { normaliseUsage } from './usage.js';

/** Each kind as an AnyValue. */
const KIND_VALUES: ReadonlyMap<string, Buffer> = new Map(
  RECORD_KINDS.map((kind) => [kind, Buffer.from([ANY_VALUE.string, kind.length, ...Buffer.from(kind)])]),
);
const OPERATIONS = new Map<RecordKind, string>([
  ['model_call', 'chat'],
  ['tool_call', 'execute_tool'],
  ['agent', 'invoke_agent'],
  ['retrieval', 'retrieval'],
]);
const USAGE = new Set(Object.values(KEY).filter(({ name }) => name.includes('.usage.')));
const EXCEPTION_TYPE = keyNamed(ATTR_EXCEPTION_TYPE);
const EXCEPTION_MESSAGE = keyNamed(ATTR_EXCEPTION_MESSAGE);
const FINISH_REASON = keyNamed('finish_reason');

/** An agent's or a run's usage counts where no model call below it has any. */
const mayHaveUsage = (kind: RecordKind): boolean => kind === 'model_call' || kind === 'agent' || kind === 'run';

function stampKind(indexer: Indexer, message: Message, sent: Part | undefined, kind: RecordKind): void {
  const attribute = sent ?? indexer.add(message, indexer.rules.keys.of(KEY.kind), PROVENANCE.own);
  attribute.bytes = KIND_VALUES.get(kind) as Buffer;
  attribute.start = 0;
  attribute.end = attribute.bytes.length;
  attribute.provenance = PROVENANCE.own;
}

/** Copies what was sent under a dialect's key to the canonical one. A step's summed usage is not copied. */
function addAliased(record: TelemetryRecord): void {
  for (let part = record.message.first; part !== undefined; part = part.next) {
    const { canonical } = part.key;
    if (canonical === undefined || record.find(canonical) !== part) continue;
    if (!mayHaveUsage(record.kind) && USAGE.has(canonical)) continue;
    const copy = record.append(canonical, PROVENANCE.derived);
    copy.bytes = part.bytes;
    copy.start = part.start;
    copy.end = part.end;
  }
}

/** Says whether the exception was one that steers a run, and if so gives the record its outcome. */
function readControlFlow(record: TelemetryRecord, exception: string | undefined): boolean {
  const outcome = outcomeOfException(exception);
  record.add(KEY.outcome, outcome);
  if (outcome === 'pending') record.add(KEY.waitsFor, 'confirmation');
  return outcome !== undefined;
}

function readException(record: TelemetryRecord, event: Message): void {
  const type = textOf(event.find(EXCEPTION_TYPE));
  if (readControlFlow(record, type) || readControlFlow(record, textOf(event.find(EXCEPTION_MESSAGE)))) return;
  record.add(KEY.errorType, type);
}

function readEvents(record: TelemetryRecord): void {
  for (let part = record.message.first; part !== undefined; part = part.next) {
    const event = part.child;
    const name = event?.name.text;
    if (event === undefined) continue;
    if (name === EVALUATION_EVENT) stampKind(record.indexer, event, event.find(KEY.kind), 'evaluation');
    // A span may record an exception that it then handles, so only one that failed takes its type.
    else if (name === 'exception' && record.message.hasFailed) readException(record, event);
    else if (name === 'gen_ai.choice' && record.kind === 'model_call')
      addFinishReason(record, textOf(event.find(FINISH_REASON)));
  }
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
    const found = read(record, kind);
    kind ??= found;
  }
  record.kind = kind ?? 'step';
  if (record.isSpan && !record.has(KEY.operation)) record.add(KEY.operation, OPERATIONS.get(record.kind));
  if (mayHaveUsage(record.kind)) normaliseUsage(record, behaviour);
  else if (record.kind === 'tool_call') describeArguments(record, secret);
  if (record.has(KEY.errorType)) readControlFlow(record, record.text(KEY.errorType));
  if (record.hasAliases) addAliased(record);
  if (record.message.hasChildren) readEvents(record);
  if (sentKind !== record.kind) stampKind(record.indexer, record.message, record.find(KEY.kind), record.kind);
}
