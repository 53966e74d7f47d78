import { viewOf } from './source.js';

const WORD_BYTES = 4;
const PAIR_BYTES = 8;
const HASH_MULTIPLIER = 0x9e37_79b1 | 0;
const HASH_STEP = 0x0100_0193;
/** Beyond this many a run is not remembered, so that runs made to collide cannot slow the search. */
const MAX_PROBES = 16;
/** The room for each answer's entry. Where runs are longer, fewer are held. */
const USUAL_ENTRY_BYTES = 64;

// An entry is six words and then, as doubles, all of the run before its last eight bytes.
const SIZE = 0;
const SALT = 1;
const LOW_END = 2;
const HIGH_END = 3;
const ANSWER = 4;
/** One more than are used, so that the doubles are aligned. */
const HEAD_WORDS = 6;
/** The entry at 0 matches nothing. */
const NONE = 0;

/**
 * Answers for short runs of bytes, such as attributes' keys, so that a repeat costs no string. A run is always compared
 * whole, and with a `salt` that tells questions about the same bytes apart. When the table is full it starts afresh.
 */
export class ByteTable<Answer> {
  private readonly slots: Int32Array;
  private readonly words: Int32Array;
  private readonly pairs: Float64Array;
  private readonly answers: (Answer | undefined)[];
  private readonly slotMask: number;
  private count = 0;
  private used = HEAD_WORDS;
  /** The entry that was last found or added. */
  private current = NONE;
  /** Where the run that was last not found belongs. */
  private freeSlot = -1;

  /** `capacity` is a power of two. */
  constructor(
    capacity: number,
    readonly maxBytes: number,
  ) {
    this.slots = new Int32Array(2 * capacity);
    this.slotMask = 2 * capacity - 1;
    this.pairs = new Float64Array(Math.ceil((capacity * USUAL_ENTRY_BYTES + 16 * maxBytes) / PAIR_BYTES));
    this.words = new Int32Array(this.pairs.buffer);
    this.answers = new Array<Answer | undefined>(capacity).fill(undefined);
    this.words[NONE + SIZE] = -1;
  }

  /** That of the run which was last found. */
  get answer(): Answer {
    return this.answers[this.words[this.current + ANSWER] as number] as Answer;
  }

  has(view: DataView, start: number, end: number, salt: number): boolean {
    const { slots } = this;
    const low = lowEndOf(view, start, end);
    const high = highEndOf(view, start, end);
    let hash = (Math.imul(low + salt, HASH_MULTIPLIER) + high) | 0;
    for (let at = start; at < end - PAIR_BYTES; at += PAIR_BYTES) {
      const pair = Math.imul(view.getInt32(at, true), HASH_MULTIPLIER) + view.getInt32(at + WORD_BYTES, true);
      hash = (Math.imul(hash ^ (hash >>> 15), HASH_STEP) + pair) | 0;
    }
    hash = Math.imul(hash ^ (hash >>> 15), HASH_MULTIPLIER) >>> 12;
    for (let probe = 0; probe < MAX_PROBES; probe++) {
      const slot = (hash + probe) & this.slotMask;
      const entry = slots[slot] as number;
      if (entry === NONE) {
        this.freeSlot = slot;
        return false;
      }
      if (this.holds(entry, view, start, end, salt, low, high)) {
        this.current = entry;
        return true;
      }
    }
    this.freeSlot = -1;
    return false;
  }

  /** Adds the run that `has` has just not found. */
  add(view: DataView, start: number, end: number, salt: number, answer: Answer): void {
    const { words, pairs, used: entry } = this;
    if (this.count === this.answers.length || (entry + HEAD_WORDS) * WORD_BYTES + end - start > words.byteLength) {
      this.clear();
      return;
    }
    if (this.freeSlot < 0) return;
    let pair = (entry + HEAD_WORDS) >> 1;
    for (let at = start; at < end - PAIR_BYTES; at += PAIR_BYTES) {
      // Doubles are equal only if their bytes are, but for 0 and -0. NaN equals nothing.
      pairs[pair++] = view.getFloat64(at, true) || Number.NaN;
    }
    words[entry + SIZE] = end - start;
    words[entry + SALT] = salt;
    words[entry + LOW_END] = lowEndOf(view, start, end);
    words[entry + HIGH_END] = highEndOf(view, start, end);
    words[entry + ANSWER] = this.count;
    this.answers[this.count++] = answer;
    this.slots[this.freeSlot] = entry;
    this.used = 2 * pair;
    this.current = entry;
  }

  private holds(
    entry: number,
    view: DataView,
    start: number,
    end: number,
    salt: number,
    low: number,
    high: number,
  ): boolean {
    const { words, pairs } = this;
    if (words[entry + HIGH_END] !== high || words[entry + SIZE] !== end - start) return false;
    if (words[entry + LOW_END] !== low || words[entry + SALT] !== salt) return false;
    for (let at = start, pair = (entry + HEAD_WORDS) >> 1; at < end - PAIR_BYTES; at += PAIR_BYTES, pair++) {
      if (view.getFloat64(at, true) !== pairs[pair]) return false;
    }
    return true;
  }

  private clear(): void {
    this.slots.fill(NONE);
    this.answers.fill(undefined);
    this.count = 0;
    this.used = HEAD_WORDS;
    this.current = NONE;
  }
}

/** The last eight bytes as two words. In a shorter run they overlap, rather than reach outside it. */
const lowEndOf = (view: DataView, start: number, end: number): number =>
  end - start < WORD_BYTES ? 0 : view.getInt32(Math.max(start, end - PAIR_BYTES), true);
const highEndOf = (view: DataView, start: number, end: number): number =>
  end - start < WORD_BYTES ? shortWord(view, start, end) : view.getInt32(end - WORD_BYTES, true);

function shortWord(view: DataView, start: number, end: number): number {
  let word = 0;
  for (let at = start; at < end; at++) word = (word << 8) | view.getUint8(at);
  return word;
}

/** Remembers what `compute` said of up to `capacity` runs, a power of two. */
export function createByteMemo<Value>(
  compute: (bytes: Buffer, start: number, end: number) => Value,
  capacity = 4096,
  maxBytes = 256,
): (bytes: Buffer, start: number, end: number) => Value {
  const table = new ByteTable<Value>(capacity, maxBytes);
  return (bytes, start, end) => {
    if (end - start > maxBytes) return compute(bytes, start, end);
    const view = viewOf(bytes);
    if (table.has(view, start, end, 0)) return table.answer;
    const value = compute(bytes, start, end);
    table.add(view, start, end, 0, value);
    return value;
  };
}
