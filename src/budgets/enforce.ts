// Holds spend against the budgets: warns, pauses, and lets go again as the window rolls on.
import type { RunChange } from '../actions/change.js';
import { roundUsd } from '../actions/summarise.js';
import type { BudgetLevel, BudgetReport, Finding, Origin, Target } from '../alerts/alert.js';
import { digestOf } from '../alerts/raise.js';
import { formatDuration } from '../alerts/rules/conditions.js';
import { finding, originOf, sentence } from '../alerts/rules/findings.js';
import { resolveKeys } from '../alerts/tables.js';
import type { AlertSettings } from '../config/alerts.js';
import type { Sql } from '../ledger/sql.js';
import { AGENT_DAY, expiryOf, type Slice, sliceSpend, type Window } from './spend.js';
import {
  addSpend,
  removeStanding,
  type Standing,
  saveStanding,
  spentBy,
  standingsNamed,
  standingsOutside,
  standingsToReview,
  topSpenders,
} from './tables.js';
import { type Budget, covers, levelOf, toBudget, type Use, usesOf } from './usage.js';

const ALERT_OF_LEVEL = { warning: 'BudgetWarning', exceeded: 'BudgetExceeded' } as const;
const REPORTED_SUBJECTS = 20;
/** How many of its largest spenders a budget is held against when it is new. The others follow with their next call. */
const ADOPTED_SUBJECTS = 1000;

const keyOf = ({ budget, subject }: Standing): string => `${budget} ${subject}`;

function formatAmount(amount: number, unit: Budget['unit']): string {
  const digits = amount < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  const number = amount.toLocaleString('en-US', digits);
  return unit === 'usd' ? `$${number}` : `${number} tokens`;
}

/** Ends the alerts of the levels above `level`. */
function resolveAbove(sql: Sql, standing: Standing, level: BudgetLevel, now: number): Promise<void> {
  const names = level === 'ok' ? Object.values(ALERT_OF_LEVEL) : level === 'warning' ? [ALERT_OF_LEVEL.exceeded] : [];
  return resolveKeys(
    sql,
    names.map((name) => digestOf(name, keyOf(standing))),
    now,
  );
}

export async function dropStandings(sql: Sql, standings: readonly Standing[], now: number): Promise<void> {
  for (const standing of standings) {
    await resolveAbove(sql, standing, 'ok', now);
    await removeStanding(sql, standing);
  }
}

/** Each step runs inside a transaction and resolves with the alerts to raise. */
export interface Budgets {
  readonly all: readonly Budget[];
  /** Records a commit's spend. */
  charge(sql: Sql, changes: readonly RunChange[], now: number): Promise<Finding[]>;
  /** Looks again at the subjects whose oldest spend has left the window. */
  roll(sql: Sql, now: number): Promise<Finding[]>;
  /** Lets go of what earlier budgets held, and holds these against the spend so far. */
  adopt(sql: Sql, now: number): Promise<Finding[]>;
  /** Gives a paused target a fresh allowance. Resolves with the number of budgets that had paused it. */
  forgive(sql: Sql, target: Target, now: number): Promise<number>;
  report(sql: Sql, now: number): Promise<BudgetReport[]>;
}

