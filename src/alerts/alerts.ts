// The wiring of alerts and budgets. Findings are stored inside the ledger's transaction, and sent after it.
import { hostname } from 'node:os';
import type { RunChange } from '../actions/change.js';
import { backfillSpend } from '../budgets/backfill.js';
import { type BudgetControl, createBudgetControl } from '../budgets/control.js';
import { adoptBudgets, chargeBudgets, eraseSpend, type LevelChange } from '../budgets/enforce.js';
import { createGuard, type Guard, type GuardDependencies } from '../budgets/guard.js';
import { AGENT_DAY, windowId, windowsOf } from '../budgets/spend.js';
import { createBudgetTables } from '../budgets/tables.js';
import { type Budget, toBudgets } from '../budgets/usage.js';
import { type AlertSettings, type BuiltinSettings, checkBudgetLabels } from '../config/alerts.js';
import type { Services } from '../config/roles.js';
import type { ScoreSettings } from '../config/scores.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Sql } from '../ledger/sql.js';
import { stepBefore } from '../ledger/waiting.js';
import type { Observability } from '../observability.js';
import { lastAdopted, noteAdopted } from './adopted.js';
import type { Finding, SignOff } from './alert.js';
import { createChecks } from './checks.js';
import { createDestinations, LOG_DESTINATION } from './delivery/destinations.js';
import type { Links } from './delivery/messages.js';
import { redirectDeliveries } from './delivery/outbox.js';
import { createSender, type Sender } from './delivery/sender.js';
import { createEscalations, type Escalations } from './escalations.js';
import { type AlertReader, createAlertReader } from './list.js';
import { digestOf, type Routing, raiseAlerts } from './raise.js';
import { budgetFindings, endedBudgetFindings } from './rules/budget-levels.js';
import { applyBuiltins } from './rules/builtins.js';
import type { Backlog } from './rules/conditions.js';
import { createOpenRuns, type RunUpdate } from './rules/open-runs.js';
import { applyRule, compileRules, type Rule, type RuleProblem } from './rules/rules.js';
import { findIllegalTransitions } from './rules/transitions.js';
import { findUnpricedSpend } from './rules/unpriced.js';
import { acknowledgeAlert, type Signature } from './sign-off.js';
import { createAlertTables, eraseAlerts, lockAlerts, resolveKeys } from './tables.js';
import { createTelemetry } from './telemetry.js';

const TICK_MS = 1000;

export interface AlertDependencies extends Observability, Pick<GuardDependencies, 'price' | 'reached' | 'labels'> {
  readonly ledger: Ledger;
  readonly scores: ScoreSettings;
  readonly links: () => Links;
  readonly exporterHealth: () => readonly Backlog[];
  /** Runs inside the transaction that raises them. */
  readonly onRaised?: (sql: Sql, findings: readonly Finding[]) => Promise<void>;
  /** The services that tokens for only some services send for. */
  readonly teamServices?: readonly string[];
  /** Tells this collector from others on the same database, and should outlast a restart. The host name unless given. */
  readonly instance?: string;
  /** Runs the work while the ledger takes nothing from the queue. */
  readonly betweenCommits?: (work: () => Promise<void>) => Promise<void>;
  readonly now?: () => number;
}

export interface Alerts extends BudgetControl, Guard, AlertReader, Escalations {
  /** Undefined when there is no such alert. */
  acknowledge(id: string, signature: Signature, services?: Services): Promise<SignOff | undefined>;
  /** For a credential masked in telemetry that is no action. */
  reportCredentials(service: string, detector: string): void;
  /** Rejects with a `SettingError`, and then changes nothing. */
  reload(settings: AlertSettings, teamServices?: readonly string[]): Promise<void>;
  /** Runs the timed checks and sends what is due, as happens by itself every second. */
  check(): Promise<void>;
  close(): Promise<void>;
}

/** All that a reload replaces. */
interface Setup {
  readonly rules: readonly Rule[];
  readonly builtin: BuiltinSettings & Pick<AlertDependencies, 'scores'>;
  readonly budgets: readonly Budget[];
  readonly routing: Routing;
  readonly senders: readonly Sender[];
}

/** What a review changes in memory. Its transaction may yet be rolled back and tried again. */
interface Reviewed {
  readonly raised: readonly Finding[];
  readonly problems: readonly RuleProblem[];
  readonly updates: readonly RunUpdate[];
}

