// What the alerting says about itself, in the log and in metrics.
import { Counter, Gauge } from 'prom-client';
import type { Sql } from '../ledger/sql.js';
import type { Observability } from '../observability.js';
import type { Finding } from './alert.js';
import type { Failure } from './delivery/post.js';
import { printable } from './rules/findings.js';
import type { RuleProblem } from './rules/rules.js';
import { firingByName } from './tables.js';

const REPEAT_WARNING_MS = 10 * 60_000;

export interface Telemetry {
  ruleProblem(problem: RuleProblem): void;
  raised(findings: readonly Finding[]): void;
  delivered(destination: string, alerts: number, failure: Failure | undefined): void;
  /** Work in the background failed, and will be tried again. */
  faulted(error: unknown): false;
}

export function createTelemetry({ log, registry }: Observability, sql: Sql, now: () => number): Telemetry {
  const registers = [registry];
  const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new Counter({ name, help, labelNames, registers });
  const raised = counter('agentcol_alerts_total', 'Occurrences that raised an alert or were counted in one.', 'name');
  const deliveries = counter(
    'agentcol_alert_deliveries_total',
    'Alerts sent, failed and to be retried, or dropped.',
    'destination',
    'result',
  );
  const untracked = counter(
    'agentcol_alert_rule_untracked_total',
    'State changes of a key that a rule reads, without its value.',
    'rule',
    'key',
  );

  // A rule may fail on every action, and prom-client's inc() is too slow for that.
  const newFailures = new Map<string, number>();
  const failures: Counter = new Counter({
    name: 'agentcol_alert_rule_errors_total',
    help: 'Actions on which a rule failed.',
    labelNames: ['rule'],
    registers,
    collect() {
      for (const [rule, count] of newFailures) failures.inc({ rule }, count);
      newFailures.clear();
    },
  });

  const firing: Gauge = new Gauge({
    name: 'agentcol_alerts_firing',
    help: 'Alerts that are firing.',
    labelNames: ['name'],
    registers,
    async collect() {
      const rows = await firingByName(sql, now()).catch(() => []);
      firing.reset();
      for (const { name, alerts } of rows) firing.set({ name }, alerts);
    },
  });

  const warnedAt = new Map<string, number>();
  function isNews(topic: string): boolean {
    if (now() - (warnedAt.get(topic) ?? Number.NEGATIVE_INFINITY) < REPEAT_WARNING_MS) return false;
    warnedAt.set(topic, now());
    return true;
  }

  return {
    raised(findings) {
      for (const { name } of findings) raised.inc({ name });
    },
    ruleProblem({ rule, failure, untrackedKey: key }) {
      if (failure !== undefined) {
        newFailures.set(rule, (newFailures.get(rule) ?? 0) + 1);
        if (isNews(rule)) log.warn({ rule }, `The rule ${rule} failed on an action: ${printable(failure)}`);
        return;
      }
      untracked.inc({ rule, key });
      if (!isNews(`${rule}\n${key}`)) return;
      const remedy = "Add the key to the agent's trackState.";
      log.warn(
        { rule, key },
        `The rule ${rule} reads the state key ${key}, which arrives untracked, without its value. ${remedy}`,
      );
    },
    delivered(destination, alerts, failure) {
      const result = failure ? (failure.permanent ? 'dropped' : 'failed') : 'sent';
      deliveries.inc({ destination, result }, alerts);
      if (!failure) {
        if (warnedAt.delete(`failed\n${destination}`)) log.info(`Alerts reach ${destination} again`);
      } else if (isNews(`${result}\n${destination}`)) {
        const next = failure.permanent ? 'The alert is dropped' : 'Retrying';
        log.warn({ destination }, `Could not send an alert to ${destination}: ${failure.problem}. ${next}.`);
      }
    },
    faulted(error) {
      if (isNews('\n')) log.error({ err: error }, 'Alerting could not use the database, and will try again');
      return false;
    },
  };
}
