const MAX_WARNINGS = 20;
const warned = new Set<string>();

/** Tells the developer once, as a Node warning, so that a fault on a hot path cannot flood their logs. */
export function warnOnce(message: string): void {
  if (warned.size >= MAX_WARNINGS || warned.has(message)) return;
  warned.add(message);
  process.emitWarning(message, 'AgentcolWarning');
}

/** Names only the error's class: its message may hold content. */
export function warnOfFailure(what: string, error: unknown): void {
  warnOnce(`${what} threw ${error instanceof Error ? error.name : typeof error}. The agent carries on without it.`);
}

/** Runs bookkeeping whose failure must not reach the agent. */
export function safely<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    warnOfFailure('Recording telemetry', error);
    return undefined;
  }
}
