// Sends what is due to one destination, at least once. A lease keeps other collectors from sending it as well.

import type { Database, Sql } from '../../ledger/sql.js';
import type { AlertStatus } from '../alert.js';
import { lockAlerts } from '../tables.js';
import type { Telemetry } from '../telemetry.js';
import type { Destination } from './destinations.js';
import { type Links, statusAt, toAlert } from './messages.js';
import {
  alertEnd,
  type DueDelivery,
  dueDeliveries,
  leaseDeliveries,
  removeDelivery,
  rescheduleDelivery,
} from './outbox.js';
import type { Failure } from './post.js';

const LEASE_MARGIN_MS = 2000;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 15_000;
const LONGEST_REQUESTED_WAIT_MS = 10 * 60_000;
/** How long a request under way may take to finish when the collector stops. */
const CLOSING_GRACE_MS = 1000;

export interface SenderDependencies {
  readonly database: Database;
  readonly links: () => Links;
  readonly telemetry: Telemetry;
  readonly now: () => number;
}

export interface Sender {
  /** Resolves when nothing is due any more, or the destination has failed. Never rejects. */
  deliver(): Promise<void>;
  close(): Promise<void>;
}

/** A destination always hears that an alert fired before it hears that it ended. */
const statusToSend = (due: DueDelivery, now: number): AlertStatus => (due.announced ? statusAt(due, now) : 'firing');

export function createSender(
  destination: Destination,
  { database, links, telemetry, now }: SenderDependencies,
): Sender {
  const { id, batch, repeatMs, timeoutMs } = destination;
  let working: Promise<void> | undefined;
  let wanted = false;
  let closed = false;
  let quietUntil = 0;

  async function claim(sql: Sql): Promise<DueDelivery[]> {
    await lockAlerts(sql);
    const due = await dueDeliveries(sql, id, now(), batch);
    await leaseDeliveries(
      sql,
      id,
      due.map((alert) => alert.id),
      now() + Math.ceil(timeoutMs) + LEASE_MARGIN_MS,
    );
    return due;
  }

  /** When the next message is due after one that said "firing": undefined for never, null for when it resolves. */
  function nextDue(lasts: boolean, endsAt: number | null): number | null | undefined {
    if (endsAt === null) return repeatMs === undefined ? null : now() + repeatMs;
    if (lasts) return endsAt;
    // An event's alert that was delivered after its end is not resolved at once, or Alertmanager would never show it.
    return repeatMs === undefined || endsAt <= now() ? undefined : Math.min(now() + repeatMs, endsAt);
  }

  async function recordAttempt(
    sql: Sql,
    due: DueDelivery,
    sent: AlertStatus,
    failure: Failure | undefined,
  ): Promise<unknown> {
    if (failure && !failure.permanent) {
      const wait = closed ? 0 : Math.min(FIRST_RETRY_MS * 2 ** due.failures, LONGEST_RETRY_MS);
      return rescheduleDelivery(sql, id, due.id, {
        due_at: now() + wait,
        announced: due.announced,
        failures: due.failures + 1,
      });
    }
    // The alert may have resolved while the request was under way.
    const endsAt = failure || sent === 'resolved' ? undefined : await alertEnd(sql, due.id);
    const due_at = endsAt === undefined ? undefined : nextDue(due.lasts === 1, endsAt);
    if (due_at === undefined) return removeDelivery(sql, id, due.id);
    return rescheduleDelivery(sql, id, due.id, { due_at, announced: 1, failures: 0 });
  }

  /** False when there is no point in going on for now. */
  async function sendNext(): Promise<boolean> {
    if (closed || now() < quietUntil || (await dueDeliveries(database, id, now(), 1)).length === 0) return false;
    const claimed = await database.transaction(claim);
    if (claimed.length === 0) return false;
    const at = now();
    const failure = await destination.send(
      claimed.map((due) => toAlert(due, statusToSend(due, at), links())),
      at,
    );
    await database.transaction(async (sql) => {
      await lockAlerts(sql);
      for (const due of claimed) await recordAttempt(sql, due, statusToSend(due, at), failure);
    });
    if (!closed) telemetry.delivered(destination.name, claimed.length, failure);
    if (!failure || failure.permanent) return true;
    quietUntil = now() + Math.min(failure.retryAfterMs ?? FIRST_RETRY_MS, LONGEST_REQUESTED_WAIT_MS);
    return false;
  }

  async function work(): Promise<void> {
    do {
      wanted = false;
    } while ((await sendNext().catch(telemetry.faulted)) || wanted);
    working = undefined;
  }

  return {
    deliver() {
      wanted = true;
      working ??= work();
      return working;
    },
    async close() {
      closed = true;
      const cutOff = setTimeout(() => destination.close(), CLOSING_GRACE_MS);
      await working;
      clearTimeout(cutOff);
      await destination.close();
    },
  };
}
