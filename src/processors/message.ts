import { PLACE } from '../conventions.js';
import { ANY_VALUE, LIST, SPAN_ID_BYTES, STATUS_CODE_ERROR, TRACE_ID_BYTES } from '../otlp/fields.js';
import { Refusal } from '../otlp/refusal.js';
import { Fields } from '../otlp/wire.js';
import { type Attribute, readAttribute, textOf } from './attribute.js';
import { FIELD, type Layout, SPAN_LAYOUT } from './layouts.js';
import type { Policy } from './policy.js';
import { describeName, type NameEntry } from './recognise/catalogue.js';

/** Attributes, events, links, data points and other fields of one record, which bounds the memory of its index. */
export const MAX_RECORD_PARTS = 500_000;

/** A field that cannot simply be copied. */
export interface OpenField {
  readonly tag: number;
  /** One of `FIELD`. An `unknown` one is left out. */
  readonly kind: number;
  /** Where it begins, where its payload does, and where both end. */
  readonly from: number;
  readonly start: number;
  readonly end: number;
  /** Its place among the message's attributes or children. */
  readonly index: number;
}

/** An index of one span, event, link, log record or the like: what it holds, and what in it needs a decision. */
export interface Message {
  readonly layout: Layout;
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  readonly openFields: OpenField[];
  /** The sender's, in their order, and then the added ones. */
  readonly attributes: Attribute[];
  sentAttributes: number;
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
  /** How many parts its children have. */
  innerParts: number;
}

const NO_NAME = describeName('');
const NO_FIELD = -1;
const MAX_VARINT_BYTES = 10;
const MORE_BYTES = 0x80;

const invalid = (why: string): Refusal => new Refusal('malformed', why);
const partsOf = (message: Message): number =>
  message.attributes.length + message.openFields.length + message.innerParts;

function leaveOpen(message: Message, { tag, from, start, end }: Fields, kind: number, index = 0): void {
  message.openFields.push({ tag, kind, from, start, end, index });
}

/** An invalid id is left out: on a link, a log record or an exemplar it means that there is none. */
function readId(message: Message, field: Fields, size: number): boolean {
  if (field.end - field.start === size) {
    for (let at = field.start; at < field.end; at++) if (field.bytes[at] !== 0) return true;
  }
  leaveOpen(message, field, FIELD.unknown);
  return false;
}

function readParentId(message: Message, field: Fields): void {
  const size = field.end - field.start;
  if (size !== 0 && size !== SPAN_ID_BYTES) throw invalid(`a span's parent id is not ${SPAN_ID_BYTES} bytes long`);
  message.hasParent = readId(message, field, SPAN_ID_BYTES);
}

function addAttribute(message: Message, field: Fields, policy: Policy): void {
  let attribute = policy.settledAttributeAt(field.bytes, field.start, field.end);
  if (attribute === undefined) {
    attribute = readAttribute(field.bytes, field.start, field.end, policy);
    leaveOpen(message, field, FIELD.attribute, message.attributes.length);
  }
  message.attributes.push(attribute);
  message.dialects |= attribute.key.dialects;
}

function readName(message: Message, field: Fields, policy: Policy): void {
  const { entry, isSettled } = policy.nameAt(field.bytes, field.start, field.end);
  message.name = entry;
  message.nameFrom = field.from;
  if (!isSettled) leaveOpen(message, field, FIELD.name);
}

function readBody(message: Message, field: Fields, policy: Policy): void {
  const { bytes, start, end } = field;
  message.body = { key: policy.ruleNamed(PLACE.body), bytes, start, end, origin: 'sent' };
  leaveOpen(message, field, FIELD.body);
  // Structured loggers put their fields in the body, where a key gives agent telemetry away just the same.
  for (const value = field.inner(); value.next(); ) {
    if (value.tag !== ANY_VALUE.map) continue;
    for (const entry = value.inner(); entry.next(); ) {
      if (entry.tag === LIST.values)
        message.dialects |= readAttribute(bytes, entry.start, entry.end, policy).key.dialects;
    }
  }
}

