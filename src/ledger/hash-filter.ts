// A Bloom filter for hashes of 47 bits that reads one word for each. It takes about one in 300 for held that is not.
import { sourceOf } from '../otlp/source.js';

const WORD_BYTES = 4;
const HASHES_PER_WORD = 2;
/** A hash's low bits pick the word, and the others five bits in it. */
const WORD_RANGE = 2 ** 22;

export const powerOfTwoFrom = (least: number): number => 2 ** Math.ceil(Math.log2(Math.max(1, least)));

function bitsOf(hash: number): number {
  const picks = (hash / WORD_RANGE) | 0;
  return (1 << picks) | (1 << (picks >>> 5)) | (1 << (picks >>> 10)) | (1 << (picks >>> 15)) | (1 << (picks >>> 20));
}

export class HashFilter {
  private readonly words: DataView;
  private readonly mask: number;

  constructor(readonly bytes: Buffer) {
    this.words = sourceOf(bytes).view;
    this.mask = bytes.length / WORD_BYTES - 1;
  }

  static withRoomFor(hashes: number): HashFilter {
    return new HashFilter(Buffer.alloc(powerOfTwoFrom(hashes / HASHES_PER_WORD) * WORD_BYTES));
  }

  add(hash: number): void {
    const at = (hash & this.mask) * WORD_BYTES;
    this.words.setInt32(at, this.words.getInt32(at, true) | bitsOf(hash), true);
  }

  mayHold(hash: number): boolean {
    const bits = bitsOf(hash);
    return (this.words.getInt32((hash & this.mask) * WORD_BYTES, true) & bits) === bits;
  }
}
