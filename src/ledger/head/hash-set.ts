/** Up to here a list is quicker to make and to search than a table. */
const MAX_LISTED = 48;
const FIRST_SLOTS = 128;
const MAX_LOAD = 0.75;
const EMPTY = 0;

/** A set of well-mixed 32-bit hashes, at five to eleven bytes each. A `Set` takes over twenty. */
export class HashSet {
  private list: number[] | undefined = [];
  private slots: Int32Array | undefined;
  private size = 0;

  has(hash: number): boolean {
    const { slots } = this;
    return slots ? slots[slotOf(slots, hash || 1)] !== EMPTY : (this.list as number[]).includes(hash || 1);
  }

  add(hash: number): void {
    if (this.has(hash)) return;
    this.size++;
    if (this.size > (this.slots ? MAX_LOAD * this.slots.length : MAX_LISTED)) this.grow();
    if (this.slots) this.slots[slotOf(this.slots, hash || 1)] = hash || 1;
    else this.list?.push(hash || 1);
  }

  private grow(): void {
    const slots = new Int32Array(this.slots ? 2 * this.slots.length : FIRST_SLOTS);
    for (const hash of this.slots ?? this.list ?? []) if (hash !== EMPTY) slots[slotOf(slots, hash)] = hash;
    this.slots = slots;
    this.list = undefined;
  }
}

/** Where the hash is, or else where it belongs. */
function slotOf(slots: Int32Array, hash: number): number {
  const mask = slots.length - 1;
  let slot = hash & mask;
  while (slots[slot] !== EMPTY && slots[slot] !== hash) slot = (slot + 1) & mask;
  return slot;
}
