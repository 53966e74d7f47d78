const WORD_BYTES = 4;
const HASH_MULTIPLIER = 0x9e37_79b1 | 0;
const PROBES = 4;

interface Entry<Value> {
  readonly size: number;
  readonly words: Int32Array;
  readonly value: Value;
}

let viewed: Buffer | undefined;
let lastView: DataView = new DataView(new ArrayBuffer(0));

/** Walkers stay on one buffer for thousands of look-ups, so its view is kept. */
export function viewOf(bytes: Buffer): DataView {
  if (bytes !== viewed) {
    viewed = bytes;
    lastView = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }
  return lastView;
}

/**
 * Remembers what `compute` said of a short run of bytes, such as an attribute's key, so that a repeat costs no string.
 * It holds at most `slots` answers, a power of two, and forgets old ones when crowded.
 */
export function createByteMemo<Value>(
  compute: (bytes: Buffer, start: number, end: number) => Value,
  slots = 4096,
  maxBytes = 256,
): (bytes: Buffer, start: number, end: number) => Value {
  const entries = new Array<Entry<Value> | undefined>(slots).fill(undefined);
  const words = new Int32Array(Math.ceil(maxBytes / WORD_BYTES) + 1);
  const mask = slots - 1;

  return (bytes, start, end) => {
    const size = end - start;
    if (size > maxBytes) return compute(bytes, start, end);
    const view = viewOf(bytes);
    let hash = size;
    let count = 0;
    for (let at = start; at < end - WORD_BYTES; at += WORD_BYTES) {
      const word = view.getInt32(at, true);
      words[count++] = word;
      hash = Math.imul(hash ^ word, HASH_MULTIPLIER) ^ (hash >>> 15);
    }
    // The last word overlaps the one before it rather than reading past the end.
    const last = size >= WORD_BYTES ? view.getInt32(end - WORD_BYTES, true) : shortWord(bytes, start, end);
    words[count++] = last;
    hash = Math.imul(hash ^ last, HASH_MULTIPLIER);
    hash ^= hash >>> 16;

    let slot = hash & mask;
    for (let probe = 1; ; probe++) {
      const entry = entries[slot];
      if (entry === undefined) break;
      if (entry.size === size && sameWords(entry.words, words, count)) return entry.value;
      if (probe === PROBES) break;
      slot = (slot + 1) & mask;
    }
    const key = words.slice(0, count);
    const value = compute(bytes, start, end);
    entries[slot] = { size, words: key, value };
    return value;
  };
}

function shortWord(bytes: Buffer, start: number, end: number): number {
  let word = 0;
  for (let at = start; at < end; at++) word = (word << 8) | (bytes[at] as number);
  return word;
}

function sameWords(left: Int32Array, right: Int32Array, count: number): boolean {
  for (let index = 0; index < count; index++) if (left[index] !== right[index]) return false;
  return true;
}