export function createBudgets({ budgets, builtin }: Pick<AlertSettings, 'budgets' | 'builtin'>): Budgets {
  const byId = new Map(budgets.map(toBudget).map((budget) => [budget.id, budget]));
  const all = [...byId.values()];
  const windows = new Map<string, Window>(
    [AGENT_DAY, ...all].map((window) => [`${window.scope} ${window.window_ms}`, window]),
  );

  function announce(
    budget: Budget,
    { standing, used }: Use,
    level: 'warning' | 'exceeded',
    cause: Slice['cause'],
  ): Finding[] {
    const name = ALERT_OF_LEVEL[level];
    if (!builtin[name].enabled) return [];
    const subjectAs = { agent: 'agent', session: 'session_id', run: 'run_id' }[budget.scope];
    const origin: Origin = cause
      ? originOf(cause.action, cause.change.run)
      : { service: budget.service || undefined, agent: budget.agent || undefined, [subjectAs]: standing.subject };
    const who =
      budget.scope === 'agent' ? standing.subject : `A ${budget.scope}${origin.agent ? ` of ${origin.agent}` : ''}`;
    const [spent, limit] = [formatAmount(used, budget.unit), formatAmount(budget.limit, budget.unit)];
    const outcome = level === 'exceeded' && budget.pauses ? ' and is paused' : '';
    const summary = sentence`${who} has used ${spent} of its ${limit} per ${formatDuration(budget.window_ms)}${outcome}.`;
    return [finding(name, builtin[name], summary, { ...origin, key: keyOf(standing), lasts: true })];
  }

  async function assess(
    sql: Sql,
    budget: Budget,
    causes: ReadonlyMap<string, Slice['cause']>,
    now: number,
  ): Promise<Finding[]> {
    const subjects = [...causes.keys()];
    const findings: Finding[] = [];
    for (const use of subjects.length > 0 ? await usesOf(sql, budget, subjects, now) : []) {
      const { standing, used, firstExpiry } = use;
      const level = levelOf(budget, used);
      const cause = causes.get(standing.subject);
      if (level !== standing.level) {
        await resolveAbove(sql, standing, level, now);
        const hasRisen = level === 'exceeded' || standing.level === 'ok';
        if (level !== 'ok' && hasRisen) findings.push(...announce(budget, use, level, cause));
      }
      if (level === 'ok' && standing.forgiven_until <= now) {
        if (standing.review_at > 0) await removeStanding(sql, standing);
        continue;
      }
      const run = budget.scope === 'run' ? cause?.change.run : undefined;
      await saveStanding(sql, {
        ...standing,
        known_as: run ? (run.invocation_id ?? run.trace_id) : standing.known_as,
        level,
        paused_at: level === 'exceeded' && budget.pauses ? (standing.paused_at ?? now) : null,
        review_at: firstExpiry ?? standing.forgiven_until,
      });
    }
    return findings;
  }

  const reassess = (sql: Sql, budget: Budget, rows: readonly { subject: string }[], now: number): Promise<Finding[]> =>
    assess(sql, budget, new Map(rows.map(({ subject }) => [subject, undefined])), now);

  async function forEachBudget(step: (budget: Budget) => Promise<Finding[]>): Promise<Finding[]> {
    let findings: Finding[] = [];
    for (const budget of all) findings = findings.concat(await step(budget));
    return findings;
  }

  return {
    all,

    async charge(sql, changes, now) {
      const slices = [...windows.values()].flatMap((window) => sliceSpend(changes, window, now));
      if (slices.length === 0) return [];
      await addSpend(sql, slices);
      return forEachBudget((budget) => {
        const causes = new Map<string, Slice['cause']>();
        for (const { scope, window_ms, service, agent, subject, cause } of slices) {
          const counts = scope === budget.scope && window_ms === budget.window_ms && covers(budget, service, agent);
          if (counts) causes.set(subject, cause ?? causes.get(subject));
        }
        return assess(sql, budget, causes, now);
      });
    },

    async roll(sql, now) {
      const due = await standingsToReview(sql, now);
      // A budget that this collector lacks is another's, or was, so its standings last only while their spend does.
      await dropStandings(
        sql,
        due.filter(({ budget }) => !byId.has(budget)),
        now,
      );
      return forEachBudget((budget) =>
        reassess(
          sql,
          budget,
          due.filter((row) => row.budget === budget.id),
          now,
        ),
      );
    },

    async adopt(sql, now) {
      await dropStandings(sql, await standingsOutside(sql, [...byId.keys()]), now);
      return forEachBudget(async (budget) => {
        const spenders = await topSpenders(sql, budget, budget.unit, now, ADOPTED_SUBJECTS);
        return reassess(
          sql,
          budget,
          spenders.filter((spent) => roundUsd(spent[budget.unit]) >= budget.warnAt),
          now,
        );
      });
    },

    async forgive(sql, { scope, id, service }, now) {
      let lifted = 0;
      for (const standing of await standingsNamed(sql, scope, [id])) {
        const budget = byId.get(standing.budget);
        if (!budget || standing.paused_at === null || (service !== undefined && standing.service !== service)) continue;
        const until = expiryOf(now, budget.window_ms);
        const [latest] = await spentBy(sql, budget, [standing.subject], until - 1);
        const fresh = { level: 'ok', paused_at: null, forgiven_until: until, review_at: until };
        await saveStanding(sql, { ...standing, ...fresh, forgiven: latest?.[budget.unit] ?? 0 });
        await resolveAbove(sql, standing, 'ok', now);
        lifted++;
      }
      return lifted;
    },

    async report(sql, now) {
      const reports: BudgetReport[] = [];
      for (const budget of all) {
        const { scope, agent, service, unit, limit, window_ms } = budget;
        const subjects = (await topSpenders(sql, budget, unit, now, REPORTED_SUBJECTS)).map(({ subject }) => subject);
        if (scope === 'agent' && agent !== '' && subjects.length === 0) subjects.push(agent);
        const uses = await usesOf(sql, budget, subjects, now);
        const use = uses.map(({ standing, used }) => ({
          id: standing.subject,
          used,
          level: levelOf(budget, used),
          paused: standing.paused_at !== null,
        }));
        reports.push({
          each: scope,
          agent: agent || undefined,
          service: service || undefined,
          unit,
          limit,
          per_ms: window_ms,
          use,
        });
      }
      return reports;
    },
  };
}
