// Capture on demand: whose content admins have asked for, and until when. Agents learn it from `GET /budget`.
import type { Target } from '../budgets/budget.js';
import { asKnown, asListed, holds } from '../budgets/targets.js';
import { labelAttributes } from '../config/labels.js';
import type { Config } from '../config/schema.js';
import { type CaptureMode, labelOfScope, type Scope } from '../conventions.js';
import { createTables } from '../ledger/create-tables.js';
import type { ErasedIds, Ledger } from '../ledger/ledger.js';
import type { Database, Sql } from '../ledger/sql.js';
import type { BudgetAnswer, BudgetQuery } from '../net/budget-protocol.js';
import { Refusal } from '../otlp/refusal.js';
import type { Capture } from './capture.js';

/** Every poll lists them all. */
const MAX_CAPTURES = 100;

// An empty service stands for every one.
const TABLE = `CREATE TABLE IF NOT EXISTS captures (
  scope TEXT NOT NULL, subject TEXT NOT NULL, service TEXT NOT NULL, started_at BIGINT NOT NULL,
  ends_at BIGINT NOT NULL, started_by TEXT NOT NULL, PRIMARY KEY (scope, subject, service))`;
const COLUMNS = ['scope', 'subject', 'service', 'started_at', 'ends_at', 'started_by'];
const REPLACE = `ON CONFLICT (scope, subject, service) DO UPDATE
  SET started_at = excluded.started_at, ends_at = excluded.ends_at, started_by = excluded.started_by`;

export const createCaptureTable = (database: Database): Promise<void> => createTables(database, [TABLE]);

export interface Captures {
  /** Those that last, the first to end first. */
  list(): Promise<Capture[]>;
  /** Replaces an earlier capture of the same target. */
  start(target: Target, durationMs: number, by: string): Promise<Capture>;
  /** False if there was none. Without a service, it ends the subject's captures in every service. */
  end(target: Target): Promise<boolean>;
  /** Tells an agent of the captures that hold for it. */
  addTo(answer: BudgetAnswer, query: BudgetQuery): Promise<BudgetAnswer>;
  reload(config: Config): void;
}

interface CaptureDependencies {
  readonly ledger: Pick<Ledger, 'database' | 'run' | 'onForget'>;
  readonly now: () => number;
}

async function readAll(sql: Sql): Promise<Capture[]> {
  const text = `SELECT ${COLUMNS.join(', ')} FROM captures ORDER BY ends_at, scope, subject, service`;
  const rows = await sql.tuples<[Scope, string, string, number, number, string]>(text, []);
  return rows.map(([scope, id, service, since, until, by]) => ({
    scope,
    id,
    service: service || undefined,
    since,
    until,
    by,
  }));
}

async function erase({ userIds, sessionIds, traceIds }: ErasedIds, sql: Sql): Promise<void> {
  const text = `DELETE FROM captures WHERE (scope = 'user' AND subject IN (?))
    OR (scope = 'session' AND subject IN (?)) OR (scope = 'run' AND subject IN (?))`;
  await sql.run(text, [userIds, sessionIds, traceIds]);
}

export async function startCaptures(config: Config, { ledger, now }: CaptureDependencies): Promise<Captures> {
  const { database } = ledger;
  const labels = labelAttributes(config.labels);
  let settings = config.processors.capture;
  await createCaptureTable(database);
  ledger.onForget(erase);

  const maxOf = (service = ''): CaptureMode => settings.services[service]?.max ?? settings.max;

  function checkAllowed({ service }: Target): void {
    const services = service === undefined ? [undefined, ...Object.keys(settings.services)] : [service];
    if (services.some((name) => maxOf(name) !== 'NO_CONTENT')) return;
    const where = service === undefined ? '' : ' for this service';
    throw new Refusal('malformed', `processors.capture allows no content${where}: raise its max first`);
  }

  async function list(): Promise<Capture[]> {
    const time = Math.floor(now());
    const all = await readAll(database);
    const lasting = all.filter(({ until }) => until > time);
    if (lasting.length < all.length) {
      await database.transaction((sql) => sql.run('DELETE FROM captures WHERE ends_at <= ?', [time]));
    }
    return lasting;
  }

  return {
    list,

    async start(target, durationMs, by) {
      checkAllowed(target);
      const { scope, id, service } = await asKnown(ledger, target);
      const since = Math.floor(now());
      const until = since + Math.round(durationMs);
      await database.transaction(async (sql) => {
        await sql.lock(['captures:']);
        await sql.run('DELETE FROM captures WHERE ends_at <= ?', [since]);
        await sql.insert('captures', COLUMNS, [[scope, id, service ?? '', since, until, by]], REPLACE);
        if ((await readAll(sql)).length <= MAX_CAPTURES) return;
        throw new Refusal('malformed', `${MAX_CAPTURES} captures are on already: end one, or capture by a label`);
      });
      await database.sync();
      return { scope, id, service, since, until, by };
    },

    async end(target) {
      const { scope, id, service = '' } = await asKnown(ledger, target);
      const text = "DELETE FROM captures WHERE scope = ? AND subject IN (?) AND ? IN ('', service) AND ends_at > ?";
      const parameters = [scope, [id, target.id], service, Math.floor(now())];
      const ended = await database.transaction((sql) => sql.run(text, parameters));
      await database.sync();
      return ended > 0;
    },

    async addTo(answer, query) {
      const mode = maxOf(query.service);
      const wanted = (mode === 'NO_CONTENT' ? [] : await list())
        .filter(({ service }) => service === undefined || service === query.service)
        .filter((capture) => query.list !== 'false' || holds(capture, query));
      if (wanted.length === 0) return answer;
      return {
        ...answer,
        captures: wanted.map((capture) => ({ ...asListed(capture), mode, remaining_ms: capture.until - now() })),
        labels: wanted.some(({ scope }) => labelOfScope(scope)) ? labels : answer.labels,
      };
    },

    reload(next) {
      settings = next.processors.capture;
    },
  };
}
