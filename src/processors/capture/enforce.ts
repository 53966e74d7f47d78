import { type CaptureMode, capturesInEvents, capturesInSpans, PLACE } from '../../conventions.js';
import type { DeclaredRole } from '../../dialects/dialect.js';
import { KEY, keysNamed } from '../../dialects/keys.js';
import { viewOf } from '../../otlp/source.js';
import type { Fields } from '../../otlp/wire.js';
import type { Counts, Removal } from '../counts.js';
import { decode, isPlaceholder, textOf } from '../index/attribute.js';
import type { CleanValues } from '../index/clean-values.js';
import type { Indexer } from '../index/indexer.js';
import type { KeyRule } from '../index/key-rules.js';
import { FIELD } from '../index/layouts.js';
import type { Message } from '../index/message.js';
import { type Part, PROVENANCE } from '../index/part.js';
import { SHAPE, type Shape } from '../recognise/catalogue.js';
import type { TelemetryRecord } from '../recognise/record.js';
import type { Scrubber } from '../scrub/scrubber.js';
import { scrubKeyList } from './key-lists.js';
import { Marks } from './marks.js';
import { nameOnAgentTelemetry, nameOnOtherTelemetry } from './names.js';
import type { Output } from './output.js';
import { isUnder, reasoningPrefixes, removeUnmarkedReasoning } from './reasoning.js';
import { SANITISED_ON_AGENTS, sanitise, sanitiseBody, sanitiseField } from './sanitise/sanitise.js';
import { ScrubbingWriter } from './scrubbing-writer.js';
import { staysOnSeries } from './series.js';
import type { Strictness } from './service-rules.js';
import { hasShape, isLoneNumber } from './shapes.js';
import { standInFor } from './stand-in.js';

const FIELD_KEY = keysNamed(PLACE);
/** How counts name the fields that are never content, such as a trace state or a scope's name. */
const OTHER_FIELD = '@field';

export interface EnforcerSettings {
  readonly scrubber: Scrubber;
  readonly cleanValues: CleanValues;
  /** The key of fingerprints and other hashes. */
  readonly secret: string;
  readonly keepsReasoning: boolean;
}

/** Decides whether each value of a batch stays, keeps only its constant part, or goes. */
export class Enforcer {
  hasContent = false;
  private strictness: Strictness = 'agent';
  private mode: CaptureMode = 'NO_CONTENT';
  /** Undefined for a resource, a scope or a metric. */
  private record: TelemetryRecord | undefined;
  private readonly recordMarks = new Marks();
  private readonly childMarks = new Marks();
  private readonly scrubbing: ScrubbingWriter;
  // Of the message that is being written: the record, or something in it.
  private marks = this.recordMarks;
  private mayKeepContent = false;
  private reasoningParts: ReadonlySet<string> | undefined;

  constructor(
    private readonly settings: EnforcerSettings,
    private readonly indexer: Indexer,
    private readonly output: Output,
    private readonly counts: Counts,
    isMetrics: boolean,
  ) {
    this.scrubbing = new ScrubbingWriter(settings.scrubber, output, counts, this.recordMarks, isMetrics);
  }

  /** Writes a span or a log record under `tag`, or with the defaults a resource, a scope or a metric. */
  write(
    tag: number,
    message: Message,
    strictness = this.indexer.rules.strictness,
    mode: CaptureMode = 'NO_CONTENT',
    record?: TelemetryRecord,
  ): void {
    this.strictness = strictness;
    this.mode = mode;
    this.record = record;
    this.recordMarks.clear();
    if (record && !this.settings.keepsReasoning && this.allows(message)) removeUnmarkedReasoning(record, this.counts);
    this.writeMessage(tag, message, this.recordMarks);
  }

  writeSchemaUrl(field: Fields): void {
    this.strictness = this.indexer.rules.strictness;
    this.writeFixedField(field, FIELD.schemaUrl);
  }

  private allows({ layout: { location } }: Message): boolean {
    return location === 'span' ? capturesInSpans(this.mode) : location === 'event' && capturesInEvents(this.mode);
  }

  private writeMessage(tag: number, message: Message, marks: Marks): void {
    const { output } = this;
    const { attributeTag } = message.layout;
    this.marks = marks;
    this.mayKeepContent = this.allows(message);
    this.reasoningParts =
      message.hasTypedParts && !this.settings.keepsReasoning ? reasoningPrefixes(message) : undefined;
    const mark = output.writer.open(tag, message.end - message.start);
    let at = message.start;
    for (let part = message.first; part !== undefined; part = part.next) {
      if (part.kind === FIELD.clean) continue;
      output.keep(at, part.from);
      at = part.to;
      if (part.kind === FIELD.attribute) this.writeAttribute(part, message);
      else this.writeField(part, message);
    }
    output.keep(at, message.end);
    // On a resource or a data point a mark would change the identity of its series.
    const takesMarks = attributeTag !== 0 && this.record !== undefined && this.strictness !== 'redact_only';
    if (takesMarks && !marks.isEmpty) marks.write(output.writer, attributeTag, this.indexer.rules.keys);
    output.writer.close(mark);
  }

