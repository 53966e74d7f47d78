// Preloaded into the collector. Prints each new record for the CPU time that its main thread spent without a break,
// which is how long others wait on an idle machine, and unlike the clock does not grow on a busy one.
import { readFileSync, writeSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

const cpuMs = () => Number.parseInt(readFileSync('/proc/thread-self/schedstat', 'latin1'), 10) / 1e6;

function watch() {
  let [before, longest] = [cpuMs(), 0];
  setInterval(() => {
    const now = cpuMs();
    if (now - before > longest) {
      longest = now - before;
      writeSync(2, `longest stall: ${Math.round(longest)} ms\n`);
    }
    before = now;
  }, 2).unref();
}

if (isMainThread) process.once('SIGUSR2', watch);