/** Start it before the ledger follows the queue, so that it reviews every commit. */
export async function startAlerts(settings: AlertSettings, dependencies: AlertDependencies): Promise<Alerts> {
  const { ledger, labels, log, links, instance = hostname(), betweenCommits = (work) => work() } = dependencies;
  const { database } = ledger;
  const now = (): number => Math.floor((dependencies.now ?? Date.now)());
  await createAlertTables(database);
  await createBudgetTables(database);
  const telemetry = createTelemetry(dependencies, database, now);
  const openRuns = createOpenRuns();
  /** By the first change of their commit. */
  const uncommitted = new WeakMap<RunChange, Reviewed>();

  async function prepare(next: AlertSettings, teamServices: readonly string[] = []): Promise<Setup> {
    checkBudgetLabels(next.budgets, labels);
    const rules = await compileRules(next.rules, labels);
    const destinations = await createDestinations(next.notify, log);
    return {
      rules,
      builtin: { ...next.builtin, scores: dependencies.scores },
      budgets: toBudgets(next.budgets, teamServices),
      routing: { ...next, destinations },
      senders: destinations.map((destination) => createSender(destination, { database, links, telemetry, now })),
    };
  }
  let setup = await prepare(settings, dependencies.teamServices);

  async function raise(sql: Sql, findings: readonly Finding[], watch?: string): Promise<Finding[]> {
    const raised = await raiseAlerts(sql, findings, setup.routing, now(), watch);
    if (raised.length > 0) await dependencies.onRaised?.(sql, raised);
    return raised;
  }

  async function onLevels(sql: Sql, levels: readonly LevelChange[], findings: Finding[] = []): Promise<Finding[]> {
    await resolveKeys(sql, endedBudgetFindings(levels).map(digestOf), now());
    return raise(sql, findings.concat(budgetFindings(setup.builtin, levels)));
  }

  async function review(changes: readonly RunChange[], sql: Sql): Promise<void> {
    if (!changes[0]) return;
    const { rules, builtin, budgets } = setup;
    const findings: Finding[] = [];
    const problems: RuleProblem[] = [];
    const updates: RunUpdate[] = [];
    for (const change of changes) {
      const update = applyBuiltins(builtin, change, openRuns.get(change.run.id), findings);
      if (update) updates.push(update);
      for (const rule of rules) applyRule(rule, change, findings, problems);
    }
    const moves = await findIllegalTransitions(builtin.IllegalTransition, changes, (sessionId, time) =>
      stepBefore(sql, sessionId, time),
    );
    const found = findings.concat(moves, findUnpricedSpend(builtin.BudgetUnpriced, budgets, changes));
    const raised = await onLevels(sql, await chargeBudgets(sql, budgets, changes, now()), found);
    uncommitted.set(changes[0], { raised, problems, updates });
  }

  const deliver = (): Promise<unknown> => Promise.all(setup.senders.map((sender) => sender.deliver()));

  function afterCommit(changes: readonly RunChange[]): void {
    const reviewed = changes[0] && uncommitted.get(changes[0]);
    if (!reviewed) return;
    for (const update of reviewed.updates) openRuns.apply(update);
    for (const problem of reviewed.problems) telemetry.ruleProblem(problem);
    telemetry.raised(reviewed.raised);
    checks.notice(changes);
    if (reviewed.raised.length > 0) void deliver();
  }

  const checks = createChecks({ ...dependencies, current: () => setup, raise, onLevels, telemetry, instance, now });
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

  /** If it fails, the next start or reload tries again. */
  async function backfillNewWindows(): Promise<void> {
    const windows = windowsOf(setup.budgets);
    const known = (await lastAdopted(database, instance, 'window')).add(windowId(AGENT_DAY));
    for (const window of windows)
      if (!known.has(windowId(window)) && (await ledger.head()) > 0) await backfillSpend(ledger, window, now());
    await database.transaction((sql) => noteAdopted(sql, instance, 'window', windows.map(windowId)));
  }

  async function adoptDestinations(sql: Sql): Promise<void> {
    const { destinations } = setup.routing;
    const ids = destinations.map(({ id }) => id);
    await lockAlerts(sql);
    const known = (await lastAdopted(sql, instance, 'destination')).add(LOG_DESTINATION);
    const added = destinations.filter(({ id }) => !known.has(id));
    await redirectDeliveries(sql, ids, added);
    await noteAdopted(sql, instance, 'destination', ids);
  }

  async function adopt(): Promise<void> {
    await database.transaction(adoptDestinations);
    await database
      .transaction(async (sql) => onLevels(sql, await adoptBudgets(sql, setup.budgets, now())))
      .then(telemetry.raised);
  }
  const closeSenders = ({ senders }: Setup): Promise<unknown> => Promise.all(senders.map((sender) => sender.close()));

  ledger.onReview(review);
  ledger.onForget(async (erased, sql) => {
    await onLevels(sql, await eraseSpend(sql, erased, now()));
    await eraseAlerts(sql, erased);
  });
  const stopListening = ledger.onCommit(afterCommit);
  await backfillNewWindows().catch(telemetry.faulted);
  await adopt();
  // The first check waits for the ledger to catch up with the queue and for the links to be known.
  timer = setTimeout(tick, TICK_MS, false).unref();

  const budgets = (): readonly Budget[] => setup.budgets;
  return {
    ...createBudgetControl({ ledger, budgets, onLevels, now }),
    ...createGuard({ ...dependencies, sql: database, budgets, now }),
    ...createAlertReader({ ledger, builtin: () => setup.builtin, links, now }),
    ...createEscalations(ledger, now),
    acknowledge: (id, signature, services) => acknowledgeAlert(database, id, { ...signature, time: now() }, services),
    reportCredentials(service, detector) {
      if (checks.credentialMasked(service, detector)) void tick(false);
    },
    async reload(next, teamServices) {
      const [before, after] = [setup, await prepare(next, teamServices)];
      await betweenCommits(async () => {
        setup = after;
        await backfillNewWindows().catch(telemetry.faulted);
      });
      await closeSenders(before);
      await adopt();
    },
    async check() {
      await tick(true);
      await deliver();
    },
    async close() {
      closed = true;
      stopListening();
      await checking;
      await checks.idle();
      clearTimeout(timer);
      await closeSenders(setup);
    },
  };
}
