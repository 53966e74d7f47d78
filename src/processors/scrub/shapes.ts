// The shapes of the objects that have been read. A shape is an object's bytes with slots in place of the values that
// vary: `{"role":"user","parts":[…]}` or `{"type":"text","content":"…"}`. A framework writes a few, millions of times.
// They are kept as a tree of steps, each some fixed bytes and the slot after them, so that shapes share their beginnings.

import { copyBytes, type Source, sourceOf } from '../../otlp/source.js';
import { DIGITS, excerpt, OPEN_BRACE, type Range, ZERO } from './ascii.js';
import type { Use } from './findings.js';
import type { Hint } from './keys.js';
import type { Judged } from './outline.js';
import { headOf } from './recall.js';
import { commonLength } from './search.js';

const STORE_BYTES = 1 << 17;
const MAX_STEP_BYTES = 1024;
/** Steps and the members that they hold, which bounds the memory. */
const MAX_PARTS = 8192;
const SIGHTING_BITS = 12;

/** What varies: the text of a string, a number, or objects with commas between them. */
export interface Slot {
  readonly kind: 'string' | 'number' | 'objects' | 'end';
  readonly start: number;
  end: number;
  readonly hint: Hint;
}

/** A position in an object: so many bytes after the start of one of its steps. */
export interface Place {
  readonly step: number;
  readonly offset: number;
}

/** A member that a rule applies to, and where it lies in any object of its shape. */
export interface Placed {
  readonly member: Omit<Judged, 'bytes' | 'keyStart' | 'start' | 'end' | 'valueEnd'>;
  readonly keyStart: Place;
  readonly start: Place;
  readonly end: Place;
  readonly valueEnd: Place;
}

export class Step {
  /** The steps that begin like this one, by where and how they differ from it. */
  forks: Map<number, Step> | undefined = undefined;
  next: Step | undefined = undefined;

  constructor(
    readonly store: Source,
    readonly at: number,
    readonly size: number,
    readonly slot: Slot['kind'],
    readonly hint: Hint,
    /** In the last step: the members to judge, for each object or list that has any. */
    readonly judged: readonly (readonly Placed[])[] | undefined,
  ) {}
}

