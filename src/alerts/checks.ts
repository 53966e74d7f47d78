// The work that the passing of time brings: conditions to raise and resolve, windows to roll, rows to expire.
import type { RunChange } from '../actions/change.js';
import type { Budgets } from '../budgets/enforce.js';
import { expireSpend, standingsToReview } from '../budgets/tables.js';
import type { BuiltinSettings } from '../config/alerts.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Sql } from '../ledger/sql.js';
import type { Finding } from './alert.js';
import { digestOf } from './raise.js';
import { credentialSummary } from './rules/builtins.js';
import { type Backlog, findBacklogs, findStalledSessions, stallCheckInterval } from './rules/conditions.js';
import { finding } from './rules/findings.js';
import { confirmWatch, expireAlerts, resolveKeys, unconfirmedKeys, watchedKeys } from './tables.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
/** A condition that no collector has confirmed for this long is over: the one that found it has gone. */
const UNCONFIRMED_MS = 10 * MINUTE_MS;
/** How long after its alert has ended a key still keeps the same finding from being raised. */
const KEY_LIFE_MS = 24 * HOUR_MS;
const MAX_WAITING_CREDENTIALS = 1000;

export interface CheckDependencies {
  readonly ledger: Pick<Ledger, 'database' | 'waitingSessions'>;
  readonly current: () => { readonly builtin: BuiltinSettings; readonly budgets: Budgets };
  readonly raise: (sql: Sql, findings: readonly Finding[], watch?: string) => Promise<void>;
  readonly exporterHealth: () => readonly Backlog[];
  readonly instance: string;
  readonly retentionMs: number;
  readonly now: () => number;
}

export interface Checks {
  /** Does what is due, or with `everything` all of it. */
  run(everything: boolean): Promise<void>;
  /** Brings the next look at stalled sessions forward if a commit touched one. */
  notice(changes: readonly RunChange[]): void;
  /** True when it is news, and waits for the next run. */
  credentialMasked(service: string, detector: string): boolean;
}

export function createChecks({
  ledger,
  current,
  raise,
  exporterHealth,
  instance,
  retentionMs,
  now,
}: CheckDependencies): Checks {
  const { database } = ledger;
  const credentials = new Map<string, Finding | undefined>();
  let credentialHour = 0;
  let stalledSessions = new Set<string | undefined>();
  let stallsCheckedAt = Number.NEGATIVE_INFINITY;
  let expiredAt = Number.NEGATIVE_INFINITY;

  /** Makes the firing conditions of a watch be exactly these. */
  async function reconcile(watch: string, findings: readonly Finding[]): Promise<void> {
    if (findings.length === 0 && (await watchedKeys(database, watch)).length === 0) return;
    const holding = new Set(findings.map(({ name, key = '' }) => digestOf(name, key)));
    await database.transaction(async (sql) => {
      await resolveKeys(
        sql,
        (await watchedKeys(sql, watch)).filter((digest) => !holding.has(digest)),
        now(),
      );
      await confirmWatch(sql, watch, now(), now() - MINUTE_MS);
      await raise(sql, findings, watch);
    });
  }

  async function raiseCredentials(): Promise<void> {
    const waiting = [...credentials].filter(([, found]) => found !== undefined);
    if (waiting.length === 0) return;
    await database.transaction((sql) =>
      raise(
        sql,
        waiting.map(([, found]) => found as Finding),
      ),
    );
    for (const [key] of waiting) credentials.set(key, undefined);
  }

  async function checkStalls(settings: BuiltinSettings['SessionStalled']): Promise<void> {
    stallsCheckedAt = now();
    const findings = await findStalledSessions(settings, ledger, now());
    stalledSessions = new Set(findings.map(({ session_id }) => session_id));
    await reconcile('stalled', findings);
  }

  async function expire(sql: Sql): Promise<void> {
    expiredAt = now();
    await resolveKeys(sql, await unconfirmedKeys(sql, now() - UNCONFIRMED_MS), now());
    await expireAlerts(sql, now() - Math.ceil(retentionMs), now() - KEY_LIFE_MS);
    await expireSpend(sql, now());
  }

  return {
    async run(everything) {
      const { builtin, budgets } = current();
      const mustExpire = everything || now() - expiredAt >= MINUTE_MS;
      await raiseCredentials();
      await reconcile(`backlog ${instance}`, findBacklogs(builtin.ExporterBacklog, exporterHealth(), instance, now()));
      if (mustExpire || now() - stallsCheckedAt >= stallCheckInterval(builtin.SessionStalled)) {
        await checkStalls(builtin.SessionStalled);
      }
      if ((await standingsToReview(database, now())).length > 0) {
        await database.transaction(async (sql) => raise(sql, await budgets.roll(sql, now())));
      }
      if (mustExpire) await database.transaction(expire);
    },

    notice(changes) {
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
