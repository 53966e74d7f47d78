import { ANY_VALUE, KEY_VALUE, LIST, SPAN_ID_BYTES, STATUS_CODE_ERROR, TRACE_ID_BYTES } from '../../otlp/fields.js';
import { Refusal } from '../../otlp/refusal.js';
import { viewOf } from '../../otlp/source.js';
import { type Value, writeAnyValue } from '../../otlp/values.js';
import { Fields, Writer } from '../../otlp/wire.js';
import type { ServiceRules } from '../capture/service-rules.js';
import type { CleanValues } from './clean-values.js';
import type { KeyRule } from './key-rules.js';
import { FIELD, type Layout, SPAN_LAYOUT } from './layouts.js';
import { Message } from './message.js';
import { Part, PROVENANCE, type Provenance } from './part.js';

/**
 * Attributes, events, links, data points and other fields of one record, which bounds the memory of its index. An
 * attribute that is not known to be clean counts twice, since its key may be new and bring a rule of its own.
 */
const MAX_RECORD_PARTS = 500_000;
const MAX_VARINT_BYTES = 10;
const MORE_BYTES = 0x80;
const HEADER_BYTES = 2;
const MADE_VALUES_BYTES = 1 << 14;

/** The values that were added to the record at hand. */
let madeValues = new Writer(MADE_VALUES_BYTES);

const invalid = (why: string): Refusal => new Refusal('malformed', why);

/** A backend refuses a whole batch for one packed field that it cannot read. */
function checkPacked(field: Fields, kind: number): void {
  let unfinished = kind === FIELD.packedFixed64 ? (field.end - field.start) % 8 : 0;
  for (let at = field.start; kind === FIELD.packedVarints && at < field.end && unfinished < MAX_VARINT_BYTES; at++) {
    unfinished = (field.bytes[at] as number) >= MORE_BYTES ? unfinished + 1 : 0;
  }
  if (unfinished !== 0) throw invalid("a data point's list of numbers is cut off");
}

/** Indexes the records of one batch, one at a time. Each record reuses the objects of the one before. */
export class Indexer {
  private readonly view: DataView;
  private readonly pair: Fields;
  private readonly parts: Part[] = [];
  private readonly messages: Message[] = [];
  private usedParts = 0;
  private usedMessages = 0;
  private undecided = 0;

  constructor(
    private readonly bytes: Buffer,
    private readonly cleanValues: CleanValues,
    public rules: ServiceRules,
  ) {
    this.view = viewOf(bytes);
    this.pair = new Fields(bytes);
  }

  /** Indexes the record, resource or scope that `outer` stands on. Throws a `Refusal` if it is invalid. */
  read(layout: Layout, outer: Fields): Message {
    this.usedParts = 0;
    this.usedMessages = 0;
    this.undecided = 0;
    // One huge value must not pin its memory.
    if (madeValues.length > MADE_VALUES_BYTES) madeValues = new Writer(MADE_VALUES_BYTES);
    madeValues.length = 0;
    return this.readMessage(layout, outer.start, outer.end);
  }

  /** Adds an attribute, which has no value yet. */
  add(message: Message, key: KeyRule, provenance: Provenance): Part {
    const part = this.addPart(message, FIELD.attribute, message.layout.attributeTag, message.end, message.end);
    part.key = key;
    part.provenance = provenance;
    return part;
  }

  setValue(attribute: Part, value: Value): void {
    writeAnyValue(this.openValue(attribute), value);
    this.closeValue(attribute);
  }

  /** Gives the writer for an attribute's new AnyValue. */
  openValue(attribute: Part): Writer {
    if (attribute.provenance === PROVENANCE.verbatim) attribute.provenance = PROVENANCE.sent;
    attribute.start = madeValues.length;
    return madeValues;
  }

  closeValue(attribute: Part): void {
    attribute.bytes = madeValues.bytes;
    attribute.end = madeValues.length;
  }

  private readMessage(layout: Layout, start: number, end: number): Message {
    if (this.usedMessages === this.messages.length) this.messages.push(new Message(new Fields(this.bytes)));
    const message = this.messages[this.usedMessages++] as Message;
    message.reset(layout, start, end);
    const { kinds } = layout;
    let hasTraceId = false;
    let hasSpanId = false;
    for (const field = message.fields; field.next(); ) {
      const kind = field.tag < kinds.length ? (kinds[field.tag] as number) : FIELD.unknown;
      if (kind === FIELD.number) continue;
      if (kind === FIELD.attribute) this.readAttribute(message, field);
      else if (kind === FIELD.traceId) hasTraceId = this.readId(message, field, TRACE_ID_BYTES);
      else if (kind === FIELD.spanId) hasSpanId = this.readId(message, field, SPAN_ID_BYTES);
      else this.readOther(message, field, kind);
      if (this.usedParts + this.undecided > MAX_RECORD_PARTS)
        throw invalid(`a record has more than ${MAX_RECORD_PARTS} parts`);
    }
    if (layout === SPAN_LAYOUT && !hasTraceId)
      throw invalid(`a span's trace id is not ${TRACE_ID_BYTES} bytes, or all zero`);
    if (layout === SPAN_LAYOUT && !hasSpanId) throw invalid(`a span's id is not ${SPAN_ID_BYTES} bytes, or all zero`);
    message.dialects |= message.name.dialects;
    return message;
  }

