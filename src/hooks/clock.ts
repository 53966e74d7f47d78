import type { HrTime } from '@opentelemetry/api';

const MAX_DRIFT_MS = 20;
const TICK_MS = 0.001;

let origin = performance.timeOrigin;
let last = 0;

/**
 * Milliseconds since the epoch, never the same twice. The SDK starts spans on whole milliseconds, in which several
 * actions fit, and their order would be lost.
 */
export function now(): number {
  const time = origin + performance.now();
  const drift = Date.now() - time;
  // The monotonic clock stands still while the machine sleeps.
  if (Math.abs(drift) > MAX_DRIFT_MS) {
    origin += drift;
    last = time + drift;
  } else {
    last = Math.max(time, last + TICK_MS);
  }
  return last;
}

export function toHrTime(milliseconds: number): HrTime {
  const seconds = Math.floor(milliseconds / 1000);
  return [seconds, Math.floor((milliseconds - seconds * 1000) * 1e6)];
}

export const secondsSince = (start: number): number => (now() - start) / 1000;
