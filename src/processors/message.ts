import { PLACE } from '../conventions.js';
import { ANY_VALUE, LIST, SPAN_ID_BYTES, STATUS_CODE_ERROR, TRACE_ID_BYTES } from '../otlp/fields.js';
import { Refusal } from '../otlp/refusal.js';
import { Fields } from '../otlp/wire.js';
import { type Attribute, readAttribute, textOf } from './attribute.js';
import { FIELD, type Layout, SPAN_LAYOUT } from './layouts.js';
import type { Policy } from './policy.js';
import { describeName, describeNameAt, type NameEntry } from './recognise/catalogue.js';

/** Attributes, events, links and data points of one record, which bounds the memory of its index. */
export const MAX_RECORD_PARTS = 500_000;

/** An index of one span, event, link, log record or the like: where its attributes and inner messages lie. */
export interface Message {
  readonly layout: Layout;
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  /** The sender's, in their order, and then the added ones. */
  readonly attributes: Attribute[];
  readonly children: Message[];
  name: NameEntry;
  /** Where the name field that counts begins: the last one. */
  nameFrom: number;
  body: Attribute | undefined;
  hasParent: boolean;
  /** Whether it is an error status, or a span with one. */
  hasFailed: boolean;
  /** The dialects that its keys and names give away, those of its children too. */
  dialects: number;
  parts: number;
}

const NO_NAME = describeName('');
const NO_FIELD = -1;

const invalid = (why: string): Refusal => new Refusal('malformed', why);

export function isId(field: Fields, size: number): boolean {
  if (field.end - field.start !== size) return false;
  for (let at = field.start; at < field.end; at++) if (field.bytes[at] !== 0) return true;
  return false;
}

function readParentId(field: Fields): boolean {
  const size = field.end - field.start;
  if (size !== 0 && size !== SPAN_ID_BYTES) throw invalid(`a span's parent id is not ${SPAN_ID_BYTES} bytes long`);
  return isId(field, SPAN_ID_BYTES);
}

/** Structured loggers put their fields in the body, where a key gives agent telemetry away just the same. */
function dialectsOfBody({ bytes, start, end }: Attribute, policy: Policy): number {
  let dialects = 0;
  for (const value = new Fields(bytes, start, end); value.next(); ) {
    if (value.tag !== ANY_VALUE.map) continue;
    for (const entry = value.inner(); entry.next(); ) {
      if (entry.tag === LIST.values) dialects |= readAttribute(entry, policy).key.dialects;
    }
  }
  return dialects;
}

function addChild(parent: Message, field: Fields, policy: Policy): void {
  const child = readMessage(parent.layout.messages[field.tag] as Layout, field, policy);
  parent.children.push(child);
  parent.dialects |= child.dialects;
  parent.hasFailed ||= child.hasFailed;
  parent.parts += child.parts;
}

/** Indexes the message that `outer` stands on. Throws a `Refusal` if it is invalid. */
export function readMessage(layout: Layout, outer: Fields, policy: Policy): Message {
  const { bytes, start, end } = outer;
  const message: Message = {
    layout,
    bytes,
    start,
    end,
    attributes: [],
    children: [],
    name: NO_NAME,
    nameFrom: NO_FIELD,
    body: undefined,
    hasParent: false,
    hasFailed: false,
    dialects: 0,
    parts: 1,
  };
  let hasTraceId = false;
  let hasSpanId = false;
  for (const field = new Fields(bytes, start, end); field.next(); ) {
    switch (layout.kinds[field.tag]) {
      case FIELD.attribute: {
        const attribute = readAttribute(field, policy);
        message.attributes.push(attribute);
        message.dialects |= attribute.key.dialects;
        message.parts++;
        break;
      }
      case FIELD.name:
        message.name = describeNameAt(bytes, field.start, field.end);
        message.nameFrom = field.from;
        break;
      case FIELD.traceId:
        hasTraceId = isId(field, TRACE_ID_BYTES);
        break;
      case FIELD.spanId:
        hasSpanId = isId(field, SPAN_ID_BYTES);
        break;
      case FIELD.parentId:
        message.hasParent = readParentId(field);
        break;
      case FIELD.statusCode:
        message.hasFailed = field.number() === STATUS_CODE_ERROR;
        break;
      case FIELD.body:
        message.body = { key: policy.ruleNamed(PLACE.body), bytes, start: field.start, end: field.end, origin: 'sent' };
        message.dialects |= dialectsOfBody(message.body, policy);
        break;
      case FIELD.message:
        addChild(message, field, policy);
        break;
    }
    if (message.parts > MAX_RECORD_PARTS) throw invalid(`a record has more than ${MAX_RECORD_PARTS} parts`);
  }
  if (layout === SPAN_LAYOUT && !hasTraceId)
    throw invalid(`a span's trace id is not ${TRACE_ID_BYTES} bytes, or all zero`);
  if (layout === SPAN_LAYOUT && !hasSpanId) throw invalid(`a span's id is not ${SPAN_ID_BYTES} bytes, or all zero`);
  message.dialects |= message.name.dialects;
  return message;
}

/** The attribute with this key, or else with an alias of it. */
export function findAttribute({ attributes }: Message, key: string): Attribute | undefined {
  let alias: Attribute | undefined;
  for (const attribute of attributes) {
    if (attribute.key.name === key) return attribute;
    if (attribute.key.canonical === key) alias ??= attribute;
  }
  return alias;
}

export function findText(message: Message, key: string): string | undefined {
  const attribute = findAttribute(message, key);
  return attribute && textOf(attribute);
}
