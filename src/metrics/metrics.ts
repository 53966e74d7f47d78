import { Counter } from 'prom-client';
import type { PrometheusSettings } from '../config/metrics.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Observability } from '../observability.js';
import { createCounting } from './counting.js';
import { createMeters } from './derived.js';
import { type Format, writeFamily, writeRegistry } from './exposition.js';
import { registerProcess, registerWaitingSessions } from './gauges.js';
import { createPending } from './pending.js';
import type { Saved } from './saved.js';
import { createScrapers } from './scrapers.js';
import { createInstruments } from './series.js';

export interface MetricsDependencies extends Observability {
  readonly ledger: Pick<Ledger, 'onCommit' | 'waitingByStep'>;
  readonly now?: () => number;
}

export interface Metrics {
  /** The exposition, in pieces. `scraper` names a Prometheus server, which is shown each new series as zero first. */
  scrape(format: Format, scraper?: string): Promise<Buffer[]>;
  /** Gives what the next start takes up. */
  close(): Saved;
}

/** Derives the `agent_` metrics from the ledger's commits, and exposes them with everything in the registry. */
export function createMetrics(
  settings: Pick<PrometheusSettings, 'labels' | 'series_limit' | 'settle'>,
  { ledger, log, registry, now = Date.now }: MetricsDependencies,
  saved?: Saved,
): Metrics {
  const overflowed = new Counter({
    name: 'agentcol_metric_overflows_total',
    help: 'Times that an action was counted in an overflow series because the series limit was reached.',
    registers: [registry],
  });
  const instruments = createInstruments();
  const meters = createMeters(instruments, settings, () => overflowed.inc());
  const families = Array.from(instruments.families.values(), ({ name, bounds }) => [name, bounds]);
  const layout = JSON.stringify([settings.labels, families, Array.from(meters.values(), ({ cells }) => cells.length)]);
  const pending = createPending(meters, settings.settle, now(), saved?.layout === layout ? saved.traces : undefined);
  const counting = createCounting(instruments, meters, pending, settings, now);
  const scrapers = createScrapers(instruments.newestSerial, now);
  const refreshWaiting = registerWaitingSessions(registry, ledger, settings.series_limit, now);
  registerProcess(registry);

  const stopListening = ledger.onCommit((changes) => {
    scrapers.mark();
    counting.record(changes);
  });

  async function scrape(format: Format, scraper?: string): Promise<Buffer[]> {
    // The collector's own metrics matter most when the database is away.
    await refreshWaiting().catch((error: unknown) => log.warn({ err: error }, 'Could not count the waiting sessions'));
    const own = await writeRegistry(registry, format);
    scrapers.mark();
    counting.flush();
    const shownUpTo = scraper === undefined ? instruments.newestSerial() : scrapers.visit(scraper);
    const derived = [...instruments.families.values()].flatMap((family) => writeFamily(family, format, shownUpTo));
    return [...derived, Buffer.from(format === 'openmetrics' ? `${own}# EOF\n` : own)];
  }

  function close(): Saved {
    stopListening();
    return { layout, traces: pending.save(now()) };
  }

  return { scrape, close };
}
