import type { Readable } from 'node:stream';
import { Unfinished } from '../net/statuses.js';
import { LARGE_REQUEST_BYTES } from '../otlp/batch.js';
import { free } from '../otlp/free.js';
import type { Claim } from './in-flight.js';
import { type Compression, inflate } from './inflate.js';

/** The most that is allocated for a declared size before the bytes have arrived. */
const MAX_FIRST_BUFFER_BYTES = 16 * 2 ** 20;
const GROWTH = 2;
const EMPTY: Buffer = Buffer.alloc(0);

/** One request's bytes, in one buffer at a time. Each is freed as soon as the next takes its place. */
export class Body {
  /** How many bytes have arrived. */
  length = 0;
  /** How many the sender has announced, if it has. */
  declared = 0;
  private bytes = EMPTY;

  constructor(readonly claim: Claim) {}

  declare(size: number): void {
    this.claim.checkSize(size);
    this.declared = size;
  }

  /** Copies the chunk, which must not run past a declared size. */
  add(chunk: Buffer): void {
    const length = this.length + chunk.length;
    this.claim.hold(length);
    if (length > this.bytes.length) {
      const size = Math.max(length * GROWTH, this.declared > 0 ? MAX_FIRST_BUFFER_BYTES : 0);
      const larger = Buffer.allocUnsafe(Math.min(size, this.declared || this.claim.maxRequestBytes));
      this.bytes.copy(larger, 0, 0, this.length);
      this.replace(larger);
    }
    this.bytes.set(chunk, this.length);
    this.length = length;
  }

  /** Like `add`, but takes over the chunk's memory. */
  absorb(chunk: Buffer): void {
    if (chunk.length === this.declared) {
      this.claim.hold(chunk.length);
      this.length = this.replace(chunk).length;
    } else {
      this.add(chunk);
      free(chunk);
    }
  }

  /** Hands each chunk to `take`, which adds it. A request that proves large waits, unread, for its turn among those. */
  read(stream: Readable, take: (chunk: Buffer) => void, timeoutMs?: number): Promise<void> {
    const takeInTurn = (chunk: Buffer): Promise<void> | undefined => {
      take(chunk);
      if (this.claim.isLarge || Math.max(this.length, this.declared) <= LARGE_REQUEST_BYTES) return undefined;
      return this.claim.enterAsLarge(this.declared || undefined);
    };
    return readChunks(stream, takeInTurn, timeoutMs);
  }

  /** All that has arrived, decompressed. */
  async finish(compression: Compression): Promise<Buffer> {
    return this.replace(await inflate(this.bytes.subarray(0, this.length), compression, this.claim));
  }

  /** Takes over `bytes`, which the request has been turned into. */
  replace(bytes: Buffer): Buffer {
    if (bytes.buffer !== this.bytes.buffer) free(this.bytes);
    this.bytes = bytes;
    return bytes;
  }

  /** Frees the memory and the claim. The bytes must not be used afterwards. */
  release(): void {
    this.replace(EMPTY);
    this.claim.release();
  }
}

/** Resolves at the stream's end. The stream waits for a promise of `take`. If that fails, the rest flows by unread. */
function readChunks(
  stream: Readable,
  take: (chunk: Buffer) => Promise<void> | undefined,
  timeoutMs?: number,
): Promise<void> {
  return new Promise((resolve, reject) => {
    if (stream.destroyed) return reject(new Unfinished());
    // An HTTP/2 stream without data ends by itself, also while nobody listens.
    if (stream.readableEnded) return resolve();
    let waiting: Promise<void> | undefined;
    const giveUp = (): void => stop(new Unfinished());
    const timer = timeoutMs === undefined ? undefined : setTimeout(giveUp, timeoutMs);

    function stop(error?: unknown): void {
      clearTimeout(timer);
      stream.off('data', onData).off('close', giveUp);
      if (error === undefined) resolve(waiting);
      else reject(error);
    }

    function onData(chunk: Buffer): void {
      try {
        const turn = take(chunk);
        if (turn === undefined) return;
        waiting = turn;
        stream.pause();
        turn.catch(stop).then(() => stream.resume());
      } catch (error) {
        stop(error);
      }
    }

    stream.on('data', onData).on('end', stop).on('close', giveUp);
  });
}
