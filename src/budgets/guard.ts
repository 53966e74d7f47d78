// Answers agents on the ingest port: what they have spent, and whether they are paused.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pricer } from '../actions/price.js';
import { roundUsd } from '../actions/summarise.js';
import { type LabelSettings, labelAttributes } from '../config/labels.js';
import { labelOfScope } from '../conventions.js';
import type { Sql } from '../ledger/sql.js';
import {
  type AnswerEvents,
  type BudgetQuery,
  type BudgetState,
  type EventSpend,
  type ListedPause,
  type PauseReason,
  subjectsOf,
} from '../net/budget-protocol.js';
import type { Pause } from './budget.js';
import { type PricedEvent, priceEvents } from './event-costs.js';
import { AGENT_DAY } from './spend.js';
import { listPauses, MAX_LISTED_PAUSES, pausesNamed, spentBy } from './tables.js';
import { asListed, holds } from './targets.js';
import { type Budget, covers, usageOf } from './usage.js';

const LEDGER_WAIT_MS = 1000;
/** How long the database gets once the ledger was late. After that, the answer comes from memory. */
const DATABASE_WAIT_MS = 200;
const MAX_REMEMBERED_AGENTS = 10_000;

export interface GuardDependencies {
  readonly sql: Sql;
  readonly price: Pricer;
  /** Whether the ledger has committed the batch at this position, waiting for that at most `timeoutMs`. */
  readonly reached: (position: number, timeoutMs: number) => Promise<boolean>;
  readonly labels: LabelSettings;
  readonly budgets: () => readonly Budget[];
  readonly now: () => number;
}

export interface Guard {
  readonly budgetState: BudgetState;
  readonly answerEvents: AnswerEvents;
}

interface Known {
  /** Undefined unless paused. */
  readonly reason: PauseReason | undefined;
  /** The agents' cost in 24 hours. */
  readonly total: number;
}

const toListed = (pause: Pause): ListedPause => ({ ...asListed(pause), reason: pause.reason });

const sum = (numbers: readonly number[]): number => roundUsd(numbers.reduce((total, number) => total + number, 0));
const distinct = (values: readonly (string | undefined)[]): string[] =>
  [...new Set(values)].filter((value) => value !== undefined);

/** The only service whose spend the sender may learn, or the empty text for all. */
const countedService = ({ spend, service = '' }: BudgetQuery): string => (spend === 'service' ? service : '');
const memoryKey = (service: string, agent: string): string => `${service}\0${agent}`;

export function createGuard({ sql, price, reached, labels, budgets, now }: GuardDependencies): Guard {
  const lastKnown = new Map<string, Known>();

  async function read(queries: readonly BudgetQuery[]): Promise<Known> {
    const ids = distinct(queries.flatMap(subjectsOf).map(([, id]) => id));
    if (ids.length === 0) return { reason: undefined, total: 0 };
    const pauses = await pausesNamed(sql, ids);
    if (lastKnown.size > MAX_REMEMBERED_AGENTS) lastKnown.clear();
    const totals: number[] = [];
    for (const service of distinct(queries.map(countedService))) {
      const agents = distinct(queries.map((query) => (countedService(query) === service ? query.agent : undefined)));
      for (const { subject, usd } of await spentBy(sql, { ...AGENT_DAY, service, agent: '' }, agents, now())) {
        // Only events are answered from memory, and an event's agent is its own service.
        const pause = pauses.find((each) => holds(each, { agent: subject, service: subject }));
        lastKnown.set(memoryKey(service, subject), { total: usd, reason: pause?.reason });
        totals.push(usd);
      }
    }
    return {
      reason: pauses.find((pause) => queries.some((query) => holds(pause, query)))?.reason,
      total: Math.max(sum(totals), 0),
    };
  }

  function remembered(events: readonly EventSpend[]): Known {
    const keys = distinct(events.map((event) => memoryKey(countedService(event), event.agent)));
    const known = keys.flatMap((key) => lastKnown.get(key) ?? []);
    return { reason: known.find(({ reason }) => reason)?.reason, total: sum(known.map(({ total }) => total)) };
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
      const usage = await usageOf(sql, budget, [...added.keys()], now());
      if (usage.some(({ subject, used }) => sum([used, added.get(subject) ?? 0]) >= budget.limit)) return true;
    }
    return false;
  }

  async function estimate(events: readonly PricedEvent[]): Promise<Known> {
    const known = await read(events);
    return !known.reason && (await wouldPause(events)) ? { ...known, reason: 'budget_exceeded' } : known;
  }

  async function orRemembered(reading: Promise<Known>, events: readonly EventSpend[]): Promise<Known> {
    const late = sleep(DATABASE_WAIT_MS, undefined, { ref: false });
    return (await Promise.race([reading.catch(() => undefined), late])) ?? remembered(events);
  }

  return {
    async budgetState(query) {
      const { reason, total } = await read([query]);
      const pauses = query.list === 'false' ? [] : await listPauses(sql, query.service ?? '', MAX_LISTED_PAUSES + 1);
      const truncated = pauses.length > MAX_LISTED_PAUSES || undefined;
      return {
        paused: reason !== undefined,
        reason,
        total_cost_24h: query.agent === undefined ? undefined : total,
        pauses: pauses.slice(0, MAX_LISTED_PAUSES).map(toListed),
        truncated,
        labels: truncated || pauses.some(({ scope }) => labelOfScope(scope)) ? labelAttributes(labels) : undefined,
      };
    },

    async answerEvents(events, position) {
      const { priced, cost, own } = priceEvents(events, price, now());
      const before = (await reached(position, LEDGER_WAIT_MS))
        ? undefined
        : await orRemembered(estimate(priced), events);
      // The ledger may have caught up during that estimate, which would then count the request twice.
      const after = !before || (await reached(position, 0)) ? await read(events).catch(() => undefined) : undefined;
      if (after) return { ...own, paused: after.reason !== undefined, total_cost_24h: after.total };
      const { reason, total } = before ?? remembered(events);
      return { ...own, paused: reason !== undefined, total_cost_24h: sum([total, cost]), stale: true };
    },
  };
}
