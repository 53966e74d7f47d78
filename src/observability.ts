import type { Logger } from 'pino';
import type { Registry } from 'prom-client';

/** How a component reports on itself: the log, never with a payload, and the registry for its `agentcol_` metrics. */
export interface Observability {
  readonly log: Logger;
  readonly registry: Registry;
}

const REPEAT_AFTER_MS = 60_000;

/** Gives a function that says whether a line about `subject` is due, which it is once a minute. */
export function createLogLimit(): (subject: string) => boolean {
  const lastAt = new Map<string, number>();
  return (subject) => {
    const now = performance.now();
    if (now - (lastAt.get(subject) ?? Number.NEGATIVE_INFINITY) < REPEAT_AFTER_MS) return false;
    lastAt.set(subject, now);
    return true;
  };
}

/** A system or library error by its code, which holds no data. */
export function describeError(error: unknown): string {
  const { code, name } = (error ?? {}) as { code?: unknown; name?: unknown };
  return String(typeof code === 'string' ? code : (name ?? 'unknown error'));
}

/** Where an unforeseen error arose, for the log, without its message. */
export function traceOf(error: unknown): object {
  if (!(error instanceof Error)) return {};
  const frames = error.stack?.slice(error.stack.indexOf(error.message) + error.message.length).match(/^ +at .*/gm);
  return {
    type: error.name,
    code: (error as NodeJS.ErrnoException).code,
    frames: frames?.map((frame) => frame.trim()),
  };
}

/** For who read content or changed something, which is logged at every level. */
export function auditLog(log: Logger): Logger {
  const audit = log.child({ audit: true });
  if (log.level !== 'silent') audit.level = 'info';
  return audit;
}