function addChild(parent: Message, field: Fields, policy: Policy): void {
  const layout = parent.layout.messages[field.tag] as Layout;
  if (field.start === field.end && !layout.isDataPoint) return;
  const child = readMessage(layout, field, policy);
  leaveOpen(parent, field, FIELD.message, parent.children.length);
  parent.children.push(child);
  parent.dialects |= child.dialects;
  parent.hasFailed ||= child.hasFailed;
  parent.innerParts += partsOf(child);
}

/** A backend refuses a whole batch for one packed field that it cannot read. */
function checkPacked(field: Fields, kind: number): void {
  let unfinished = kind === FIELD.packedFixed64 ? (field.end - field.start) % 8 : 0;
  for (let at = field.start; kind === FIELD.packedVarints && at < field.end && unfinished < MAX_VARINT_BYTES; at++) {
    unfinished = (field.bytes[at] as number) >= MORE_BYTES ? unfinished + 1 : 0;
  }
  if (unfinished !== 0) throw invalid("a data point's list of numbers is cut off");
}

/** Indexes the message that `outer` stands on. Throws a `Refusal` if it is invalid. */
export function readMessage(layout: Layout, outer: Fields, policy: Policy): Message {
  const { bytes, start, end } = outer;
  const message: Message = {
    layout,
    bytes,
    start,
    end,
    openFields: [],
    attributes: [],
    sentAttributes: 0,
    children: [],
    name: NO_NAME,
    nameFrom: NO_FIELD,
    body: undefined,
    hasParent: false,
    hasFailed: false,
    dialects: 0,
    innerParts: 0,
  };
  let hasTraceId = false;
  let hasSpanId = false;
  for (const field = new Fields(bytes, start, end); field.next(); ) {
    const kind = layout.kinds[field.tag] ?? FIELD.unknown;
    if (kind === FIELD.number) continue;
    if (kind === FIELD.attribute) addAttribute(message, field, policy);
    else if (kind === FIELD.traceId) hasTraceId = readId(message, field, TRACE_ID_BYTES);
    else if (kind === FIELD.spanId) hasSpanId = readId(message, field, SPAN_ID_BYTES);
    else if (kind === FIELD.parentId) readParentId(message, field);
    else if (kind === FIELD.name) readName(message, field, policy);
    else if (kind === FIELD.message) addChild(message, field, policy);
    else if (kind === FIELD.body) readBody(message, field, policy);
    else if (kind === FIELD.statusCode) message.hasFailed = field.number() === STATUS_CODE_ERROR;
    else if (kind === FIELD.packedFixed64 || kind === FIELD.packedVarints) checkPacked(field, kind);
    else leaveOpen(message, field, kind);
    if (partsOf(message) > MAX_RECORD_PARTS) throw invalid(`a record has more than ${MAX_RECORD_PARTS} parts`);
  }
  if (layout === SPAN_LAYOUT && !hasTraceId)
    throw invalid(`a span's trace id is not ${TRACE_ID_BYTES} bytes, or all zero`);
  if (layout === SPAN_LAYOUT && !hasSpanId) throw invalid(`a span's id is not ${SPAN_ID_BYTES} bytes, or all zero`);
  message.sentAttributes = message.attributes.length;
  message.dialects |= message.name.dialects;
  return message;
}

/** The attribute with this key, or else with an alias of it. */
export function findAttribute({ attributes }: Message, key: string): Attribute | undefined {
  let alias: Attribute | undefined;
  for (let index = 0; index < attributes.length; index++) {
    const attribute = attributes[index] as Attribute;
    const { name, canonical } = attribute.key;
    if (name === key) return attribute;
    if (canonical !== undefined && canonical === key) alias ??= attribute;
  }
  return alias;
}

export function findText(message: Message, key: string): string | undefined {
  const attribute = findAttribute(message, key);
  return attribute && textOf(attribute);
}
