const WORD_BYTES = 4;
const HASH_MULTIPLIER = 0x9e37_79b1 | 0;
const HASH_STEP = 0x0100_0193;
const PROBES = 4;
const FREE = 0;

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
  // Flat tables, so that remembering something allocates nothing. A slot's words begin with its size.
  const stride = Math.ceil(maxBytes / WORD_BYTES) + 2;
  const hashes = new Int32Array(slots);
  const words = new Int32Array(slots * stride);
  const values = new Array<Value | undefined>(slots).fill(undefined);
  const mask = slots - 1;
  let victim = 0;

  return (bytes, start, end) => {
    const size = end - start;
    if (size > maxBytes) return compute(bytes, start, end);
    const view = viewOf(bytes);
    // The last word overlaps the one before it rather than reading past the end.
    const lastAt = end - WORD_BYTES;
    const last = size >= WORD_BYTES ? view.getInt32(lastAt, true) : shortWord(bytes, start, end);
    let hash = size ^ last;
    for (let at = start; at < lastAt; at += WORD_BYTES)
      hash = (Math.imul(hash, HASH_STEP) + view.getInt32(at, true)) | 0;
    hash = Math.imul(hash ^ (hash >>> 15), HASH_MULTIPLIER) | 1;

    let slot = (hash >>> 12) & mask;
    for (let probe = 1; ; probe++) {
      const found = hashes[slot];
      if (found === hash) {
        let word = slot * stride;
        let differs = ((words[word++] as number) ^ size) | ((words[word++] as number) ^ last);
        for (let at = start; at < lastAt; at += WORD_BYTES)
          differs |= (words[word++] as number) ^ view.getInt32(at, true);
        if (differs === 0) return values[slot] as Value;
      }
      if (found === FREE || probe === PROBES) break;
      slot = (slot + 1) & mask;
    }

    const value = compute(bytes, start, end);
    // The victim varies, so that two frequent entries cannot keep pushing each other out.
    victim = (victim + 1) % PROBES;
    if (hashes[slot] !== FREE) slot = (slot - victim) & mask;
    let word = slot * stride;
    words[word++] = size;
    words[word++] = last;
    for (let at = start; at < lastAt; at += WORD_BYTES) words[word++] = view.getInt32(at, true);
    hashes[slot] = hash;
    values[slot] = value;
    return value;
  };
}

function shortWord(bytes: Buffer, start: number, end: number): number {
  let word = 0;
  for (let at = start; at < end; at++) word = (word << 8) | (bytes[at] as number);
  return word;
}
