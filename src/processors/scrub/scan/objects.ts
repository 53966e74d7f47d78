// A JSON text is seldom sent twice, but its objects are: the messages so far, and the definitions of the tools.
import { charAt } from '../chars.js';
import type { Use } from '../findings.js';
import type { Hint, Key } from '../keys/names.js';
import { OBJECT_HEAD_BYTES, objectSlot, type ScanCache } from './cache.js';
import { type Edit, NO_EDITS, shifted } from './edits.js';

/** Each level may compare the same bytes and copy the same edits once more. */
const MAX_DEPTH = 8;

/** An object that will be cached if it is still plain JSON when it closes. */
interface OpenObject {
  readonly start: number;
  readonly depth: number;
  readonly slot: number;
  readonly key: Key;
  readonly hint: Hint;
  readonly firstEdit: number;
}

/**
 * Caches the objects of one text. Only an object of literals, brackets and short scalars is cached: no rule for those
 * looks beyond the braces, so it reads the same wherever it stands under the same key.
 */
export class RepeatedObjects {
  private readonly open: OpenObject[] = [];

  constructor(
    private readonly cache: ScanCache,
    private readonly text: string,
    private readonly use: Use,
    private readonly edits: Edit[],
  ) {}

  /** At a brace. If a cached object stands there, adds its edits and returns its end; else 0. */
  enter(start: number, depth: number, key: Key, hint: Hint): number {
    const { text, edits } = this;
    // A whole text is cached as such.
    if (start === 0 || depth > MAX_DEPTH) return 0;
    if (text.length - start < OBJECT_HEAD_BYTES || charAt(text, start + 1) !== '"') return 0;
    const slot = objectSlot(text, start);
    const known = this.cache.objects[slot];
    const isAlike = known?.use === this.use && known.key === key && known.hint === hint;
    if (isAlike && text.slice(start, start + known.text.length) === known.text) {
      for (const edit of known.edits) edits.push(shifted(edit, start));
      return start + known.text.length;
    }
    this.open.push({ start, depth, slot, key, hint, firstEdit: edits.length });
    return 0;
  }

  /** After a closing bracket that ends at `end` and leaves `depth` groups open. */
  leave(end: number, depth: number): void {
    if (this.open.at(-1)?.depth !== depth) return;
    const { start, slot, key, hint, firstEdit } = this.open.pop() as OpenObject;
    if (end - start < OBJECT_HEAD_BYTES) return;
    const edits =
      firstEdit === this.edits.length ? NO_EDITS : this.edits.slice(firstEdit).map((edit) => shifted(edit, 0 - start));
    this.cache.addObject(slot, { text: this.text.slice(start, end), use: this.use, key, hint, edits });
  }

  /** At anything but plain JSON. None of the objects around it is cached. */
  abandon(): void {
    if (this.open.length > 0) this.open.length = 0;
  }
}
