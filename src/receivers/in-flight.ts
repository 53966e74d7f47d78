// Bounds the memory of all requests that are not yet answered. Under load a request waits, unread, so that the network
// holds its sender back; only one that has waited too long, or outgrows the whole limit, is refused.
import { LARGE_REQUEST_BYTES } from '../otlp/batch.js';
import { Refusal } from '../otlp/refusal.js';

/** New requests wait while this share of the limit is taken. The rest is for those that prove larger than guessed. */
const ENTRY_SHARE = 1 / 4;
/** Half of the SDK exporters' default timeout. */
const MAX_WAIT_MS = 5000;
/** Bounds what Node has buffered of all waiting requests before the network held their senders back. */
const MAX_WAITING_BYTES = 64 * 2 ** 20;
const FIRST_GUESS_BYTES = 2 ** 20;
const GUESS_WEIGHT = 1 / 4;
const SWEEP_MS = 50;
/** A sender is slow when it delivers less between two sweeps, or is not done in half a second. */
const MIN_PROGRESS_BYTES = 16 * 1024;
const PROMPT_MS = 500;

const busy = (): Refusal => new Refusal('unavailable', 'too many bytes are in flight; try again shortly');

interface Waiter {
  readonly since: number;
  readonly bufferedBytes: number;
  admit(): void;
  refuse(refusal: Refusal): void;
}

export class InFlightLimit {
  usedBytes = 0;
  /** The part of `usedBytes` that slow senders hold. It does not make new requests wait. */
  slowBytes = 0;
  /** A moving average of request sizes, reserved for a request that declares none. */
  typicalBytes = FIRST_GUESS_BYTES;
  /** The claims that have reserved bytes which are yet to arrive. */
  readonly reserving = new Set<Claim>();
  private readonly waiting: Waiter[] = [];
  private sweeper: NodeJS.Timeout | undefined;
  private forLarge: InFlightLimit | undefined;

  constructor(readonly maxBytes: number) {}

  /** A second limit of the same size for large requests, so that they wait only for each other. */
  get large(): InFlightLimit {
    this.forLarge ??= new InFlightLimit(this.maxBytes);
    return this.forLarge;
  }

  /** Calls `admit` once it is this request's turn, at once if the limit allows. */
  enqueue(bufferedBytes: number, admit: Waiter['admit'], refuse: Waiter['refuse']): void {
    if (this.waiting.length === 0 && this.isOpen()) admit();
    else if (this.waiting.reduce((sum, other) => sum + other.bufferedBytes, 0) >= MAX_WAITING_BYTES) refuse(busy());
    else {
      this.waiting.push({ since: performance.now(), bufferedBytes, admit, refuse });
      this.sweeper ??= setInterval(() => this.sweep(), SWEEP_MS).unref();
    }
  }

  admitWaiting(): void {
    while (this.waiting.length > 0 && this.isOpen()) this.waiting.shift()?.admit();
  }

  private isOpen(): boolean {
    return this.usedBytes - this.slowBytes < this.maxBytes * ENTRY_SHARE && this.usedBytes < this.maxBytes;
  }

  private sweep(): void {
    for (const claim of this.reserving) claim.endReservationIfSlow();
    this.admitWaiting();
    const overdue = performance.now() - MAX_WAIT_MS;
    while (this.waiting[0] && this.waiting[0].since < overdue) this.waiting.shift()?.refuse(busy());
    if (this.waiting.length > 0) return;
    clearInterval(this.sweeper);
    this.sweeper = undefined;
  }
}

/** One request's share of the in-flight limit. Its methods throw a `Refusal` when the request cannot be that large. */
export class Claim {
  private arrivedBytes = 0;
  private reservedBytes = 0;
  private arrivedAtSweep = Number.NEGATIVE_INFINITY;
  private enteredAt = 0;
  private isSlow = false;
  private isReleased = false;
  isLarge = false;

  constructor(
    private inFlight: InFlightLimit,
    readonly maxRequestBytes: number,
  ) {}

  /** Resolves when the request may be read. Node holds up to `bufferedBytes` of it meanwhile. `size` is uncompressed. */
  enter(bufferedBytes: number, size?: number): Promise<void> {
    const isLarge = size !== undefined && size > LARGE_REQUEST_BYTES;
    return isLarge ? this.enterAsLarge(size, bufferedBytes) : this.wait(bufferedBytes, 0, size);
  }

  /** Gives up its place, and resolves when it is its turn among the large requests. */
  enterAsLarge(size: number | undefined, bufferedBytes = 0): Promise<void> {
    const { arrivedBytes } = this;
    this.endReservation(0);
    if (!this.isLarge) this.inFlight = this.inFlight.large;
    this.isLarge = true;
    return this.wait(bufferedBytes + arrivedBytes, arrivedBytes, size);
  }

  checkSize(bytes: number): void {
    if (bytes > this.maxRequestBytes) throw this.tooLarge();
  }

  /** Checks that the request could grow to this size now. */
  private expect(bytes: number): void {
    this.checkSize(bytes);
    if (bytes <= this.heldBytes) return;
    const others = this.inFlight.usedBytes - this.heldBytes;
    // While the others fill less than half, a request may exceed the limit, so steady traffic cannot starve a large one.
    if (others + bytes > this.inFlight.maxBytes && others >= this.inFlight.maxBytes / 2) throw busy();
  }

  /** Sets the request's size so far. */
  hold(bytes: number): void {
    this.expect(bytes);
    this.set(bytes, this.reservedBytes);
  }

  /** Sets its final size. */
  settle(bytes: number): void {
    this.expect(bytes);
    this.inFlight.typicalBytes += Math.round((bytes - this.inFlight.typicalBytes) * GUESS_WEIGHT);
    this.endReservation(bytes);
  }

  /** Ends a slow sender's reservation, so that it holds only the bytes that it has sent. */
  endReservationIfSlow(): void {
    const hasStalled = this.arrivedBytes - this.arrivedAtSweep < MIN_PROGRESS_BYTES;
    if (hasStalled || performance.now() - this.enteredAt > PROMPT_MS) this.endReservation(this.arrivedBytes, true);
    this.arrivedAtSweep = this.arrivedBytes;
  }

  release(): void {
    this.isReleased = true;
    this.endReservation(0);
  }

  tooLarge(): Refusal {
    const message = `the request is over the limit of ${this.maxRequestBytes} bytes, uncompressed; send smaller batches`;
    return new Refusal('too_large', message);
  }

  private wait(bufferedBytes: number, arrivedBytes: number, size: number | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const admit = (): void => {
        resolve();
        if (this.isReleased) return;
        this.set(arrivedBytes, size ?? this.inFlight.typicalBytes);
        this.enteredAt = performance.now();
        this.inFlight.reserving.add(this);
      };
      this.inFlight.enqueue(bufferedBytes, admit, reject);
    });
  }

  private get heldBytes(): number {
    return Math.max(this.arrivedBytes, this.reservedBytes);
  }

  private set(arrivedBytes: number, reservedBytes: number, isSlow = this.isSlow): void {
    this.inFlight.usedBytes += Math.max(arrivedBytes, reservedBytes) - this.heldBytes;
    this.inFlight.slowBytes += (isSlow ? arrivedBytes : 0) - (this.isSlow ? this.arrivedBytes : 0);
    this.isSlow = isSlow;
    this.arrivedBytes = arrivedBytes;
    this.reservedBytes = reservedBytes;
  }

  private endReservation(arrivedBytes: number, isSlow = false): void {
    this.set(arrivedBytes, 0, isSlow);
    this.inFlight.reserving.delete(this);
    this.inFlight.admitWaiting();
  }
}
