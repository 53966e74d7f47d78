// The periodic work: raises and resolves conditions, rolls the budgets' windows, and deletes expired rows.
import type { RunChange } from '../actions/change.js';
import { type LevelChange, rollBudgets } from '../budgets/enforce.js';
import { expireSpend, statusesDue } from '../budgets/tables.js';
import type { Budget } from '../budgets/usage.js';
import type { BuiltinSettings } from '../config/alerts.js';
import type { ScoreSettings } from '../config/scores.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Sql } from '../ledger/sql.js';
import type { Finding } from './alert.js';
import { expireClosings } from './escalations.js';
import { digestOf } from './raise.js';
import { credentialSummary } from './rules/builtins.js';
import {
  type Backlog,
  findBacklogs,
  findDrops,
  findSizeCap,
  listStalled,
  stallCheckInterval,
} from './rules/conditions.js';
import { finding } from './rules/findings.js';
import { expireVersions, watchVersions } from './rules/versions.js';
import { confirmWatch, expireAlerts, resolveKeys, unconfirmedKeys, watchedKeys } from './tables.js';
import type { Telemetry } from './telemetry.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
/** A condition that no collector has confirmed for this long is over: the one that found it has gone. */
const UNCONFIRMED_MS = 10 * MINUTE_MS;
/** How long after its alert has ended a key still keeps the same finding from being raised. */
const KEY_LIFE_MS = 24 * HOUR_MS;
const MAX_WAITING_CREDENTIALS = 1000;

export interface CheckDependencies {
  readonly ledger: Pick<Ledger, 'database' | 'waitingSessions' | 'health' | 'read'>;
  readonly current: () => { readonly builtin: BuiltinSettings; readonly budgets: readonly Budget[] };
  readonly raise: (sql: Sql, findings: readonly Finding[], watch?: string) => Promise<Finding[]>;
  readonly onLevels: (sql: Sql, changes: readonly LevelChange[]) => Promise<Finding[]>;
  readonly telemetry: Pick<Telemetry, 'raised' | 'faulted'>;
  readonly exporterHealth: () => readonly Backlog[];
  readonly scores: ScoreSettings;
  readonly instance: string;
  readonly now: () => number;
}

export interface Checks {
  /** Does what is due, or with `everything` all of it. */
  run(everything: boolean): Promise<void>;
  /** Resolves once the comparison of versions that may be under way has ended. */
  idle(): Promise<unknown>;
  /** Counts the versions' runs, and brings the next look at stalled sessions forward if a commit touched one. */
  notice(changes: readonly RunChange[]): void;
  /** True for the first report of this service and detector in the hour. The next `run` raises it. */
  credentialMasked(service: string, detector: string): boolean;
}

