// The wiring of alerts and budgets. Findings are stored inside the ledger's transaction, and sent after it.
import { hostname } from 'node:os';
import type { RunChange } from '../actions/change.js';
import type { Pricer } from '../actions/price.js';
import { type Budgets, createBudgets, dropStandings } from '../budgets/enforce.js';
import { createGuard, type GuardDependencies } from '../budgets/guard.js';
import { createBudgetTables, forgetSpend } from '../budgets/tables.js';
import type { AlertSettings, BuiltinSettings } from '../config/alerts.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Sql } from '../ledger/sql.js';
import type { AnswerEvents, BudgetState } from '../net/budget-protocol.js';
import type { Observability } from '../observability.js';
import type { Finding } from './alert.js';
import { createChecks } from './checks.js';
import { type Control, createControl } from './control.js';
import { createDestinations } from './delivery/destinations.js';
import type { Links } from './delivery/messages.js';
import { createSender, type Sender } from './delivery/sender.js';
import { type Routing, raiseAlerts } from './raise.js';
import { applyBuiltins } from './rules/builtins.js';
import type { Backlog } from './rules/conditions.js';
import { applyRule, compileRules, type Rule } from './rules/rules.js';
import { findIllegalTransitions } from './rules/transitions.js';
import { createAlertTables, forgetAlerts } from './tables.js';
import { createTelemetry } from './telemetry.js';

const TICK_MS = 1000;

export interface AlertDependencies extends Observability {
  readonly ledger: Ledger;
  readonly price: Pricer;
  readonly reached: GuardDependencies['reached'];
  readonly links: () => Links;
  readonly exporterHealth: () => readonly Backlog[];
  /** How long an alert is kept after it has ended. */
  readonly retentionMs: number;
  /** Tells this collector from others on the same database, and should outlast a restart. The host name unless given. */
  readonly instance?: string;
  readonly now?: () => number;
}

export interface Alerts extends Control {
  readonly answerEvents: AnswerEvents;
  readonly budgetState: BudgetState;
  /** For a credential masked in telemetry that is no action. */
  reportCredentials(service: string, detector: string): void;
  /** Rejects with a `SettingError`, and then changes nothing. */
  reload(settings: AlertSettings): Promise<void>;
  /** Runs the timed checks and sends what is due, as happens by itself every second. */
  check(): Promise<void>;
  close(): Promise<void>;
}

/** All that a reload replaces. */
interface Setup {
  readonly rules: readonly Rule[];
  readonly builtin: BuiltinSettings;
  readonly budgets: Budgets;
  readonly routing: Routing;
  readonly senders: readonly Sender[];
}

/** Start it before the ledger follows the queue, so that it reviews every commit. */
export async function startAlerts(settings: AlertSettings, dependencies: AlertDependencies): Promise<Alerts> {
  const { ledger, log, links, instance = hostname() } = dependencies;
  const { database } = ledger;
  const now = (): number => Math.floor((dependencies.now ?? Date.now)());
  await createAlertTables(database);
  await createBudgetTables(database);
  const telemetry = createTelemetry(dependencies, database, now);
  let hasNews = false;

  async function prepare(next: AlertSettings): Promise<Setup> {
    const rules = await compileRules(next.rules);
    const destinations = await createDestinations(next.notify, log);
    return {
      rules,
      builtin: next.builtin,
      budgets: createBudgets(next),
      routing: { ...next, destinations },
      senders: destinations.map((destination) => createSender(destination, { database, links, telemetry, now })),
    };
  }
  let setup = await prepare(settings);

  async function raise(sql: Sql, findings: readonly Finding[], watch?: string): Promise<void> {
    if (findings.length === 0) return;
    const raised = await raiseAlerts(sql, findings, setup.routing, now(), watch);
    telemetry.raised(raised);
    hasNews ||= raised.length > 0;
  }

  async function review(changes: readonly RunChange[], sql: Sql): Promise<void> {
    const { rules, builtin, budgets } = setup;
    const findings: Finding[] = [];
    for (const change of changes) {
      applyBuiltins(builtin, change, findings);
      for (const rule of rules) applyRule(rule, change, findings, telemetry);
    }
    const moves = await findIllegalTransitions(builtin.IllegalTransition, changes, sql);
    await raise(sql, findings.concat(moves, await budgets.charge(sql, changes, now())));
  }

  const deliver = (): Promise<unknown> => {
    hasNews = false;
    return Promise.all(setup.senders.map((sender) => sender.deliver()));
  };

  const checks = createChecks({ ...dependencies, current: () => setup, raise, instance, now });
  let checking: Promise<unknown> = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;
  let closed = false;

  /** A slow destination must not hold up the next check, so deliveries are not part of the chain. */
  function tick(everything: boolean): Promise<unknown> {
    checking = checking.then(async () => {
      if (closed) return;
      await checks.run(everything).catch(telemetry.faulted);
      void deliver();
      clearTimeout(timer);
      timer = setTimeout(tick, TICK_MS, false).unref();
    });
    return checking;
  }

  const adoptBudgets = (): Promise<void> =>
    database.transaction(async (sql) => raise(sql, await setup.budgets.adopt(sql, now())));
  const closeSenders = ({ senders }: Setup): Promise<unknown> => Promise.all(senders.map((sender) => sender.close()));

  await adoptBudgets();
  ledger.onReview(review);
  ledger.onForget(async ({ traceIds, sessionIds }, sql) => {
    await dropStandings(sql, await forgetSpend(sql, traceIds, sessionIds), now());
    await forgetAlerts(sql, traceIds, sessionIds);
  });
  const stopListening = ledger.onCommit((changes) => {
    checks.notice(changes);
    if (hasNews) void deliver();
  });
  // The first check waits for the ledger to catch up with the queue and for the links to be known.
  timer = setTimeout(tick, TICK_MS, false).unref();

  return {
    ...createControl(ledger, () => setup.budgets, links, now),
    ...createGuard({ ...dependencies, sql: database, budgets: () => setup.budgets.all, now }),
    reportCredentials(service, detector) {
      if (checks.credentialMasked(service, detector)) void tick(false);
    },
    async reload(next) {
      const [before, after] = [setup, await prepare(next)];
      setup = after;
      await closeSenders(before);
      await adoptBudgets();
    },
    async check() {
      await tick(true);
      await deliver();
    },
    async close() {
      closed = true;
      stopListening();
      await checking;
      clearTimeout(timer);
      await closeSenders(setup);
    },
  };
}