  private writeField(part: Part, message: Message): void {
    switch (part.kind) {
      case FIELD.unknown:
        break;
      case FIELD.message:
        this.writeChild(part.tag, part.child as Message);
        break;
      case FIELD.name:
        if (part === message.nameField) this.writeName(part, message);
        break;
      case FIELD.statusText:
        this.writeStatusText(part, message);
        break;
      case FIELD.body:
        if (part === message.body) this.writeBody(part, message);
        break;
      case FIELD.text:
        this.scrubbing.text(part, 'metadata', OTHER_FIELD);
        break;
      default:
        this.writeFixedField(part, part.kind);
    }
  }

  private writeChild(tag: number, child: Message): void {
    const { marks, mayKeepContent, reasoningParts } = this;
    // Only a record's own children take marks. A status has no attributes, so its text's fate is noted on its span.
    this.childMarks.clear();
    this.writeMessage(tag, child, child.layout.attributeTag === 0 ? marks : this.childMarks);
    this.marks = marks;
    this.mayKeepContent = mayKeepContent;
    this.reasoningParts = reasoningParts;
  }

  /** Writes a string that no mode makes content. */
  private writeFixedField(field: Fields | Part, kind: number): void {
    const { entry, isClean } = this.settings.cleanValues.nameAt(field.bytes, field.start, field.end);
    const { text } = entry;
    const constant = this.strictness === 'redact_only' || text === '' ? text : sanitiseField(kind, text);
    if (constant === text && isClean) this.output.keep(field.from, field.end);
    else if (constant === text) this.scrubbing.text(field, 'metadata', OTHER_FIELD);
    else {
      this.counts.add('content', OTHER_FIELD);
      this.scrubbing.constantPart(field.tag, constant);
    }
  }

  private writeName(part: Part, message: Message): void {
    const record = this.record as TelemetryRecord;
    const { text } = message.name;
    const nameOf = this.strictness === 'agent' ? nameOnAgentTelemetry : nameOnOtherTelemetry;
    const constant = this.strictness === 'redact_only' ? text : nameOf(record, message);
    if (constant === text && message.isNameClean) this.output.keep(part.from, part.to);
    else if (constant === text) this.scrubbing.text(part, 'metadata', PLACE.name);
    else if (this.keepsContent(this.indexer.rules.keys.of(FIELD_KEY.name), undefined, message)) {
      this.scrubbing.text(part, 'content', PLACE.name);
    } else this.scrubbing.constantPart(part.tag, constant);
  }

  private writeStatusText(part: Part, status: Message): void {
    const text = part.bytes.toString('utf8', part.start, part.end);
    const constant = this.strictness === 'other' ? sanitise('message', text, this.record) : '';
    if (this.strictness === 'redact_only' || constant === text) this.scrubbing.text(part, 'metadata', PLACE.status);
    else if (this.keepsContent(this.indexer.rules.keys.of(FIELD_KEY.status), 'error', status)) {
      this.scrubbing.text(part, 'content', PLACE.status);
    } else this.scrubbing.constantPart(part.tag, constant);
  }

  private writeBody(body: Part, log: Message): void {
    const record = this.record as TelemetryRecord;
    const key = this.indexer.rules.keys.of(FIELD_KEY.body);
    const sent = this.strictness === 'other' ? decode(body) : undefined;
    const constant = sent === undefined ? '' : sanitiseBody(sent, record);
    if (
      this.strictness === 'redact_only' ||
      body.start === body.end ||
      constant === sent ||
      isEventName(body, record)
    ) {
      this.scrubbing.body(body, key, 'metadata');
    } else if (this.keepsContent(key, 'message', log)) {
      this.scrubbing.body(body, key, 'content');
    } else if (constant !== '') {
      this.indexer.setValue(body, constant);
      this.scrubbing.body(body, key, 'metadata');
    }
  }

  /** Decides on one piece of content, and notes the decision. */
  private keepsContent(key: KeyRule, role: DeclaredRole | undefined, message: Message): boolean {
    if (!this.mayKeepContent) {
      this.remove(key, 'content');
      return false;
    }
    this.marks.noteKept(key, this.record?.roleOf(role, message) ?? 'other');
    this.counts.add('kept', key.shownName);
    this.hasContent = true;
    return true;
  }

  private remove(key: KeyRule, why: Removal): void {
    this.marks.noteRemoved(key);
    this.counts.add(why, key.shownName);
  }

