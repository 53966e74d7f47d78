// Finds the frames that may hold a trace. Every new trace is looked up, so it lies in memory, at about six bytes a trace.
// It holds hashes: the frame's whole keys decide, and a match by chance costs one frame read in vain.
import { hashText } from '../../otlp/hash.js';

export const FRAMES_PER_BLOCK = 512;
/** A slot holds 16 further bits of the hash, and a frame's distance from its table's first frame. */
const SLOTS = 2 ** 20;
const HALF = 2 ** 16;
const MAX_ENTRIES = 0.7 * SLOTS;
const EMPTY = 0;

interface HashTable {
  readonly firstFrame: number;
  readonly slots: Uint32Array;
  entries: number;
}

const hashOf = (key: string): number => hashText(key) % (SLOTS * HALF);
const slotOf = (hash: number): number => hash & (SLOTS - 1);
const fingerprintOf = (hash: number): number => Math.floor(hash / SLOTS) || 1;

/** What a block keeps of a trace for this index. */
export const indexEntry = (key: string, frame: number): number => hashOf(key) * FRAMES_PER_BLOCK + frame;

const NO_FRAMES: readonly number[] = [];

/** Frames are numbered through all blocks: the block's number times `FRAMES_PER_BLOCK`, plus their own. */
export class TraceIndex {
  private readonly tables: HashTable[] = [];

  /** Blocks are added in order. */
  add(block: number, entries: Float64Array): void {
    const firstFrame = block * FRAMES_PER_BLOCK;
    for (const entry of entries) {
      const hash = Math.floor(entry / FRAMES_PER_BLOCK);
      const table = this.tableFor(firstFrame);
      const { slots } = table;
      let slot = slotOf(hash);
      while (slots[slot] !== EMPTY) slot = (slot + 1) % SLOTS;
      slots[slot] = fingerprintOf(hash) * HALF + firstFrame - table.firstFrame + (entry - hash * FRAMES_PER_BLOCK);
      table.entries++;
    }
  }

  /** In rising order. Some may be of blocks that are gone. */
  find(key: string): readonly number[] {
    if (this.tables.length === 0) return NO_FRAMES;
    const hash = hashOf(key);
    const fingerprint = fingerprintOf(hash);
    let frames: Set<number> | undefined;
    for (const { slots, firstFrame } of this.tables) {
      for (let slot = slotOf(hash); slots[slot] !== EMPTY; slot = (slot + 1) % SLOTS) {
        const entry = slots[slot] as number;
        if (entry >>> 16 === fingerprint) frames = (frames ?? new Set()).add(firstFrame + (entry % HALF));
      }
    }
    return frames ? [...frames].sort((left, right) => left - right) : NO_FRAMES;
  }

  /** Frees the tables that have only earlier blocks. */
  dropBefore(block: number): void {
    while (this.tables[1] && this.tables[1].firstFrame < block * FRAMES_PER_BLOCK) this.tables.shift();
  }

  private tableFor(firstFrame: number): HashTable {
    const last = this.tables.at(-1);
    if (last && last.entries < MAX_ENTRIES && firstFrame - last.firstFrame < HALF) return last;
    const table = { firstFrame, slots: new Uint32Array(SLOTS), entries: 0 };
    this.tables.push(table);
    return table;
  }
}
