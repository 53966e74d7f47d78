export const NONE = -1;
const MIN_SLOTS = 32;

/**
 * Finds the places in a list at which an item with a given hash may be. It is used again and again without allocating,
 * whereas making a Map for the ten spans of a run takes longer than assembling them.
 */
export class HashChains {
  private heads = new Int32Array(MIN_SLOTS).fill(NONE);
  private links = new Int32Array(MIN_SLOTS);
  private mask = MIN_SLOTS - 1;

  /** Empties it. Any number of places can be added, but look-ups slow down past `expected`. */
  reset(expected: number): void {
    const slots = Math.max(MIN_SLOTS, 2 << (32 - Math.clz32(expected)));
    if (slots > this.heads.length) this.heads = new Int32Array(slots);
    this.mask = slots - 1;
    this.heads.fill(NONE, 0, slots);
  }

  add(hash: number, place: number): void {
    if (place >= this.links.length) this.grow(2 * place);
    this.links[place] = this.first(hash);
    this.heads[hash & this.mask] = place;
  }

  /** The latest place that was added with this hash or a like one, or `NONE`. */
  first(hash: number): number {
    return this.heads[hash & this.mask] as number;
  }

  next(place: number): number {
    return this.links[place] as number;
  }

  private grow(size: number): void {
    const links = new Int32Array(size);
    links.set(this.links);
    this.links = links;
  }
}
