import { isDeepStrictEqual } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import { type Collector, startCollector } from '../collector.js';
import type { LoadedConfig } from '../config/load.js';
import { sampleSchema } from '../config/sample.js';
import type { Config } from '../config/schema.js';
import { printBanner } from './banner.js';
import { loadChecked } from './load-checked.js';
import { print, printError } from './output.js';

/** Every part bounds its own draining. This is for one that hangs, and comes before Kubernetes' kill at 30 s. */
const STOP_LIMIT_MS = 20_000;
const STOP_SIGNALS = ['SIGTERM', 'SIGINT'] as const;
/** npm passes Ctrl-C on to a child that has already had it from the terminal. */
const SAME_KEYPRESS_MS = 1000;
const PRIVATE_FILES = 0o077;
/** V8 would let the heap reach four times what is alive in it. Less room than this costs much CPU time. */
const HEAP_GROWTH = '--heap-growing-percent=80';
/** A commit's objects outlive one collection and then die. V8 would take them for long-lived, and make all such so. */
const NO_PRETENURING = '--no-allocation-site-pretenuring';
/** Sharing so short a collection among threads costs more CPU than it saves time. */
const SERIAL_SCAVENGE = '--no-parallel-scavenge';
const RELOADED_SECTIONS = ['processors', 'alerts', 'access', 'log'];

/** A reload takes the settings inside an exporter's `sample`, but not its coming or going. */
function withoutSampleSettings(config: Config): Config {
  const targets = config.exporters.targets.map((target) =>
    'sample' in target && target.sample ? { ...target, sample: sampleSchema.parse({}) } : target,
  );
  return { ...config, exporters: { ...config.exporters, targets } };
}

function needingRestart(running: Config, next: Config): string[] {
  const sections = Object.keys({ ...running, ...next }) as (keyof Config)[];
  return sections.filter((key) => !RELOADED_SECTIONS.includes(key) && !isDeepStrictEqual(running[key], next[key]));
}

async function reload(collector: Collector, { file, config: running }: LoadedConfig): Promise<void> {
  try {
    const loaded = await loadChecked(file);
    try {
      await collector.reload(loaded.config);
    } catch (error) {
      throw loaded.explain(error);
    }
    const waiting = needingRestart(withoutSampleSettings(running), withoutSampleSettings(loaded.config)).join(', ');
    print(`The configuration is reloaded.${waiting && ` Changes to ${waiting} need a restart.`}`);
  } catch (error) {
    printError(error);
    printError('the configuration is not reloaded; the old settings stay');
  }
}

function giveUp(): never {
  printError('stopped before draining was done; all that was acknowledged is on disk');
  process.exit(1);
}

/** Resolves at the first signal to stop. A second one, or the time limit, ends the process. */
function stopRequested(): Promise<void> {
  let askedAt: number | undefined;
  return new Promise((resolve) => {
    for (const signal of STOP_SIGNALS) {
      process.on(signal, () => {
        askedAt ??= performance.now();
        if (signal === 'SIGINT' && performance.now() - askedAt > SAME_KEYPRESS_MS) giveUp();
        setTimeout(giveUp, STOP_LIMIT_MS).unref();
        resolve();
      });
    }
  });
}

/** Starts the collector and says where. `stopped` resolves once a signal has stopped it. */
export async function serve(loaded: LoadedConfig): Promise<{ collector: Collector; stopped: Promise<void> }> {
  process.umask(PRIVATE_FILES);
  for (const flag of [HEAP_GROWTH, NO_PRETENURING, SERIAL_SCAVENGE]) setFlagsFromString(flag);
  // Unlike the other commands, this one has work to do when nobody reads its output.
  process.stdout.removeAllListeners('error').on('error', () => {});
  const stop = stopRequested();
  const starting = startCollector(loaded.config);
  // Signals are handled one at a time, also those that come while it starts.
  let busy = starting.catch(() => undefined);
  const onHangUp = (): void => {
    busy = busy.then(async (started) => {
      if (started) await reload(started, loaded);
      return started;
    });
  };
  process.on('SIGHUP', onHangUp);
  const collector = await starting.catch((error) => Promise.reject(loaded.explain(error)));
  printBanner(loaded.config, collector.addresses);

  const stopped = stop.then(async () => {
    const last = busy;
    busy = Promise.resolve(undefined);
    await last;
    await collector.close();
  });
  return { collector, stopped };
}

export async function run({ config }: { config?: string }): Promise<void> {
  const { stopped } = await serve(await loadChecked(config));
  await stopped;
}
