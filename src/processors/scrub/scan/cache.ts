// Agents repeat themselves: each model call carries the system prompt and the whole conversation again.
import type { Use } from '../findings.js';
import type { Hint, Key } from '../keys/names.js';
import type { Edit } from './edits.js';
import type { Encoding } from './escapes.js';

/** A text is filed under a hash of its length and about this many of its bytes, evenly spaced. */
const HASHED_BYTES = 12;
/** Where an object ends is not known before it is read, so it is filed under its head. A shorter one is not cached. */
export const OBJECT_HEAD_BYTES = 72;
const OBJECT_HEAD_STEP = 3;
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

/** The same for a JSON object within a text, and the key that it stands under. */
interface ObjectEntry extends Omit<Entry, 'encoding'> {
  readonly key: Key;
}

function hashSlot(text: string, start: number, end: number, step: number): number {
  let hash = end - start;
  for (let at = start; at < end; at += step) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return Math.imul(hash, HASH_MULTIPLIER) >>> (32 - SLOT_BITS);
}

const slotOf = (text: string): number => hashSlot(text, 0, text.length, Math.ceil(text.length / HASHED_BYTES));
export const objectSlot = (text: string, start: number): number =>
  hashSlot(text, start, start + OBJECT_HEAD_BYTES, OBJECT_HEAD_STEP);

/** The latest entry for each slot. The whole text is compared, so a hit gives what a scan would. */
export class ScanCache {
  private readonly entries = new Array<Entry | undefined>(1 << SLOT_BITS).fill(undefined);
  readonly objects = new Array<ObjectEntry | undefined>(1 << SLOT_BITS).fill(undefined);
  private scannedBytes = 0;

  get(text: string, use: Use, hint: Hint, encoding: Encoding | undefined): readonly Edit[] | undefined {
    const entry = this.entries[slotOf(text)];
    const isSame = entry?.use === use && entry.hint === hint && entry.encoding === encoding && entry.text === text;
    return isSame ? entry.edits : undefined;
  }

  add(entry: Entry): void {
    if (entry.text.length <= MAX_CACHED_BYTES) this.entries[slotOf(entry.text)] = entry;
  }

  addObject(slot: number, entry: ObjectEntry): void {
    if (entry.text.length <= MAX_CACHED_BYTES) this.objects[slot] = entry;
  }

  countScanned(bytes: number): void {
    this.scannedBytes += bytes;
    if (this.scannedBytes <= MAX_SCANNED_BYTES) return;
    this.entries.fill(undefined);
    this.objects.fill(undefined);
    this.scannedBytes = bytes;
  }
}
