// Reading alerts: lists, counts, and one in full.
import { type Labels, UNKNOWN } from '../actions/action.js';
import { type BuiltinSettings, SEVERITIES, type Severity } from '../config/alerts.js';
import type { Services } from '../config/roles.js';
import { BadQuery, type Ledger, type Paging } from '../ledger/ledger.js';
import { allOf, type Clause, clause } from '../ledger/query/conditions.js';
import type { Alert, AlertCounts, AlertDetail, AlertStatus } from './alert.js';
import { type Links, statusAt, toAlert } from './delivery/messages.js';
import { digestOf } from './raise.js';
import { listStalled } from './rules/conditions.js';
import { ALERT_ID, type AlertRow, keysOf } from './tables.js';

const DEFAULT_PAGE = 50;
const MAX_LISTED_SESSIONS = 1000;
/** In a list by severity, the last alert's urgency comes before its id. */
const CURSOR = /^(?:(\d)-)?(\d{1,16})$/;
const URGENCY = `CASE severity ${SEVERITIES.map((severity, rank) => `WHEN '${severity}' THEN ${rank}`).join(' ')} END`;
const ALERTS = 'alerts LEFT JOIN alert_acknowledgements ON alert_id = id';

export const ALERT_ORDERS = ['time', 'severity'] as const;

export interface AlertFilter {
  readonly name?: string;
  readonly status?: AlertStatus;
  readonly acknowledged?: boolean;
  readonly severity?: string;
  readonly service?: string;
  /** All that the reader may see. */
  readonly services?: Services;
  readonly agent?: string;
  readonly session?: string;
  /** A run or trace id. */
  readonly run?: string;
  /** Those of the run that it arose in. A group has those of all its occurrences. */
  readonly labels?: Labels;
  readonly since?: number;
  readonly until?: number;
}

export interface AlertReader {
  /** The newest first, or with `severity` the most urgent and then the newest. */
  list(
    query?: AlertFilter & Paging & { sort?: (typeof ALERT_ORDERS)[number] },
  ): Promise<{ alerts: Alert[]; next: string | null }>;
  count(filter?: AlertFilter): Promise<AlertCounts>;
  alert(id: string, services?: Services): Promise<AlertDetail | undefined>;
}

interface ReaderDependencies {
  readonly ledger: Pick<Ledger, 'database' | 'waitingSessions'>;
  readonly builtin: () => BuiltinSettings;
  readonly links: () => Links;
  readonly now: () => number;
}

const given = (value: string | number | undefined, text: string): Clause | undefined =>
  value === undefined ? undefined : clause(text, value);

function hasLabel([name, value]: [string, string]): Clause {
  const rows = 'SELECT 1 FROM alert_run_labels l WHERE l.alert_id = id AND l.name = ?';
  return value === UNKNOWN
    ? clause(`NOT EXISTS (${rows} AND value <> ?)`, name, value)
    : clause(`EXISTS (${rows} AND value = ?)`, name, value);
}

function conditionsOf(
  { status, acknowledged, services, run, labels = {}, ...filter }: AlertFilter,
  now: number,
): Clause {
  return allOf(
    given(filter.name, 'name = ?'),
    given(filter.severity, 'severity = ?'),
    given(filter.service, 'service = ?'),
    services && clause('service IN (?)', services),
    given(filter.agent, 'agent = ?'),
    given(filter.session, 'session_id = ?'),
    given(filter.since, 'raised_at >= ?'),
    given(filter.until, 'raised_at < ?'),
    run && clause('trace_id = ? AND (run_id = ? OR trace_id = ?)', run.split('-')[0] ?? run, run, run),
    status && clause(status === 'firing' ? '(ends_at IS NULL OR ends_at > ?)' : 'ends_at <= ?', now),
    acknowledged === undefined ? undefined : `sign_off IS ${acknowledged ? 'NOT NULL' : 'NULL'}`,
    ...Object.entries(labels).map(hasLabel),
  );
}

function beyond(cursor: string | undefined, isBySeverity: boolean): Clause | undefined {
  if (cursor === undefined) return undefined;
  const [, urgency, id] = CURSOR.exec(cursor) ?? [];
  if (id === undefined || isBySeverity !== (urgency !== undefined))
    throw new BadQuery("cursor: give the last answer's `next`");
  if (urgency === undefined) return clause('id < ?', Number(id));
  return clause(`(${URGENCY} < ? OR (${URGENCY} = ? AND id < ?))`, Number(urgency), Number(urgency), Number(id));
}

export function createAlertReader({ ledger, builtin, links, now }: ReaderDependencies): AlertReader {
  const { database } = ledger;

  async function find({ text, parameters }: Clause, order: string, limit: number): Promise<Alert[]> {
    const rows = await database.all<AlertRow & { sign_off: string | null }>(
      `SELECT alerts.*, sign_off FROM ${ALERTS} WHERE ${text} ORDER BY ${order} LIMIT ?`,
      [...parameters, limit],
    );
    return rows.map((row) => ({
      ...toAlert(row, statusAt(row, now()), links()),
      acknowledged: row.sign_off === null ? undefined : JSON.parse(row.sign_off),
    }));
  }

  async function stalledUnder(alertId: number): Promise<AlertDetail['stalled']> {
    const keys = await keysOf(database, alertId);
    const stalled = keys.size === 0 ? [] : await listStalled(builtin().SessionStalled, ledger, now());
    const sessions = stalled.filter(({ finding }) => keys.has(digestOf(finding))).map(({ session }) => session);
    sessions.sort((left, right) => left.since - right.since);
    return { count: sessions.length, sessions: sessions.slice(0, MAX_LISTED_SESSIONS) };
  }

  return {
    async list({ cursor, limit = DEFAULT_PAGE, sort, ...filter } = {}) {
      const isBySeverity = sort === 'severity';
      const where = allOf(conditionsOf(filter, now()), beyond(cursor, isBySeverity));
      const found = await find(where, isBySeverity ? `${URGENCY} DESC, id DESC` : 'id DESC', limit + 1);
      const last = found.length > limit ? found[limit - 1] : undefined;
      const next = last && (isBySeverity ? `${SEVERITIES.indexOf(last.severity)}-${last.id}` : last.id);
      return { alerts: found.slice(0, limit), next: next ?? null };
    },

    async count(filter = {}) {
      const { text, parameters } = conditionsOf(filter, now());
      const counts = await database.tuples<[Severity, number]>(
        `SELECT severity, COUNT(*) FROM ${ALERTS} WHERE ${text} GROUP BY severity`,
        parameters,
      );
      return { critical: 0, warning: 0, info: 0, ...Object.fromEntries(counts) };
    },

    async alert(id, services) {
      if (!ALERT_ID.test(id)) return undefined;
      const [alert] = await find(allOf(clause('id = ?', Number(id)), conditionsOf({ services }, now())), 'id', 1);
      return alert?.name === 'SessionStalled' ? { ...alert, stalled: await stalledUnder(Number(id)) } : alert;
    },
  };
}
