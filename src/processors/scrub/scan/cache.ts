// Agents repeat themselves: each model call carries the system prompt and the whole conversation again.
import type { Use } from '../findings.js';
import type { Hint } from '../keys/names.js';
import type { Edit } from './edits.js';
import type { Encoding } from './escapes.js';

/** A text is filed under a hash of this many of its first bytes. */
export const HASHED_BYTES = 96;
const MAX_CACHED_BYTES = 1 << 16;
const SLOT_BITS = 12;
const HASH_MULTIPLIER = 0x9e37_79b1 | 0;
/** An entry keeps alive the whole text that it was sliced from, so the limit is on all that has been scanned. */
const MAX_SCANNED_BYTES = 1 << 22;

/** A text, all else that decides how it reads, and the edits that it needs. */
export interface CacheEntry {
  readonly text: string;
  readonly use: Use;
  /** A `message` is an object that was read within a longer text. */
  readonly hint: Hint | 'message';
  readonly encoding: Encoding | undefined;
  readonly edits: readonly Edit[];
}

/** The slot for the text that begins at `start`. Its `size`, if known, tells more texts apart. */
export function slotOf(text: string, start: number, size = 0): number {
  let hash = size;
  const end = Math.min(start + HASHED_BYTES, text.length);
  for (let at = start; at < end; at += 2) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return Math.imul(hash, HASH_MULTIPLIER) >>> (32 - SLOT_BITS);
}

/** The latest entry for each slot. A caller compares the whole text, so a hit gives what a scan would. */
export class ScanCache {
  private readonly entries = new Array<CacheEntry | undefined>(1 << SLOT_BITS).fill(undefined);
  private scannedBytes = 0;

  get(slot: number, use: Use, hint: CacheEntry['hint'], encoding?: Encoding): CacheEntry | undefined {
    const entry = this.entries[slot];
    return entry?.use === use && entry.hint === hint && entry.encoding === encoding ? entry : undefined;
  }

  set(slot: number, entry: CacheEntry): void {
    if (entry.text.length <= MAX_CACHED_BYTES) this.entries[slot] = entry;
  }

  countScanned(bytes: number): void {
    this.scannedBytes += bytes;
    if (this.scannedBytes <= MAX_SCANNED_BYTES) return;
    this.entries.fill(undefined);
    this.scannedBytes = bytes;
  }
}
