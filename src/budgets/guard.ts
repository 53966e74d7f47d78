// Answers agents on the ingest port: what they have spent, and whether they are paused.
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pricer } from '../actions/price.js';
import { roundUsd } from '../actions/summarise.js';
import type { Pause } from '../alerts/alert.js';
import type { Sql } from '../ledger/sql.js';
import type { AnswerEvents, BudgetQuery, BudgetState, EventSpend, ListedPause, Scope } from '../net/budget-protocol.js';
import { type PricedEvent, priceEvents } from './event-costs.js';
import { AGENT_DAY } from './spend.js';
import { listPauses, type PauseRow, pausesNamed, spentBy } from './tables.js';
import { type Budget, covers, usesOf } from './usage.js';

const LEDGER_WAIT_MS = 1000;
/** After that wait the database may be away altogether, and the answer comes from memory. */
const DATABASE_WAIT_MS = 200;
const MAX_REMEMBERED_AGENTS = 10_000;
export const MAX_LISTED_PAUSES = 1000;

export interface GuardDependencies {
  readonly sql: Sql;
  readonly price: Pricer;
  /** Whether the ledger has committed the batch at this position, waiting for that at most `timeoutMs`. */
  readonly reached: (position: number, timeoutMs: number) => Promise<boolean>;
  readonly budgets: () => readonly Budget[];
  readonly now: () => number;
}

interface Known {
  readonly paused: boolean;
  readonly total: number;
}

export const toPause = ({ scope, known_as, service, manual, paused_at }: PauseRow): Pause => ({
  scope: scope as Scope,
  id: known_as,
  service: service || undefined,
  reason: manual ? 'paused_by_operator' : 'budget_exceeded',
  since: paused_at,
});

const toListed = ({ scope, id, reason }: Pause): ListedPause => ({
  scope,
  id: scope === 'agent' ? id : hash('sha256', id),
  reason,
  redacted: (scope !== 'agent' && id.includes('[HASH:')) || undefined,
});

const holds = ({ scope, id, service }: Pause, query: BudgetQuery): boolean =>
  query[scope] === id && (service === undefined || query.service === undefined || service === query.service);

const sum = (numbers: readonly number[]): number => roundUsd(numbers.reduce((total, number) => total + number, 0));
const distinct = (values: readonly (string | undefined)[]): string[] =>
  [...new Set(values)].filter((value) => value !== undefined);

export function createGuard({ sql, price, reached, budgets, now }: GuardDependencies): {
  budgetState: BudgetState;
  answerEvents: AnswerEvents;
} {
  const lastKnown = new Map<string, Known>();

  async function read(queries: readonly BudgetQuery[]): Promise<Known> {
    const ids = distinct(queries.flatMap(({ agent, session, run }) => [agent, session, run]));
    if (ids.length === 0) return { paused: false, total: 0 };
    const agents = distinct(queries.map(({ agent }) => agent));
    const pauses = (await pausesNamed(sql, ids)).map(toPause);
    const spent = await spentBy(sql, { ...AGENT_DAY, service: '', agent: '' }, agents, now());
    if (lastKnown.size > MAX_REMEMBERED_AGENTS) lastKnown.clear();
    for (const { subject, usd } of spent) {
      lastKnown.set(subject, { total: usd, paused: pauses.some((pause) => holds(pause, { agent: subject })) });
    }
    return {
      paused: pauses.some((pause) => queries.some((query) => holds(pause, query))),
      total: Math.max(sum(spent.map(({ usd }) => usd)), 0),
    };
  }

  function remembered(events: readonly EventSpend[]): Known {
    const known = distinct(events.map(({ agent }) => agent)).flatMap((agent) => lastKnown.get(agent) ?? []);
    return { paused: known.some(({ paused }) => paused), total: sum(known.map(({ total }) => total)) };
  }

  /** Whether these events, which the ledger has not seen yet, take some subject to its limit. */
  async function wouldPause(events: readonly PricedEvent[]): Promise<boolean> {
    for (const budget of budgets().filter(({ pauses }) => pauses)) {
      const added = new Map<string, number>();
      for (const event of events) {
        const subject = event[budget.scope];
        if (subject === undefined || !covers(budget, event.service, event.agent)) continue;
        added.set(subject, (added.get(subject) ?? 0) + (event[budget.unit] ?? 0));
      }
      const uses = await usesOf(sql, budget, [...added.keys()], now());
      if (uses.some(({ standing, used }) => sum([used, added.get(standing.subject) ?? 0]) >= budget.limit)) return true;
    }
    return false;
  }

  async function estimate(events: readonly PricedEvent[]): Promise<Known> {
    const { paused, total } = await read(events);
    return { paused: paused || (await wouldPause(events)), total };
  }

  async function orRemembered(reading: Promise<Known>, events: readonly EventSpend[]): Promise<Known> {
    const late = sleep(DATABASE_WAIT_MS, undefined, { ref: false });
    return (await Promise.race([reading.catch(() => undefined), late])) ?? remembered(events);
  }

  return {
    async budgetState(query) {
      const { paused, total } = await read([query]);
      const pauses = (await listPauses(sql, query.service ?? '', MAX_LISTED_PAUSES)).map(toPause).map(toListed);
      return { paused, total_cost_24h: query.agent === undefined ? undefined : total, pauses };
    },

    async answerEvents(events, position) {
      const { priced, cost, own } = priceEvents(events, price, now());
      const before = (await reached(position, LEDGER_WAIT_MS))
        ? undefined
        : await orRemembered(estimate(priced), events);
      // The ledger may have caught up during that estimate, which would then count the request twice.
      const after = !before || (await reached(position, 0)) ? await read(events).catch(() => undefined) : undefined;
      if (after) return { ...own, paused: after.paused, total_cost_24h: after.total };
      const { paused, total } = before ?? remembered(events);
      return { ...own, paused, total_cost_24h: sum([total, cost]), stale: true };
    },
  };
}
