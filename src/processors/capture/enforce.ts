import { ATTR, type CaptureMode, capturesInEvents, capturesInSpans, PLACE } from '../../conventions.js';
import type { DeclaredRole } from '../../dialects/dialect.js';
import { KEY_VALUE } from '../../otlp/fields.js';
import { type Attribute, isPlaceholder, makeAttribute, textOf } from '../attribute.js';
import { scrubKeyList } from '../key-lists.js';
import type { KeyRule } from '../key-rules.js';
import { FIELD } from '../layouts.js';
import type { Message, OpenField } from '../message.js';
import type { Output } from '../output.js';
import type { Policy } from '../policy.js';
import type { TelemetryRecord } from '../recognise/record.js';
import type { Finding, Scrubber, Use } from '../scrub/scrubber.js';
import type { Removal, Tally } from '../tally.js';
import { Marks } from './marks.js';
import { isMetadata } from './metadata.js';
import { isProse, rebuildName } from './names.js';
import { isUnder, reasoningPrefixes, removeUnmarkedReasoning } from './reasoning.js';
import { framesOf } from './stack-frames.js';

const STACK_TRACE = 'exception.stacktrace';

/** Whose values fail closed, and under which mode. */
export interface Guard {
  /** Undefined for a resource, scope or metric under `strict`. */
  readonly record: TelemetryRecord | undefined;
  readonly mode: CaptureMode;
}

/** Writes the messages of one batch, keeping or removing each value and scrubbing all that stays. */
export class Enforcer {
  hasContent = false;
  private guard: Guard | undefined;
  /** Those of the record, and those of the part of it that is being written. */
  private recordMarks = new Marks();
  private marks = this.recordMarks;
  private mayKeepContent = false;
  private reasoningParts: ReadonlySet<string> | undefined;
  /** What is being scrubbed, for the tally. */
  private keyName = '';
  private readonly findings = (what: Finding): void => {
    this.tally.add(what, this.keyName);
    this.recordMarks.noteFinding(what);
  };

  constructor(
    private readonly output: Output,
    private readonly scrubber: Scrubber,
    private readonly tally: Tally,
    private readonly keepsReasoning: boolean,
    public policy: Policy,
  ) {}

  /** Writes a record, a resource or a scope under `tag`. Without a guard its values are only scrubbed. */
  write(tag: number, message: Message, guard: Guard | undefined): void {
    this.guard = guard;
    if (!this.recordMarks.isEmpty) this.recordMarks = new Marks();
    if (guard?.record && !this.keepsReasoning && this.allows(message)) {
      for (const key of removeUnmarkedReasoning(guard.record)) this.tally.add('reasoning', key);
    }
    this.writeMessage(tag, message, this.recordMarks);
  }

  /** Writes a string of the raw batch, scrubbed. */
  writeText(field: Omit<OpenField, 'kind' | 'index'>, use: Use = 'metadata', place = ''): void {
    this.keyName = place;
    const scrubbed = this.scrubber.text(this.output.source, field.start, field.end, use, this.findings);
    if (scrubbed) this.output.writer.delimited(field.tag, scrubbed);
    else this.output.keep(field.from, field.end);
  }

  private allows({ layout }: Message): boolean {
    const mode = this.guard?.mode ?? 'NO_CONTENT';
    return layout.place === 'span' ? capturesInSpans(mode) : layout.place === 'event' && capturesInEvents(mode);
  }

  private enter(message: Message, marks: Marks, reasoningParts: ReadonlySet<string> | undefined): void {
    this.marks = marks;
    this.mayKeepContent = this.allows(message);
    this.reasoningParts = reasoningParts;
  }

  private writeMessage(tag: number, message: Message, marks: Marks): void {
    const { output } = this;
    const { layout, attributes } = message;
    const reasoningParts = this.guard && !this.keepsReasoning ? reasoningPrefixes(message) : undefined;
    const mark = output.writer.open(tag, message.end - message.start);
    let at = message.start;
    for (const field of message.openFields) {
      output.keep(at, field.from);
      this.enter(message, marks, reasoningParts);
      this.writeField(field, message);
      at = field.end;
    }
    output.keep(at, message.end);
    this.enter(message, marks, reasoningParts);
    for (let index = message.sentAttributes; index < attributes.length; index++) {
      this.writeAttribute(attributes[index] as Attribute, message, 0, 0);
    }
    // On a resource or a data point a mark would change the identity of its series.
    const takesMarks = layout.attributeTag !== 0 && layout.place !== 'elsewhere';
    if (takesMarks && this.guard && !marks.isEmpty) marks.write(output.writer, layout.attributeTag, this.policy);
    output.writer.close(mark);
  }

  private writeField(field: OpenField, message: Message): void {
    switch (field.kind) {
      case FIELD.attribute:
        this.writeAttribute(message.attributes[field.index] as Attribute, message, field.from, field.end);
        break;
      case FIELD.message: {
        const child = message.children[field.index] as Message;
        // A status has no attributes, so what happens to its text is noted on its span.
        this.writeMessage(field.tag, child, child.layout.attributeTag === 0 ? this.marks : new Marks());
        break;
      }
      case FIELD.name:
        if (field.from === message.nameFrom) this.writeName(field, message);
        break;
      case FIELD.text:
        this.writeText(field);
        break;
      case FIELD.statusText:
        this.writeStatusText(field, message);
        break;
      case FIELD.body:
        if (message.body?.start === field.start) this.writeBody(field, message.body, message);
        break;
    }
  }

