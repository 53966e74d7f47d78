import { type CaptureMode, capturesInEvents, capturesInSpans, PLACE } from '../../conventions.js';
import type { DeclaredRole } from '../../dialects/dialect.js';
import { KEY, keyNamed, keysNamed } from '../../dialects/keys.js';
import { KEY_VALUE } from '../../otlp/fields.js';
import { viewOf } from '../../otlp/source.js';
import { delimitedSize, type Fields, type Snippet } from '../../otlp/wire.js';
import { isPlaceholder, textOf } from '../attribute.js';
import type { Indexer } from '../indexer.js';
import { scrubKeyList } from '../key-lists.js';
import type { KeyRule } from '../key-rules.js';
import { FIELD } from '../layouts.js';
import type { Message } from '../message.js';
import type { Output } from '../output.js';
import { ORIGIN, type Part } from '../part.js';
import { SHAPE, type Shape } from '../recognise/catalogue.js';
import type { TelemetryRecord } from '../recognise/record.js';
import type { Finding, Scrubber, Use } from '../scrub/scrubber.js';
import type { Removal, Tally } from '../tally.js';
import { Marks } from './marks.js';
import { hasShape, shapeUnder } from './metadata.js';
import { isProse, rebuildName } from './names.js';
import { isUnder, reasoningPrefixes, removeUnmarkedReasoning } from './reasoning.js';
import { framesOf } from './stack-frames.js';

const STACK_TRACE = keyNamed('exception.stacktrace');
const PLACE_KEY = keysNamed(PLACE);