export function createChecks(dependencies: CheckDependencies): Checks {
  const { ledger, current, raise, onLevels, telemetry, exporterHealth, instance, now } = dependencies;
  const { database } = ledger;
  /** This hour's keys, each with its finding until that is raised. */
  const credentials = new Map<string, Finding | undefined>();
  let credentialHour = 0;
  let stalledSessions = new Set<string | undefined>();
  let stallsCheckedAt = Number.NEGATIVE_INFINITY;
  let expiredAt = Number.NEGATIVE_INFINITY;

  const raiseIn = (work: (sql: Sql) => Promise<Finding[]>): Promise<void> =>
    database.transaction(work).then(telemetry.raised);

  const versions = watchVersions({
    ledger,
    settings: () => current().builtin.WorseVersion,
    scores: dependencies.scores,
    raiseIn: (work) => raiseIn(async (sql) => raise(sql, await work(sql))),
    now,
  });
  let comparing: Promise<unknown> | undefined;

  /** A comparison can take a second, for which the other checks must not wait. */
  function compareVersions(): Promise<unknown> {
    comparing ??= versions
      .check()
      .catch(telemetry.faulted)
      .finally(() => (comparing = undefined));
    return comparing;
  }

  /** Raises these findings, and resolves all others that the check named `watch` found before. */
  async function reconcile(watch: string, findings: readonly Finding[]): Promise<void> {
    const watched = await watchedKeys(database, watch);
    if (findings.length === 0 && watched.length === 0) return;
    const holding = new Set(findings.map(digestOf));
    const ended = watched.filter((digest) => !holding.has(digest));
    await raiseIn(async (sql) => {
      await resolveKeys(sql, ended, now());
      const raised = await raise(sql, findings, watch);
      await confirmWatch(sql, watch, now(), now() - MINUTE_MS);
      return raised;
    });
  }

  async function raiseCredentials(): Promise<void> {
    const waiting = [...credentials.values()].filter((found) => found !== undefined);
    if (waiting.length === 0) return;
    await raiseIn((sql) => raise(sql, waiting));
    for (const { key = '' } of waiting) credentials.set(key, undefined);
  }

  async function checkStalls(settings: BuiltinSettings['SessionStalled']): Promise<void> {
    stallsCheckedAt = now();
    const findings = (await listStalled(settings, ledger, now())).map((stalled) => stalled.finding);
    stalledSessions = new Set(findings.map(({ session_id }) => session_id));
    await reconcile('stalled', findings);
  }

  async function expire(): Promise<void> {
    expiredAt = now();
    await database.transaction(async (sql) => {
      await resolveKeys(sql, await unconfirmedKeys(sql, now() - UNCONFIRMED_MS), now());
      await expireAlerts(sql, ledger.health().expiredBefore, now() - KEY_LIFE_MS);
      await expireClosings(sql, ledger.health().expiredBefore);
    });
    // A transaction of its own: commits lock spend before alerts, and the other order could deadlock.
    await database.transaction((sql) => expireSpend(sql, now()));
    await database.transaction((sql) => expireVersions(sql, ledger.health().expiredBefore));
  }

  return {
    async run(everything) {
      const { builtin, budgets } = current();
      const mustExpire = everything || now() - expiredAt >= MINUTE_MS;
      await raiseCredentials();
      const exporters = exporterHealth();
      await reconcile(`backlog ${instance}`, [
        ...findBacklogs(builtin.ExporterBacklog, exporters, instance, now()),
        ...findDrops(builtin.ExporterDroppedData, exporters, instance, now()),
        ...findSizeCap(builtin.LedgerAtSizeCap, ledger.health()),
      ]);
      if (mustExpire || now() - stallsCheckedAt >= stallCheckInterval(builtin.SessionStalled)) {
        await checkStalls(builtin.SessionStalled);
      }
      if ((await statusesDue(database, now())).length > 0) {
        await raiseIn(async (sql) => onLevels(sql, await rollBudgets(sql, budgets, now())));
      }
      if (mustExpire) await expire();
      const compared = compareVersions();
      if (everything) await compared.then(compareVersions);
    },

    idle: async () => comparing,

    notice(changes) {
      versions.notice(changes);
      if (stalledSessions.size > 0 && changes.some(({ run }) => stalledSessions.has(run.session_id))) {
        stallsCheckedAt = Number.NEGATIVE_INFINITY;
      }
    },

    credentialMasked(service, detector) {
      // Such telemetry has no identity by which to know a resend, so it alerts once an hour.
      const hour = Math.floor(now() / HOUR_MS);
      if (hour !== credentialHour) for (const [key, waiting] of credentials) if (!waiting) credentials.delete(key);
      credentialHour = hour;
      const key = JSON.stringify([service, detector, hour]);
      const settings = current().builtin.CredentialInTelemetry;
      if (!settings.enabled || credentials.has(key) || credentials.size >= MAX_WAITING_CREDENTIALS) return false;
      credentials.set(
        key,
        finding('CredentialInTelemetry', settings, credentialSummary(service, detector), { service, key }),
      );
      return true;
    },
  };
}
