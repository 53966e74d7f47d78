// A signal that nobody listens for ends the process without an `exit` event, and so without its last spans.
// The hooks listen only while the application does not, since many handlers end the process only if they are alone.
import { setTimeout as sleep } from 'node:timers/promises';

const SIGNALS = ['SIGTERM', 'SIGINT'] as const;
const FLUSH_TIMEOUT_MS = 2000;

/** Delays the death by a signal until `flush` is done. A second signal ends the process at once. */
export function flushOnSignals(flush: () => Promise<void>): void {
  let isDying = false;

  async function onSignal(signal: NodeJS.Signals): Promise<void> {
    isDying = true;
    listenIfAlone();
    const die = (): void => void process.off('exit', die).kill(process.pid, signal);
    process.on('exit', die);
    await Promise.race([flush(), sleep(FLUSH_TIMEOUT_MS)]);
    die();
  }

  function listenIfAlone(): void {
    for (const signal of SIGNALS) {
      const listeners = process.listeners(signal);
      if (isDying || listeners.some((listener) => listener !== onSignal)) process.off(signal, onSignal);
      else if (listeners.length === 0) process.on(signal, onSignal);
    }
  }

  const isSignal = (event: string | symbol): boolean => SIGNALS.some((signal) => signal === event);
  // The new listener is added only after this event, and Node stops watching a signal that has none.
  process.on('newListener', (event) => isSignal(event) && process.nextTick(listenIfAlone));
  process.on('removeListener', (event) => isSignal(event) && listenIfAlone());
  // A signal that is on its way does not keep the process alive, so it gets one more turn.
  process.once('beforeExit', () => setImmediate(() => {}));
  listenIfAlone();
}
