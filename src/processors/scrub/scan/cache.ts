// Agents repeat themselves: each model call carries the system prompt and the whole conversation again.
import type { Use } from '../findings.js';
import type { Hint } from '../keys/names.js';
import type { Edit } from './edits.js';
import type { Encoding } from './escapes.js';

/** A text is filed under a hash of this many of its first bytes. */
const HASHED_BYTES = 96;
const MAX_CACHED_BYTES = 1 << 16;
const SLOT_BITS = 12;
const HASH_MULTIPLIER = 0x9e37_79b1 | 0;
/** An entry keeps alive the whole text that it was sliced from, so the limit is on all that has been scanned. */
const MAX_SCANNED_BYTES = 1 << 22;

/** A text, all else that decides how it reads, and the edits that it needs. */
interface Entry {
  readonly text: string;
  readonly use: Use;
  readonly hint: Hint;
  readonly encoding: Encoding | undefined;
  readonly edits: readonly Edit[];
}

function slotOf(text: string): number {
  const end = Math.min(HASHED_BYTES, text.length);
  let hash = text.length;
  for (let at = 0; at < end; at += 2) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return Math.imul(hash, HASH_MULTIPLIER) >>> (32 - SLOT_BITS);
}

/** The latest entry for each slot. The whole text is compared, so a hit gives what a scan would. */
export class ScanCache {
  private readonly entries = new Array<Entry | undefined>(1 << SLOT_BITS).fill(undefined);
  private scannedBytes = 0;

  get(text: string, use: Use, hint: Hint, encoding: Encoding | undefined): readonly Edit[] | undefined {
    const entry = this.entries[slotOf(text)];
    const isSame = entry?.use === use && entry.hint === hint && entry.encoding === encoding && entry.text === text;
    return isSame ? entry.edits : undefined;
  }

  add(entry: Entry): void {
    if (entry.text.length <= MAX_CACHED_BYTES) this.entries[slotOf(entry.text)] = entry;
  }

  countScanned(bytes: number): void {
    this.scannedBytes += bytes;
    if (this.scannedBytes <= MAX_SCANNED_BYTES) return;
    this.entries.fill(undefined);
    this.scannedBytes = bytes;
  }
}