  private writeName(field: OpenField, message: Message): void {
    const record = this.guard?.record;
    if (record === undefined || !isProse(message)) {
      this.writeText(field, 'metadata', PLACE.name);
    } else if (this.keepsContent(this.policy.ruleNamed(PLACE.name), undefined, message)) {
      this.writeText(field, 'content', PLACE.name);
    } else {
      const name = Buffer.from(rebuildName(record, message));
      this.output.writer.delimited(field.tag, this.scrubber.text(name, 0, name.length, 'metadata', () => {}) ?? name);
    }
  }

  private writeStatusText(field: OpenField, status: Message): void {
    if (this.guard === undefined || field.start === field.end) this.writeText(field, 'metadata', PLACE.status);
    else if (this.keepsContent(this.policy.ruleNamed(PLACE.status), 'error', status)) {
      this.writeText(field, 'content', PLACE.status);
    }
  }

  private writeBody(field: OpenField, body: Attribute, log: Message): void {
    const name = this.guard?.record?.nameEntry;
    const isOnlyName = name !== undefined && name.dialects !== 0 && name.isPlain && isTextOf(body, name.text);
    const isContent = this.guard !== undefined && body.start !== body.end && !isOnlyName;
    if (isContent && !this.keepsContent(body.key, 'message', log)) return;
    const scrubbed = this.scrub(body, isContent ? 'content' : 'metadata');
    if (scrubbed) this.output.writer.delimited(field.tag, scrubbed);
    else this.output.keep(field.from, field.end);
  }

  /** Decides on one piece of content, and notes the decision. */
  private keepsContent(key: KeyRule, role: DeclaredRole | undefined, part: Message): boolean {
    if (!this.mayKeepContent) {
      this.remove(key, 'content');
      return false;
    }
    this.marks.noteKept(key, this.guard?.record?.roleOf(role, part) ?? 'other');
    this.tally.add('kept', key.shownName);
    this.hasContent = true;
    return true;
  }

  private remove(key: KeyRule, why: Removal): void {
    this.marks.noteRemoved(key);
    this.tally.add(why, key.shownName);
  }

  /** `from` and `to` are the bounds of the sender's field. */
  private writeAttribute(attribute: Attribute, part: Message, from: number, to: number): void {
    const { key, origin } = attribute;
    const isSent = origin === 'verbatim' || origin === 'sent';
    switch (key.treatment) {
      case 'judged':
      case 'kept':
        if (!this.guard || origin === 'own' || isMetadata(attribute, this.guard.record?.ownDialects ?? 0)) {
          this.writeValue(attribute, key.use, part, from, to);
        } else if (isSent) {
          this.writeContent(attribute, part, from, to);
        }
        break;
      case 'names':
        this.writeValue(origin === 'own' ? attribute : scrubKeyList(attribute, this.policy), key.use, part, from, to);
        break;
      case 'mark':
        (key.name === ATTR.credentialsMasked ? this.recordMarks : this.marks).inherit(attribute, this.policy);
        break;
      case 'dropped':
        if (isSent) this.remove(key, 'dropped');
        break;
      case 'temp':
        this.tally.add('temp', key.shownName);
        break;
    }
  }

  private writeContent(attribute: Attribute, part: Message, from: number, to: number): void {
    const { key } = attribute;
    if (this.isReasoning(key) && (this.mayKeepContent || key.treatment === 'kept')) {
      this.remove(key, 'reasoning');
    } else if (key.treatment === 'kept') {
      this.writeValue(attribute, key.role === undefined ? key.use : 'content', part, from, to);
    } else if (isPlaceholder(attribute)) {
      if (this.mayKeepContent) this.writeValue(attribute, key.use, part, from, to);
      else this.marks.noteRemoved(key);
    } else if (key.name === STACK_TRACE) {
      this.writeStackTrace(attribute, part, from, to);
    } else if (this.keepsContent(key, key.role, part)) {
      this.writeValue(attribute, 'content', part, from, to);
    }
  }

  private isReasoning(key: KeyRule): boolean {
    if (this.keepsReasoning) return false;
    return key.role === 'reasoning' || (this.reasoningParts !== undefined && isUnder(key.name, this.reasoningParts));
  }

  private writeStackTrace(attribute: Attribute, part: Message, from: number, to: number): void {
    const { key } = attribute;
    const stack = textOf(attribute);
    const frames = framesOf(stack ?? '');
    if (frames === stack) this.writeValue(attribute, key.use, part, from, to);
    else if (this.keepsContent(key, key.role, part)) this.writeValue(attribute, 'content', part, from, to);
    else if (frames !== '') this.writeValue(makeAttribute(key, frames, 'sent'), key.use, part, from, to);
  }

  private scrub({ key, bytes, start, end }: Attribute, use: Use): Buffer | undefined {
    this.keyName = key.shownName;
    return this.scrubber.value(bytes, start, end, key.traits, use, this.findings);
  }

  private writeValue(attribute: Attribute, use: Use, part: Message, from: number, to: number): void {
    const { key, bytes, start, end, origin } = attribute;
    this.keyName = key.shownName;
    if (!key.isClean) key.traits.findings.forEach(this.findings);
    const scrubbed = origin === 'own' ? undefined : this.scrub(attribute, use);
    if (scrubbed === undefined && origin === 'verbatim') {
      this.output.keep(from, to);
      return;
    }
    const out = this.output.writer;
    const mark = out.open(part.layout.attributeTag, key.keyField.length + (scrubbed?.length ?? end - start));
    out.copy(key.keyField);
    if (scrubbed) out.delimited(KEY_VALUE.value, scrubbed);
    else out.delimited(KEY_VALUE.value, bytes, start, end);
    out.close(mark);
  }
}

/** Whether the value is exactly this ASCII text: a tag, a length and the text. */
const isTextOf = (value: Attribute, text: string): boolean =>
  value.end - value.start === text.length + 2 && textOf(value) === text;