  private writeAttribute(attribute: Part, message: Message): void {
    const { key } = attribute;
    switch (key.treatment) {
      case 'judged':
      case 'kept':
        this.writeJudged(attribute, message);
        break;
      case 'names':
        if (attribute.provenance !== PROVENANCE.own) scrubKeyList(this.indexer, attribute);
        this.scrubbing.attribute(attribute, undefined);
        break;
      case 'mark': {
        const marks = key.slot === KEY.credentialsMasked.slot ? this.recordMarks : this.marks;
        marks.inherit(attribute, this.indexer.rules.keys);
        break;
      }
      case 'dropped':
        if (attribute.isSent) this.remove(key, 'dropped');
        break;
      case 'temp':
        this.counts.add('temp', key.shownName);
        break;
    }
  }

  private writeJudged(attribute: Part, message: Message): void {
    const { key } = attribute;
    const shape = this.shapeUnder(key);
    if (attribute.provenance === PROVENANCE.own || (shape !== SHAPE.none && this.isClean(attribute, shape))) {
      this.scrubbing.attribute(attribute, undefined);
    } else if (hasShape(attribute, shape) || this.staysUnlisted(attribute, message)) {
      this.scrubbing.attribute(attribute, key.use);
    } else if (key.use === 'identity' && key.treatment !== 'kept') {
      if (attribute.isSent) this.remove(key, 'content');
      this.writeStandIn(attribute);
    } else if (attribute.isSent) {
      this.writeContent(attribute, message);
    }
  }

  /** What a value under this key must be, to be metadata on the record at hand. */
  private shapeUnder(key: KeyRule): Shape {
    if (this.strictness === 'redact_only') return SHAPE.any;
    return key.shape === SHAPE.none && key.bareIn & (this.record?.ownDialects ?? 0) ? SHAPE.word : key.shape;
  }

  private staysUnlisted(attribute: Part, { layout: { location } }: Message): boolean {
    const { key } = attribute;
    if (location === 'resource' || location === 'dataPoint') return staysOnSeries(attribute, this.strictness);
    if (this.strictness !== 'other' || key.isInput || key.isProse) return false;
    return isLoneNumber(attribute) || attribute.start === attribute.end;
  }

  private writeContent(attribute: Part, message: Message): void {
    const { key } = attribute;
    if ((this.mayKeepContent || key.treatment === 'kept') && this.isReasoning(key)) {
      this.remove(key, 'reasoning');
    } else if (key.treatment === 'kept') {
      this.scrubbing.attribute(attribute, key.role === undefined ? key.use : 'content');
    } else if (isPlaceholder(attribute) && !key.isProse) {
      if (this.mayKeepContent || this.strictness === 'other') this.scrubbing.attribute(attribute, key.use);
      else this.marks.noteRemoved(key);
    } else {
      this.writeSanitised(attribute, message);
    }
  }

  /** Writes all of the value if the mode allows that, and else its constant part. */
  private writeSanitised(attribute: Part, message: Message): void {
    const { key } = attribute;
    const { syntax } = key;
    const isSanitised = syntax !== undefined && (this.strictness === 'other' || SANITISED_ON_AGENTS.has(syntax));
    const text = isSanitised ? textOf(attribute) : undefined;
    const constant = isSanitised && text !== undefined ? sanitise(syntax, text, this.record) : '';
    if (constant === text) {
      this.scrubbing.attribute(attribute, key.use);
    } else if (this.keepsContent(key, key.role, message)) {
      // In content IP addresses are masked, but a URL's host stays as it does without content.
      const use = isSanitised && syntax === 'url' ? key.use : 'content';
      this.scrubbing.attribute(attribute, use === 'content' && this.isClean(attribute, SHAPE.none) ? undefined : use);
    } else if (message.layout.location === 'dataPoint' && this.strictness === 'other' && !key.isProse) {
      this.writeStandIn(attribute);
    } else if (constant !== '') {
      this.indexer.setValue(attribute, constant);
      this.scrubbing.attribute(attribute, key.use);
    }
  }

  private writeStandIn(attribute: Part): void {
    this.indexer.setValue(attribute, standInFor(decode(attribute), this.settings.secret));
    this.scrubbing.attribute(attribute, undefined);
  }

  private isClean(attribute: Part, shape: Shape): boolean {
    return this.settings.cleanValues.has(attribute, viewOf(attribute.bytes), shape);
  }

  private isReasoning(key: KeyRule): boolean {
    if (this.settings.keepsReasoning) return false;
    return key.role === 'reasoning' || (this.reasoningParts !== undefined && isUnder(key.name, this.reasoningParts));
  }
}

/** Whether the body is only the name of a known event, as Claude Code's are: a tag, a length and that ASCII text. */
function isEventName(body: Part, { nameEntry: { text, dialects, isPlain } }: TelemetryRecord): boolean {
  return dialects !== 0 && isPlain && body.end - body.start === text.length + 2 && textOf(body) === text;
}
