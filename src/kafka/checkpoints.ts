import type { Place } from './member.js';

/** Past this many, the newest is replaced, which only makes a later commit coarser. */
const MAX_WAITING = 600;

interface Checkpoint {
  readonly position: number;
  readonly places: readonly Place[];
}

/** Pairs offsets in Kafka with the position in the local queue that everything before them has reached. */
export class Checkpoints {
  private waiting: Checkpoint[] = [];

  add(position: number, places: Iterable<Place>): void {
    const replacesNewest = this.waiting.length >= MAX_WAITING || this.waiting.at(-1)?.position === position;
    if (replacesNewest) this.waiting.pop();
    this.waiting.push({ position, places: [...places] });
  }

  /** The furthest offsets whose data every consumer of the queue has released. */
  safeAt(released: number): readonly Place[] {
    const newest = this.waiting.findLastIndex(({ position }) => position <= released);
    if (newest === -1) return [];
    this.waiting = this.waiting.slice(newest);
    return this.waiting[0]?.places ?? [];
  }
}
