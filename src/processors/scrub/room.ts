import { type Source, sourceOf } from '../../otlp/source.js';
import { APOSTROPHE, QUOTE } from './ascii.js';

const MIN_ROOM_BYTES = 1 << 16;
export const LARGE_ROOM_BYTES = 1 << 21;
const FENCE_BYTES = 2;

/** Memory for one passing result at a time. It is used again, since large new buffers bring on full collections. */
export class Room {
  private kept = sourceOf(Buffer.alloc(0));

  /** Anything larger than `maxKeptBytes` is left to the collector. */
  constructor(private readonly maxKeptBytes = MIN_ROOM_BYTES) {}

  take(size: number): Source {
    const room = this.holding(size + FENCE_BYTES);
    // The native search for a closing quote takes no end. Without these it would go on through all the room.
    room.bytes[size] = QUOTE;
    room.bytes[size + 1] = APOSTROPHE;
    return room;
  }

  private holding(size: number): Source {
    if (size <= this.kept.bytes.length) return this.kept;
    if (size > this.maxKeptBytes) return sourceOf(Buffer.allocUnsafe(size));
    this.kept = sourceOf(Buffer.allocUnsafeSlow(Math.min(Math.max(2 * size, MIN_ROOM_BYTES), this.maxKeptBytes)));
    return this.kept;
  }
}
