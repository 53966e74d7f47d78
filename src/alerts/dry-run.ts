// Plays recorded telemetry through the boundary, the ledger and the alerts, all in memory and sending nothing.
import { randomBytes } from 'node:crypto';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { createPricer } from '../actions/price.js';
import type { Config } from '../config/schema.js';
import { CREDENTIAL_FINDINGS, type Finding } from '../processors/scrub/scrubber.js';
import { openReplay } from '../replay.js';
import { compilePolicies } from '../sampling/policy.js';
import { type Preview, previewSampling } from '../sampling/preview.js';
import { type Sighting, survey } from '../sampling/survey.js';
import { createSampleTables, noteAlerts } from '../sampling/tables.js';
import type { Alert } from './alert.js';
import { type Alerts, startAlerts } from './alerts.js';

const PAGE = 1000;

export interface DryRun {
  readonly actions: number;
  readonly runs: number;
  /** Oldest first, and none grouped. */
  readonly alerts: Omit<Alert, 'id' | 'links' | 'ends_at' | 'status' | 'count'>[];
  /** For each exporter with `sample`. Absent when there is none. */
  readonly sampling?: Preview[];
  /** Rules that failed on some action, or read an untracked key. */
  readonly problems: string[];
}

async function listAll(alerts: Alerts): Promise<DryRun['alerts']> {
  const all: Alert[] = [];
  let cursor: string | undefined;
  do {
    const page = await alerts.list({ cursor, limit: PAGE });
    all.push(...page.alerts);
    cursor = page.next ?? undefined;
  } while (cursor !== undefined);
  return all.reverse().map(({ id, links, ends_at, status, count, ...alert }) => alert);
}

/** The clock follows the recording, so that old spend still lies within a budget's window. */
export async function dryRun(config: Config, files: readonly string[]): Promise<DryRun> {
  const { labels } = config;
  const problems = new Set<string>();
  function noteProblem(line: string): void {
    const { rule, msg } = JSON.parse(line) as { rule?: string; msg: string };
    if (rule !== undefined) problems.add(msg);
  }
  const observability = { log: pino({ level: 'warn' }, { write: noteProblem }), registry: new Registry() };
  const policies = await compilePolicies(config);
  const sightings = new Map<string, Sighting>();
  const { ledger, addFile } = await openReplay(config, randomBytes(32), observability);
  await createSampleTables(ledger.database);

  let recordedTime = 0;
  let actions = 0;
  ledger.onReview(async (changes) => {
    for (const { run, revisions, absorbed } of changes) {
      recordedTime = Math.max(recordedTime, run.time + run.duration_ms);
      actions += revisions.filter(({ previous }) => !previous).length - absorbed.length;
    }
  });
  const alerts = await startAlerts(
    { ...config.alerts, notify: [], burst: Number.POSITIVE_INFINITY, group_interval: 1 },
    {
      ...observability,
      ledger,
      labels,
      scores: config.scores,
      price: createPricer(config.prices, config.price_table),
      reached: async () => true,
      links: () => ({ page: '' }),
      exporterHealth: () => [],
      onRaised: (sql, findings) => noteAlerts(sql, findings, 0),
      now: () => recordedTime,
    },
  );

  try {
    for (const file of files) {
      for await (const { batch, counts } of addFile(file)) {
        if (policies.size > 0) survey(batch, 0, sightings);
        for (const { service, what, isAction } of counts) {
          if (!isAction && CREDENTIAL_FINDINGS.has(what as Finding)) alerts.reportCredentials(service, what);
        }
        await alerts.check();
      }
    }
    const { runs } = await ledger.summary();
    const sampling =
      policies.size > 0 ? await previewSampling(policies, ledger, sightings, (text) => problems.add(text)) : undefined;
    return { actions, runs, alerts: await listAll(alerts), sampling, problems: [...problems] };
  } finally {
    await alerts.close();
    await ledger.close();
  }
}
