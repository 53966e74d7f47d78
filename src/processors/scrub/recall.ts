// Agents repeat themselves: each call carries the system prompt and the whole conversation again.

import type { Edit } from './edits.js';
import { type Source, sourceOf } from './escapes.js';
import type { Use } from './findings.js';
import type { Hint } from './keys.js';

const WORD_BYTES = 4;
const HASH_MULTIPLIER = 0x9e37_79b1 | 0;
/** From here a native call beats a loop. */
const NATIVE_BYTES = 256;
const SLOTS = 4096;
const MAX_TEXT_BYTES = 1 << 16;

/** Small enough to stay in the processor's cache. */
export const SHORT_TEXTS_BYTES = 1 << 17;
export const LONG_TEXTS_BYTES = 1 << 21;

/** A text is filed under this many of its first bytes. */
export const HEAD_BYTES = 96;

/** The edits that a text needs, placed as from its start. */
export type Answer = readonly Edit[] | undefined;

export interface Recalled<Result> {
  readonly size: number;
  readonly answer: Result;
}

interface Entry<Result> {
  head: number;
  size: number;
  /** How much had been stored before this text. */
  position: number;
  use: Use;
  hint: Hint;
  answer: Result;
}

/** Hashes up to `HEAD_BYTES` from `start`. Pass the text's size as `salt` if it is known, to tell more texts apart. */
export function headOf({ bytes, view }: Source, start: number, end: number, salt: number): number {
  const stop = Math.min(end, start + HEAD_BYTES);
  let hash = salt;
  let at = start;
  for (; at + WORD_BYTES <= stop; at += WORD_BYTES)
    hash = Math.imul(hash ^ view.getInt32(at, true), HASH_MULTIPLIER) ^ (hash >>> 15);
  for (; at < stop; at++) hash = Math.imul(hash ^ (bytes[at] as number), HASH_MULTIPLIER);
  return (hash ^ (hash >>> 16)) & (SLOTS * SLOTS - 1);
}

/** Remembers answers for recent texts in a ring of fixed size. A text is always compared whole, never only by hash. */
export class Recall<Result> {
  private readonly entries = new Array<Entry<Result> | undefined>(SLOTS).fill(undefined);
  private readonly store: Source;
  private stored = 0;

  /** `capacity` is a power of two. */
  constructor(private readonly capacity: number) {
    this.store = sourceOf(Buffer.allocUnsafeSlow(capacity));
  }

  /** A remembered text that stands at `start` and ends by `limit`. */
  find(head: number, source: Source, start: number, limit: number, use: Use, hint: Hint): Recalled<Result> | undefined {
    const entry = this.entries[head & (SLOTS - 1)];
    if (entry === undefined || entry.head !== head || entry.use !== use || entry.hint !== hint) return undefined;
    if (start + entry.size > limit || this.stored - entry.position > this.capacity) return undefined;
    return this.holds(entry.position & (this.capacity - 1), source, start, entry.size) ? entry : undefined;
  }

  keep(head: number, source: Source, start: number, end: number, use: Use, hint: Hint, answer: Result): void {
    const size = end - start;
    if (size > MAX_TEXT_BYTES) return;
    const room = this.capacity - (this.stored & (this.capacity - 1));
    const position = size > room ? this.stored + room : this.stored;
    this.stored = position + size;
    this.copy(position & (this.capacity - 1), source, start, size);
    const entry = this.entries[head & (SLOTS - 1)];
    if (entry === undefined) {
      this.entries[head & (SLOTS - 1)] = { head, size, position, use, hint, answer };
      return;
    }
    entry.head = head;
    entry.size = size;
    entry.position = position;
    entry.use = use;
    entry.hint = hint;
    entry.answer = answer;
  }

  private holds(offset: number, { bytes, view }: Source, start: number, size: number): boolean {
    const { store } = this;
    if (size >= NATIVE_BYTES) return bytes.compare(store.bytes, offset, offset + size, start, start + size) === 0;
    let at = 0;
    for (; at + WORD_BYTES <= size; at += WORD_BYTES) {
      if (view.getInt32(start + at, true) !== store.view.getInt32(offset + at, true)) return false;
    }
    for (; at < size; at++) if (bytes[start + at] !== store.bytes[offset + at]) return false;
    return true;
  }

  private copy(offset: number, { bytes, view }: Source, start: number, size: number): void {
    const { store } = this;
    if (size >= NATIVE_BYTES) {
      store.bytes.set(new Uint8Array(bytes.buffer, bytes.byteOffset + start, size), offset);
      return;
    }
    let at = 0;
    for (; at + WORD_BYTES <= size; at += WORD_BYTES)
      store.view.setInt32(offset + at, view.getInt32(start + at, true), true);
    for (; at < size; at++) store.bytes[offset + at] = bytes[start + at] as number;
  }
}
