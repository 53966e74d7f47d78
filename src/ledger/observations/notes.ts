// Notes where the attributes that matter lie in one record, before it is known whether the record is kept.
import type { LabelSettings } from '../../config/labels.js';
import { ATTR, TRACKED_STATE_PREFIX } from '../../conventions.js';
import { ByteTable } from '../../otlp/byte-memo.js';
import { ANY_VALUE, KEY_VALUE } from '../../otlp/fields.js';
import { viewOf } from '../../otlp/source.js';
import { readValue, type Value } from '../../otlp/values.js';
import { Fields, Writer } from '../../otlp/wire.js';
import { topFrameOf } from '../../stack-trace.js';
import { AGGREGATE, ATTRIBUTES, LABEL, numberOf, STACK_TRACE } from './attributes.js';
import type { ObservationWriter } from './writer.js';

const NOTE_NUMBERS = 3;
const IGNORED = -1;
const [CONTENT_KEPT, HANDS_OFF, TOOL_CALLS] = [ATTRIBUTES.length, ATTRIBUTES.length + 1, ATTRIBUTES.length + 2];
const KIND = numberOf(ATTR.kind);
const TRACKED_STATE = numberOf(TRACKED_STATE_PREFIX);
const STACK = numberOf(STACK_TRACE);
const LABELS = numberOf(LABEL);
const [RUN_LETTER, AGENT_LETTER] = Buffer.from('ra');
const KNOWN_KEYS = 4096;
const MAX_KEY_BYTES = 256;
const [KNOWN_MARKS, MAX_MARK_BYTES] = [256, 2048];

/** A label that a key gives. Of two keys of one label, that with the lower rank wins. */
interface LabelUse {
  readonly name: string;
  readonly rank: number;
}

interface KeyUse {
  readonly number: number;
  readonly labels: readonly LabelUse[] | undefined;
}

const UNUSED: KeyUse = { number: IGNORED, labels: undefined };

function numberOfKey(key: string): number {
  if (key.startsWith(TRACKED_STATE_PREFIX)) return TRACKED_STATE;
  if (key === ATTR.contentKept) return CONTENT_KEPT;
  if (key === ATTR.handsOff) return HANDS_OFF;
  if (key === ATTR.toolCalls) return TOOL_CALLS;
  return key === LABEL || key === AGGREGATE ? IGNORED : numberOf(key);
}

/** Tells `run` and `agent` from the other kinds by length and first letter, which follow a tag and a size. */
const isInvocation = (bytes: Buffer, start: number, end: number): boolean =>
  (end - start === 2 + 'run'.length && bytes[start + 2] === RUN_LETTER) ||
  (end - start === 2 + 'agent'.length && bytes[start + 2] === AGENT_LETTER);

export function writeText(out: Pick<ObservationWriter, 'attribute'>, number: number, text: string): void {
  const value = new Writer();
  value.text(ANY_VALUE.string, text);
  out.attribute(number, viewOf(value.bytes), 0, value.length);
}

/** The rest of a stack trace may be content, which must not outlive its retention. */
function writeTopFrame(out: Pick<ObservationWriter, 'attribute'>, bytes: Buffer, start: number, end: number): void {
  const stack = readValue(bytes, start, end);
  const frame = typeof stack === 'string' ? topFrameOf(stack) : undefined;
  if (frame !== undefined) writeText(out, STACK, frame);
}

/** The numbers of the attributes that a mark names as content. Each of its items is a role, a colon and a key. */
function markedIn(bytes: Buffer, start: number, end: number): number[] {
  const keys = [readValue(bytes, start, end)].flat().map((item) => String(item).replace(/^\w+:/, ''));
  const numbers = keys.map((key) => (key === ATTR.toolCalls ? TOOL_CALLS : numberOf(key)));
  return numbers.filter((number) => number !== IGNORED && number !== STACK);
}

export class Notes {
  hasKind = false;
  hasContent = false;
  handsOff = false;
  toolCalls: Value | undefined;
  /** Whether its kind is `agent` or `run`. */
  isInvocation = false;
  /** Each attribute's number, and the start and end of its value. */
  private readonly numbers: number[] = [];
  private length = 0;
  private readonly labels: (LabelUse & { readonly start: number; readonly end: number })[] = [];
  private readonly knownKeys = new ByteTable<KeyUse>(KNOWN_KEYS, MAX_KEY_BYTES);
  private readonly knownMarks = new ByteTable<readonly number[]>(KNOWN_MARKS, MAX_MARK_BYTES);
  private view: DataView = new DataView(new ArrayBuffer(0));
  /** Moved from one attribute to the next, since a cursor for each would be most of what this walk allocates. */
  private pair = new Fields(Buffer.alloc(0));

  constructor(private readonly labelKeys: LabelSettings) {}