/** Bytes of JSON or of a Python dict that no detector looks into, and from which none looks around. */
const FIXED = new RegExp(
  `^(?:${Object.values({
    punctuation: '[ \\t\\r\\n,[\\]{}]',
    literal: `(?:"[^"\\\\]*"|'[^'\\\\]*')(?: *:)?`,
    scalar: '(?:true|false|null|True|False|None|-?\\d{1,6}(?:\\.\\d{1,20})?)(?=[ \\t\\r\\n]*[,\\]}])',
  }).join('|')})*$`,
);

/** All digits count as one, since any may begin a number's slot. */
const forkAt = (length: number, byte: number): number => (length << 8) | (DIGITS[byte] === 1 ? ZERO : byte);

/** 0 if the step's bytes stand at `at` and its slot can begin after them; else the fork to try. */
function missOf(step: Step, source: Source, at: number, limit: number): number {
  const length = commonLength(source, at, step.store, step.at, Math.min(step.size, limit - at));
  const { slot } = step;
  if (length === step.size && (slot === 'string' || slot === 'end')) return 0;
  const byte = at + length < limit ? (source.bytes[at + length] as number) : 0;
  if (length === step.size && (slot === 'number' ? DIGITS[byte] === 1 : byte === OPEN_BRACE)) return 0;
  return forkAt(length + 1, byte);
}

/** Among `first` and its forks, the step that stands at `at`. */
export function findStep(first: Step | undefined, source: Source, at: number, limit: number): Step | undefined {
  let step = first;
  while (step !== undefined) {
    const miss = missOf(step, source, at, limit);
    if (miss === 0) break;
    step = step.forks?.get(miss);
  }
  return step;
}

function addFork(first: Step, added: Step, source: Source, at: number, limit: number): void {
  for (let step: Step | undefined = first; step !== undefined; ) {
    const miss = missOf(step, source, at, limit);
    step.forks ??= new Map();
    const fork: Step | undefined = step.forks.get(miss);
    if (fork === undefined) step.forks.set(miss, added);
    step = fork;
  }
}

/** An object as the scanner has just read it. Its last slot is the `end`. */
export interface Sample extends Range {
  readonly slots: readonly Slot[];
  readonly judged: readonly (readonly Judged[])[];
}

function place({ start, slots, judged }: Sample): Placed[][] {
  const within = (step: number, at: number): Place => ({ step, offset: at - (slots[step - 1]?.end ?? start) });
  // An empty string starts before its slot and ends after it.
  const opening = (at: number) =>
    within(
      slots.findIndex((slot) => at <= slot.start),
      at,
    );
  const closing = (at: number) =>
    within(
      slots.findIndex((slot) => at < slot.end || slot.kind === 'end'),
      at,
    );
  return judged.map((members) =>
    members.map(({ bytes: _, keyStart, start, end, valueEnd, ...member }) => ({
      member,
      keyStart: opening(keyStart),
      start: opening(start),
      end: closing(end),
      valueEnd: closing(valueEnd),
    })),
  );
}

export class Shapes {
  private roots: Record<Use, Step | undefined> = { content: undefined, metadata: undefined, identity: undefined };
  private store = sourceOf(Buffer.allocUnsafeSlow(STORE_BYTES));
  private stored = 0;
  private parts = 0;
  /** The hashes of steps that were seen, but not learnt. */
  private readonly sightings = new Int32Array(1 << SIGHTING_BITS);

  first(use: Use): Step | undefined {
    return use === 'content' ? this.roots.content : use === 'metadata' ? this.roots.metadata : this.roots.identity;
  }

  /** Learns those of the sample's steps that recur, so that a map keyed by ids costs little. True if all are known. */
  learn(source: Source, sample: Sample, use: Use): boolean {
    if (this.stored + MAX_STEP_BYTES > STORE_BYTES || this.parts > MAX_PARTS) this.forget();
    let last: Step | undefined;
    let at = sample.start;
    for (const slot of sample.slots) {
      const first: Step | undefined = last === undefined ? this.first(use) : last.next;
      let step = findStep(first, source, at, sample.end);
      if (step === undefined) {
        if (!this.recurs(source, at, slot.start)) return false;
        step = this.newStep(source, sample, at, last, slot);
        if (step === undefined) return false;
        if (first !== undefined) addFork(first, step, source, at, sample.end);
        else if (last !== undefined) last.next = step;
        else this.roots[use] = step;
      }
      if (step.size !== slot.start - at || step.slot !== slot.kind || step.hint !== slot.hint) return false;
      last = step;
      at = slot.end;
    }
    return true;
  }

  private recurs(source: Source, start: number, end: number): boolean {
    const hash = headOf(source, start, end, end - start);
    const index = hash >>> (32 - SIGHTING_BITS);
    const wasSeen = this.sightings[index] === hash;
    this.sightings[index] = hash;
    return wasSeen;
  }

  private newStep(source: Source, sample: Sample, at: number, last: Step | undefined, slot: Slot): Step | undefined {
    const size = slot.start - at;
    if (size > MAX_STEP_BYTES || this.stored + size > STORE_BYTES) return undefined;
    // The quotes around a slot are fixed too, but make no whole literal.
    const fixed = excerpt(sample, at + Number(last?.slot === 'string'), slot.start - Number(slot.kind === 'string'));
    if (!FIXED.test(fixed)) return undefined;
    const judged = slot.kind === 'end' && sample.judged.length > 0 ? place(sample) : undefined;
    const step = new Step(this.store, this.stored, size, slot.kind, slot.hint, judged);
    this.stored = copyBytes(source.view, at, slot.start, this.store, this.stored);
    this.parts += 1 + (judged?.flat().length ?? 0);
    return step;
  }

  /** The store is a new one, since a scanner further up may be halfway through a shape. */
  private forget(): void {
    this.roots = { content: undefined, metadata: undefined, identity: undefined };
    this.store = sourceOf(Buffer.allocUnsafeSlow(STORE_BYTES));
    this.stored = this.parts = 0;
  }
}
