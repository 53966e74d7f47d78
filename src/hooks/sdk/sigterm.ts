// A SIGTERM that nobody listens for ends the process without an `exit` event, and so without its last spans.
// The hooks listen only while the application does not, since many handlers end the process only if they are alone.
// SIGINT is left alone: a listener waits for the event loop, and Ctrl-C has to end a program that is stuck.
import { setTimeout as sleep } from 'node:timers/promises';
import { isatty } from 'node:tty';

const FLUSH_TIMEOUT_MS = 2000;

function die(): void {
  // Node does this by itself only for a signal that never had a listener.
  if (isatty(0) && process.stdin.isRaw) process.stdin.setRawMode(false);
  process.off('exit', die).kill(process.pid, 'SIGTERM');
}

/** Delays the death by SIGTERM until `flush` is done. A second signal ends the process at once. */
export function flushOnSigterm(flush: () => Promise<void>): void {
  let isDone = false;

  async function onSignal(): Promise<void> {
    isDone = true;
    process.off('SIGTERM', onSignal).on('exit', die);
    await Promise.race([flush(), sleep(FLUSH_TIMEOUT_MS)]);
    die();
  }

  function listenIfAlone(): void {
    const listeners = process.listeners('SIGTERM');
    if (listeners.some((listener) => listener !== onSignal)) process.off('SIGTERM', onSignal);
    else if (listeners.length === 0 && !isDone) process.on('SIGTERM', onSignal);
  }

  // The new listener is added only after this event, and Node stops watching a signal that has none.
  process.on('newListener', (event) => event === 'SIGTERM' && process.nextTick(listenIfAlone));
  process.on('removeListener', (event, listener) => {
    if (event !== 'SIGTERM') return;
    // An application that removes this listener too wants the default.
    isDone ||= listener === onSignal && process.listenerCount('SIGTERM') === 0;
    listenIfAlone();
  });
  // A signal that is on its way does not keep the process alive, so it gets one more turn.
  process.once('beforeExit', () => setImmediate(() => {}));
  listenIfAlone();
}