/** Writes the messages of one batch, keeping or removing each value and scrubbing all that stays. */
export class Enforcer {
  hasContent = false;
  /** The mode under which values fail closed. Without one they are only scrubbed. */
  private mode: CaptureMode | undefined;
  /** Undefined also for a resource, scope or metric under `strict`. */
  private record: TelemetryRecord | undefined;
  private readonly recordMarks = new Marks();
  private readonly childMarks = new Marks();
  // Of the message that is being written: the record, or something in it.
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
    private readonly indexer: Indexer,
    private readonly output: Output,
    private readonly scrubber: Scrubber,
    private readonly tally: Tally,
    private readonly keepsReasoning: boolean,
  ) {}

  /** Writes a record, a resource or a scope under `tag`. */
  write(tag: number, message: Message, mode: CaptureMode | undefined, record?: TelemetryRecord): void {
    this.mode = mode;
    this.record = record;
    this.recordMarks.clear();
    if (record && !this.keepsReasoning && this.allows(message)) removeUnmarkedReasoning(record, this.tally);
    this.writeMessage(tag, message, this.recordMarks);
  }

  writeSchemaUrl({ tag, from, start, end }: Fields): void {
    this.keyName = '';
    const scrubbed = this.scrubber.text(this.output.source, start, end, 'metadata', this.findings);
    if (scrubbed) this.output.writer.delimited(tag, scrubbed);
    else this.output.keep(from, end);
  }

  private allows({ layout }: Message): boolean {
    const { mode } = this;
    if (mode === undefined) return false;
    return layout.place === 'span' ? capturesInSpans(mode) : layout.place === 'event' && capturesInEvents(mode);
  }

  private writeMessage(tag: number, message: Message, marks: Marks): void {
    const { output } = this;
    const { layout } = message;
    const isGuarded = this.mode !== undefined;
    this.marks = marks;
    this.mayKeepContent = this.allows(message);
    this.reasoningParts =
      isGuarded && message.hasTypedParts && !this.keepsReasoning ? reasoningPrefixes(message) : undefined;
    const mark = output.writer.open(tag, message.end - message.start);
    let at = message.start;
    for (let part = message.first; part !== undefined; part = part.next) {
      if (part.kind === FIELD.settled) continue;
      output.keep(at, part.from);
      at = part.to;
      if (part.kind === FIELD.attribute) this.writeAttribute(part, message);
      else this.writeField(part, message);
    }
    output.keep(at, message.end);
    // On a resource or a data point a mark would change the identity of its series.
    const takesMarks = layout.attributeTag !== 0 && layout.place !== 'elsewhere';
    if (takesMarks && isGuarded && !marks.isEmpty)
      marks.write(output.writer, layout.attributeTag, this.indexer.policy.rules);
    output.writer.close(mark);
  }

  private writeField(part: Part, message: Message): void {
    switch (part.kind) {
      case FIELD.encoded: {
        const out = this.output.writer;
        out.open(part.tag, (part.encoded as Snippet).size);
        out.snippet(part.encoded as Snippet);
        break;
      }
      case FIELD.message:
        this.writeChild(part.tag, part.child as Message);
        break;
      case FIELD.name:
        if (part.from === message.nameFrom) this.writeName(part, message);
        break;
      case FIELD.text:
        this.writeText(part, 'metadata', '');
        break;
      case FIELD.statusText:
        this.writeStatusText(part, message);
        break;
      case FIELD.body:
        if (part === message.body) this.writeBody(part, message);
        break;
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

  private writeText(part: Part, use: Use, place: string): void {
    this.keyName = place;
    this.writeScrubbed(part, this.scrubber.text(part.bytes, part.start, part.end, use, this.findings));
  }

  private writeScrubbed(part: Part, scrubbed: Buffer | undefined): void {
    if (scrubbed) this.output.writer.delimited(part.tag, scrubbed);
    else this.output.keep(part.from, part.to);
  }

  private writeName(part: Part, message: Message): void {
    const { record } = this;
    if (record === undefined || !isProse(message)) {
      if (message.isNameClean) this.output.keep(part.from, part.to);
      else this.writeText(part, 'metadata', PLACE.name);
    } else if (this.keepsContent(this.indexer.policy.rules.of(PLACE_KEY.name), undefined, message)) {
      this.writeText(part, 'content', PLACE.name);
    } else {
      const name = Buffer.from(rebuildName(record, message));
      this.output.writer.delimited(part.tag, this.scrubber.text(name, 0, name.length, 'metadata', () => {}) ?? name);
    }
  }

  private writeStatusText(part: Part, status: Message): void {
    if (this.mode === undefined || part.start === part.end) this.writeText(part, 'metadata', PLACE.status);
    else if (this.keepsContent(this.indexer.policy.rules.of(PLACE_KEY.status), 'error', status)) {
      this.writeText(part, 'content', PLACE.status);
    }
  }

  private writeBody(body: Part, log: Message): void {
    const key = this.indexer.policy.rules.of(PLACE_KEY.body);
    const name = this.record?.nameEntry;
    const isOnlyName = name !== undefined && name.dialects !== 0 && name.isPlain && isTextOf(body, name.text);
    const isContent = this.mode !== undefined && body.start !== body.end && !isOnlyName;
    if (isContent && !this.keepsContent(key, 'message', log)) return;
    this.writeScrubbed(body, this.scrub(key, body, isContent ? 'content' : 'metadata'));
  }

  /** Decides on one piece of content, and notes the decision. */
  private keepsContent(key: KeyRule, role: DeclaredRole | undefined, message: Message): boolean {
    if (!this.mayKeepContent) {
      this.remove(key, 'content');
      return false;
    }
    this.marks.noteKept(key, this.record?.roleOf(role, message) ?? 'other');
    this.tally.add('kept', key.shownName);
    this.hasContent = true;
    return true;
  }

  private remove(key: KeyRule, why: Removal): void {
    this.marks.noteRemoved(key);
    this.tally.add(why, key.shownName);
  }

  private writeAttribute(attribute: Part, message: Message): void {
    const { key } = attribute;
    switch (key.treatment) {
      case 'judged':
      case 'kept':
        this.writeJudged(attribute, message);
        break;
      case 'names':
        if (attribute.origin !== ORIGIN.own) scrubKeyList(this.indexer, attribute);
        this.writeValue(attribute, undefined);
        break;
      case 'mark': {
        const marks = key.slot === KEY.credentialsMasked.slot ? this.recordMarks : this.marks;
        marks.inherit(attribute, this.indexer.policy.rules);
        break;
      }
      case 'dropped':
        if (attribute.isSent) this.remove(key, 'dropped');
        break;
      case 'temp':
        this.tally.add('temp', key.shownName);
        break;
    }
  }

  private writeJudged(attribute: Part, message: Message): void {
    const { key } = attribute;
    const shape = this.mode === undefined ? SHAPE.any : shapeUnder(key, this.record?.ownDialects ?? 0);
    if (attribute.origin === ORIGIN.own || (shape !== SHAPE.none && this.isSettled(attribute, shape))) {
      this.writeValue(attribute, undefined);
    } else if (hasShape(attribute, shape)) {
      this.writeValue(attribute, key.use);
    } else if (attribute.isSent) {
      this.writeContent(attribute, message);
    }
  }

  private writeContent(attribute: Part, message: Message): void {
    const { key } = attribute;
    if ((this.mayKeepContent || key.treatment === 'kept') && this.isReasoning(key)) {
      this.remove(key, 'reasoning');
    } else if (key.treatment === 'kept') {
      this.writeValue(attribute, key.role === undefined ? key.use : 'content');
    } else if (isPlaceholder(attribute)) {
      if (this.mayKeepContent) this.writeValue(attribute, key.use);
      else this.marks.noteRemoved(key);
    } else if (key.slot === STACK_TRACE.slot) {
      this.writeStackTrace(attribute, message);
    } else if (this.keepsContent(key, key.role, message)) {
      this.writeValue(attribute, this.isSettled(attribute, SHAPE.none) ? undefined : 'content');
    }
  }

  private isSettled(attribute: Part, shape: Shape): boolean {
    return this.indexer.policy.settled.has(attribute, viewOf(attribute.bytes), shape);
  }

  private isReasoning(key: KeyRule): boolean {
    if (this.keepsReasoning) return false;
    return key.role === 'reasoning' || (this.reasoningParts !== undefined && isUnder(key.name, this.reasoningParts));
  }

  private writeStackTrace(attribute: Part, message: Message): void {
    const { key } = attribute;
    const stack = textOf(attribute);
    const frames = framesOf(stack ?? '');
    if (frames === stack) this.writeValue(attribute, key.use);
    else if (this.keepsContent(key, key.role, message)) this.writeValue(attribute, 'content');
    else if (frames !== '') {
      this.indexer.setValue(attribute, frames);
      this.writeValue(attribute, key.use);
    }
  }

  private scrub(key: KeyRule, { bytes, start, end }: Part, use: Use): Buffer | undefined {
    this.keyName = key.shownName;
    return this.scrubber.value(bytes, start, end, key.traits, use, this.findings);
  }

  /** Scrubs the value for its `use`, which is undefined where it is known to have nothing to scrub. */
  private writeValue(attribute: Part, use: Use | undefined): void {
    if (use === undefined && attribute.origin === ORIGIN.verbatim) this.output.keep(attribute.from, attribute.to);
    else this.rewriteValue(attribute, use);
  }

  private rewriteValue(attribute: Part, use: Use | undefined): void {
    const { key, bytes, start, end } = attribute;
    this.keyName = key.shownName;
    if (!key.isClean) key.traits.findings.forEach(this.findings);
    const scrubbed = use && this.scrub(key, attribute, use);
    if (scrubbed === undefined && attribute.origin === ORIGIN.verbatim) {
      this.output.keep(attribute.from, attribute.to);
      return;
    }
    const out = this.output.writer;
    const size = scrubbed?.length ?? end - start;
    out.open(attribute.tag, key.keyField.size + delimitedSize(size));
    out.snippet(key.keyField);
    out.open(KEY_VALUE.value, size);
    if (scrubbed) out.copy(scrubbed);
    else out.copyViewed(viewOf(bytes), start, end);
  }
}

/** Whether the value is exactly this ASCII text: a tag, a length and the text. */
const isTextOf = (value: Part, text: string): boolean =>
  value.end - value.start === text.length + 2 && textOf(value) === text;