  /** Starts on a record that lies in these bytes. */
  begin(bytes: Buffer, view: DataView): void {
    if (view !== this.view) this.pair = new Fields(bytes);
    this.view = view;
    this.length = 0;
    if (this.labels.length > 0) this.labels.length = 0;
    this.hasKind = this.hasContent = this.handsOff = this.isInvocation = false;
    this.toolCalls = undefined;
  }

  addAll(holder: Fields, tag: number, only?: ReadonlySet<number>): void {
    for (const field = holder.inner(); field.next(); ) if (field.tag === tag) this.add(field, only);
  }

  add(attribute: Fields, only?: ReadonlySet<number>): void {
    const { pair, view, knownKeys } = this;
    let use = UNUSED;
    let start = 0;
    let end = 0;
    for (pair.seek(attribute.start, attribute.end); pair.next(); ) {
      if (pair.tag === KEY_VALUE.key) {
        use = knownKeys.has(view, pair.start, pair.end, 0) ? knownKeys.answer : this.learnKey(pair);
        if (use === UNUSED) return;
      } else if (pair.tag === KEY_VALUE.value) ({ start, end } = pair);
    }
    const { number } = use;
    if (use.labels && (!only || only.has(LABELS))) for (const label of use.labels) this.addLabel(label, start, end);
    if (number === KIND) {
      this.hasKind = true;
      this.isInvocation = isInvocation(pair.bytes, start, end);
    } else if (number === CONTENT_KEPT) this.noteContent(start, end);
    else if (number === HANDS_OFF) this.handsOff = readValue(pair.bytes, start, end) === true;
    else if (number === TOOL_CALLS) this.toolCalls = readValue(pair.bytes, start, end);
    else if (number === TRACKED_STATE) ({ from: start, end } = attribute);
    if (number === IGNORED || number >= CONTENT_KEPT || (only && !only.has(number))) return;
    const { numbers, length } = this;
    numbers[length] = number;
    numbers[length + 1] = start;
    numbers[length + 2] = end;
    this.length += NOTE_NUMBERS;
  }

  hasAny(wanted: ReadonlySet<number>): boolean {
    for (let at = 0; at < this.length; at += NOTE_NUMBERS) if (wanted.has(this.numbers[at] as number)) return true;
    return false;
  }

  /** Forgets the other attributes, and the content. */
  keepOnly(only: ReadonlySet<number>): void {
    this.hasContent = false;
    this.retain((number) => only.has(number));
  }

  writeTo(out: Pick<ObservationWriter, 'attribute' | 'label'>): void {
    const { numbers, view, length } = this;
    for (let at = 0; at < length; at += NOTE_NUMBERS) {
      const number = numbers[at] as number;
      if (number !== STACK) out.attribute(number, view, numbers[at + 1] as number, numbers[at + 2] as number);
      else writeTopFrame(out, this.pair.bytes, numbers[at + 1] as number, numbers[at + 2] as number);
    }
    for (const { name, start, end } of this.labels) out.label(name, view, start, end);
  }

  private retain(isKept: (number: number) => boolean): void {
    const { numbers, length } = this;
    this.length = 0;
    for (let at = 0; at < length; at += NOTE_NUMBERS) {
      if (!isKept(numbers[at] as number)) continue;
      numbers.copyWithin(this.length, at, at + NOTE_NUMBERS);
      this.length += NOTE_NUMBERS;
    }
  }

  /** Prose under a key for a name is content, which no row, metric or alert may hold. The mark comes after what it names. */
  private noteContent(start: number, end: number): void {
    const { knownMarks, view } = this;
    const isKnown = knownMarks.has(view, start, end, 0);
    const marked = isKnown ? knownMarks.answer : markedIn(this.pair.bytes, start, end);
    if (!isKnown && end - start <= MAX_MARK_BYTES) knownMarks.add(view, start, end, 0, marked);
    this.hasContent = true;
    if (marked.includes(TOOL_CALLS)) this.toolCalls = undefined;
    if (marked.length > 0) this.retain((number) => !marked.includes(number));
  }

  private addLabel({ name, rank }: LabelUse, start: number, end: number): void {
    const index = this.labels.findIndex((label) => label.name === name);
    if (index < 0) this.labels.push({ name, rank, start, end });
    else if (rank < (this.labels[index] as LabelUse).rank) this.labels[index] = { name, rank, start, end };
  }

  private learnKey(key: Fields): KeyUse {
    const text = key.text();
    const number = numberOfKey(text);
    const labels = Object.entries(this.labelKeys)
      .map(([name, keys]) => ({ name, rank: keys.indexOf(text) }))
      .filter(({ rank }) => rank >= 0);
    const use = labels.length > 0 ? { number, labels } : number === IGNORED ? UNUSED : { number, labels: undefined };
    if (key.end - key.start <= MAX_KEY_BYTES) this.knownKeys.add(this.view, key.start, key.end, 0, use);
    return use;
  }
}
