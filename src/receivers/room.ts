import { Refusal } from '../otlp/refusal.js';

/** Bounds the memory of all requests that are not yet answered. */
export class Room {
  usedBytes = 0;

  constructor(readonly maxBytes: number) {}
}

/** One request's share of the room. It grows only with what has arrived, so that a slow sender holds little. */
export class Claim {
  private heldBytes = 0;

  constructor(
    private readonly room: Room,
    readonly maxRequestBytes: number,
  ) {}

  /** Throws a `Refusal` unless the request could be this large now. */
  expect(bytes: number): void {
    if (bytes > this.maxRequestBytes) throw this.tooLarge();
    const others = this.room.usedBytes - this.heldBytes;
    // While the others fill less than half, a request may overflow the room: steady traffic starves no large one.
    if (others + bytes > this.room.maxBytes && others >= this.room.maxBytes / 2) {
      throw new Refusal('unavailable', 'too many bytes are in flight; try again shortly');
    }
  }

  /** Sets the request's size so far. */
  hold(bytes: number): void {
    this.expect(bytes);
    this.room.usedBytes += bytes - this.heldBytes;
    this.heldBytes = bytes;
  }

  release(): void {
    this.room.usedBytes -= this.heldBytes;
    this.heldBytes = 0;
  }

  tooLarge(): Refusal {
    return new Refusal(
      'too_large',
      `the request is over the limit of ${this.maxRequestBytes} bytes, uncompressed; send smaller batches`,
    );
  }
}
