// The open traces, and which traces wait to be assembled whole.
import type { OpenTrace } from './open-trace.js';

/** Up to this many observations, assembling a trace again costs too little to put off. */
export const SMALL_TRACE = 32;
/** A larger one is assembled again at once only while that keeps the total within this many times its size. */
const MAX_ASSEMBLIES = 3;
/** A trace to which nothing was added for this long is closed. */
export const IDLE_MS = 15 * 60_000;
/** Beyond the first number, the idlest are closed. At the second, no further small trace is kept open. */
const [MAX_OPEN_TRACES, FULL] = [8000, 10_000];
const MAX_OPEN_OBSERVATIONS = 8_000_000;

export class Head {
  readonly open = new Map<string, OpenTrace>();
  /** To be assembled whole as soon as may be, and in the time that is to spare. */
  readonly urgent = new Set<string>();
  readonly deferred = new Set<string>();
  /** Those with chunks that were counted alone. Their totals are right, but their runs may be grouped otherwise. */
  readonly extended = new Set<string>();
  private readonly closing = new Set<string>();

  /** Whether assembling the trace whole now keeps the work for it in step with its size. */
  isAffordable(key: string): boolean {
    const open = this.open.get(key);
    return !open || open.size <= SMALL_TRACE || open.assembled <= (MAX_ASSEMBLIES - 1) * open.size;
  }

  isDue(key: string): boolean {
    return this.urgent.has(key) || this.deferred.has(key);
  }

  /** A trace that is not kept open is assembled whole with each addition. */
  mayKeepOpen(key: string, size: number): boolean {
    return !this.closing.has(key) && (this.open.size < FULL || size > SMALL_TRACE || this.open.has(key));
  }

  markDue(key: string, links: readonly string[] = []): void {
    if (this.isDue(key)) return;
    const isAffordable = this.isAffordable(key) && links.every((link) => this.isAffordable(link));
    (isAffordable ? this.urgent : this.deferred).add(key);
  }

  markExtended(key: string): void {
    this.extended.add(key);
  }

  putLast(key: string): void {
    this.urgent.delete(key);
    this.deferred.delete(key);
    this.deferred.add(key);
  }

  /** For a trace that was stored without being counted, or whose transaction failed. */
  forget(key: string, links?: readonly string[]): void {
    const open = this.open.get(key);
    if (open) open.isCurrent = false;
    this.markDue(key, links);
  }

  /** After the trace was assembled whole. */
  settled(key: string, open: OpenTrace | undefined): void {
    if (open) this.open.set(key, open);
    else if (!this.open.delete(key) && this.urgent.size + this.deferred.size === 0) return;
    for (const keys of [this.urgent, this.deferred, this.extended, this.closing]) if (keys.size > 0) keys.delete(key);
  }

  /** Has the idle traces closed, and beyond the limits those that were added to longest ago. */
  closeIdle(now: number): void {
    let observations = 0;
    const latestFirst = [...this.open].sort(([, left], [, right]) => right.touchedAt - left.touchedAt);
    for (const [index, [key, { size, touchedAt }]] of latestFirst.entries()) {
      observations += size;
      if (now - touchedAt < IDLE_MS && index < MAX_OPEN_TRACES && observations <= MAX_OPEN_OBSERVATIONS) continue;
      this.closing.add(key);
      this.deferred.delete(key);
      this.urgent.add(key);
    }
  }
}
