// Agents repeat themselves: each call carries the system prompt and the whole conversation again.

import { copyBytes, type Source, sourceOf } from '../../otlp/source.js';
import type { Edit } from './edits.js';
import type { Use } from './findings.js';
import { HINT_NAMES, type Hint } from './keys.js';
import { areEqual } from './search.js';

const WORD_BYTES = 4;
const HASH_MULTIPLIER = 0x9e37_79b1 | 0;
const SLOT_BITS = 12;
const SLOTS = 1 << SLOT_BITS;
const MAX_TEXT_BYTES = 1 << 16;

/** Small enough to stay in the processor's cache. */
export const SHORT_TEXTS_BYTES = 1 << 17;
export const LONG_TEXTS_BYTES = 1 << 21;

/** A text is filed under this many of its first bytes. */
export const HEAD_BYTES = 96;

/** The edits that a text needs, placed as from its start. */
export type Answer = readonly Edit[] | undefined;

/** Hashes up to `HEAD_BYTES` from `start`. Pass the text's size as `salt` if it is known, to tell more texts apart. */
export function headOf({ view }: Source, start: number, end: number, salt: number): number {
  const stop = Math.min(end, start + HEAD_BYTES);
  let hash = salt;
  let at = start;
  for (; at + WORD_BYTES <= stop; at += WORD_BYTES)
    hash = (((hash << 5) | (hash >>> 27)) + view.getInt32(at, true)) | 0;
  for (; at < stop; at++) hash = (((hash << 5) | (hash >>> 27)) + view.getUint8(at)) | 0;
  return Math.imul(hash ^ (hash >>> 15), HASH_MULTIPLIER);
}

/** A number for all that decides how a text reads, besides its bytes. */
export function readingOf(use: Use, hint: Hint, encodingId = 0): number {
  const useId = use === 'content' ? 0 : use === 'metadata' ? 1 : 2;
  return ((hint === 'none' ? 0 : HINT_NAMES.indexOf(hint)) << 4) | (useId << 2) | encodingId;
}

// A slot's fields.
const HEAD = 0;
const POSITION = 1;
const SIZE = 2;
/** Twice the reading, and one more if the text needs edits. */
const READING = 3;
const SLOT_FIELDS = 4;
/** Positions start again from here, long before they could overflow. */
const MAX_POSITION = 1 << 29;
const MAX_EDITS = 1 << 15;

/**
 * Remembers answers for recent texts in a ring of fixed size. A text is always compared whole, never only by hash.
 * The table is flat, since fetching scattered objects from memory would cost more than the comparison.
 */
export class Recall {
  /** For the text that was found last. */
  answer: Answer = undefined;
  private readonly slots = new Int32Array(SLOTS * SLOT_FIELDS);
  private readonly answers = new Array<Answer>(SLOTS).fill(undefined);
  private readonly store: Source;
  /** How much has been stored so far. */
  private position = 0;
  private editCount = 0;

  /** `capacity` is a power of two. */
  constructor(private readonly capacity: number) {
    this.store = sourceOf(Buffer.allocUnsafeSlow(capacity));
  }

  /** The size of a remembered text that stands at `start` and ends by `limit`, or 0. */
  find(head: number, reading: number, source: Source, start: number, limit: number): number {
    const { slots, capacity } = this;
    const slot = head >>> (32 - SLOT_BITS);
    const fields = slot * SLOT_FIELDS;
    if (slots[fields + HEAD] !== head) return 0;
    const position = slots[fields + POSITION] as number;
    const size = slots[fields + SIZE] as number;
    const readAs = slots[fields + READING] as number;
    if (readAs >> 1 !== reading || start + size > limit || this.position - position > capacity) return 0;
    if (!areEqual(source, start, this.store, position & (capacity - 1), size)) return 0;
    this.answer = (readAs & 1) === 0 ? undefined : this.answers[slot];
    return size;
  }

  keep(head: number, reading: number, source: Source, start: number, end: number, answer: Answer): void {
    const { slots, capacity } = this;
    const size = end - start;
    if (size > MAX_TEXT_BYTES) return;
    if (this.position > MAX_POSITION || this.editCount > MAX_EDITS) this.forget();
    const room = capacity - (this.position & (capacity - 1));
    const position = size > room ? this.position + room : this.position;
    this.position = position + size;
    copyBytes(source.view, start, end, this.store, position & (capacity - 1));
    const slot = head >>> (32 - SLOT_BITS);
    const fields = slot * SLOT_FIELDS;
    const hadAnswer = ((slots[fields + READING] as number) & 1) === 1;
    if (hadAnswer || answer !== undefined) {
      this.editCount += (answer?.length ?? 0) - (this.answers[slot]?.length ?? 0);
      this.answers[slot] = answer;
    }
    slots[fields + HEAD] = head;
    slots[fields + POSITION] = position;
    slots[fields + SIZE] = size;
    slots[fields + READING] = (reading << 1) | (answer === undefined ? 0 : 1);
  }

  private forget(): void {
    this.slots.fill(0);
    this.answers.fill(undefined);
    this.position = this.editCount = 0;
  }
}