  private readOther(message: Message, field: Fields, kind: number): void {
    if (kind === FIELD.parentId) this.readParentId(message, field);
    else if (kind === FIELD.name) this.readName(message, field);
    else if (kind === FIELD.message) this.readChild(message, field);
    else if (kind === FIELD.body) this.readBody(message, field);
    else if (kind === FIELD.statusCode) message.hasFailed = field.number() === STATUS_CODE_ERROR;
    else if (kind === FIELD.packedFixed64 || kind === FIELD.packedVarints) checkPacked(field, kind);
    else this.addField(message, field, kind);
  }

  private addPart(message: Message, kind: number, tag: number, from: number, to: number): Part {
    if (this.usedParts === this.parts.length) this.parts.push(new Part(this.bytes, this.rules.keys.ofEmptyKey));
    const part = this.parts[this.usedParts++] as Part;
    part.kind = kind;
    part.tag = tag;
    part.from = from;
    part.to = to;
    part.child = undefined;
    part.next = undefined;
    if (part.bytes !== this.bytes) part.bytes = this.bytes;
    message.append(part);
    return part;
  }

  private addField(message: Message, field: Fields, kind: number): Part {
    // The tag of an unknown field may be too large for a small integer, which would slow every part.
    const part = this.addPart(message, kind, kind === FIELD.unknown ? 0 : field.tag, field.from, field.end);
    part.key = this.rules.keys.ofEmptyKey;
    part.provenance = PROVENANCE.verbatim;
    part.start = field.start;
    part.end = field.end;
    return part;
  }

  private readAttribute(message: Message, field: Fields): void {
    const part = this.addPart(message, FIELD.attribute, field.tag, field.from, field.end);
    const key = this.readKeyValue(part, field.start, field.end);
    part.key = key;
    message.dialects |= key.dialects;
    if (key.partPrefix !== undefined) message.hasTypedParts = true;
    if (!key.isClean) part.provenance = PROVENANCE.sent;
    if (
      key.isAlwaysMetadata &&
      part.provenance === PROVENANCE.verbatim &&
      this.cleanValues.has(part, this.view, key.shape)
    )
      part.kind = FIELD.clean;
    else this.undecided++;
  }

  /** Places the part on the value of a KeyValue, and gives the rule of its key. */
  private readKeyValue(part: Part, from: number, to: number): KeyRule {
    const { bytes } = this;
    // Nearly always it is a short key and then a short value, each behind one byte of tag and one of size.
    const keyEnd = from + HEADER_BYTES + (bytes[from + 1] as number);
    const size = to - keyEnd - HEADER_BYTES;
    const isUsual = size >= 0 && to - from < MORE_BYTES && bytes[keyEnd + 1] === size;
    if (!isUsual || bytes[from] !== KEY_VALUE.key || bytes[keyEnd] !== KEY_VALUE.value)
      return this.searchKeyValue(part, from, to);
    part.start = to - size;
    part.end = to;
    part.provenance = PROVENANCE.verbatim;
    return this.rules.keys.at(bytes, this.view, from + HEADER_BYTES, keyEnd);
  }

  /** Of a repeated key or value the last counts, as in any protobuf reader. */
  private searchKeyValue(part: Part, from: number, to: number): KeyRule {
    const { pair } = this;
    let keyStart = 0;
    let keyEnd = 0;
    let fields = 0;
    part.start = 0;
    part.end = 0;
    for (pair.seek(from, to); pair.next(); fields++) {
      if (pair.tag === KEY_VALUE.key) {
        keyStart = pair.start;
        keyEnd = pair.end;
      } else if (pair.tag === KEY_VALUE.value) {
        part.start = pair.start;
        part.end = pair.end;
      }
    }
    part.provenance = fields === 2 && keyEnd > 0 && part.end > 0 ? PROVENANCE.verbatim : PROVENANCE.sent;
    return this.rules.keys.at(this.bytes, this.view, keyStart, keyEnd);
  }

  /** An invalid id is left out: on a link, a log record or an exemplar it means that there is none. */
  private readId(message: Message, field: Fields, size: number): boolean {
    if (field.end - field.start === size) {
      for (let at = field.start; at < field.end; at++) if (this.bytes[at] !== 0) return true;
    }
    this.addField(message, field, FIELD.unknown);
    return false;
  }

  private readParentId(message: Message, field: Fields): void {
    const size = field.end - field.start;
    if (size !== 0 && size !== SPAN_ID_BYTES) throw invalid(`a span's parent id is not ${SPAN_ID_BYTES} bytes long`);
    message.hasParent = this.readId(message, field, SPAN_ID_BYTES);
  }

  private readName(message: Message, field: Fields): void {
    const { entry, isClean } = this.cleanValues.nameAt(this.bytes, field.start, field.end);
    message.name = entry;
    message.isNameClean = isClean;
    message.nameField = this.addField(message, field, FIELD.name);
  }

  private readBody(message: Message, field: Fields): void {
    message.body = this.addField(message, field, FIELD.body);
    // Structured loggers put their fields in the body, where a key gives agent telemetry away just the same.
    for (const value = field.inner(); value.next(); ) {
      if (value.tag !== ANY_VALUE.map) continue;
      const member = new Part(this.bytes, this.rules.keys.ofEmptyKey);
      for (const entry = value.inner(); entry.next(); ) {
        if (entry.tag === LIST.values) message.dialects |= this.readKeyValue(member, entry.start, entry.end).dialects;
      }
    }
  }

  private readChild(parent: Message, field: Fields): void {
    const layout = parent.layout.messages[field.tag] as Layout;
    if (field.start === field.end && layout.location !== 'dataPoint') return;
    const child = this.readMessage(layout, field.start, field.end);
    this.addField(parent, field, FIELD.message).child = child;
    parent.hasChildren = true;
    parent.dialects |= child.dialects;
    parent.hasFailed ||= child.hasFailed;
  }
}
