import type { Database } from './sql.js';

/** Raise it with any change to the tables or to the encoding of what they hold. */
export const FORMAT_VERSION = 1;

/** The tables of alerts and spend, in SQL that both databases take: TEXT, BIGINT, DOUBLE PRECISION. */
const REVIEW_TABLES: readonly string[] = [
  `CREATE TABLE alerts (
    id BIGINT PRIMARY KEY, name TEXT NOT NULL, severity TEXT NOT NULL, summary TEXT NOT NULL, labels TEXT NOT NULL,
    occurrences BIGINT NOT NULL, raised_at BIGINT NOT NULL, gathers_until BIGINT, ends_at BIGINT, lasts BIGINT NOT NULL,
    service TEXT, agent TEXT, run_id TEXT, trace_id TEXT, action_id TEXT, session_id TEXT)`,
  'CREATE INDEX alerts_by_name ON alerts (name, raised_at)',
  'CREATE INDEX alerts_by_end ON alerts (ends_at)',
  'CREATE INDEX alerts_by_trace ON alerts (trace_id)',
  'CREATE TABLE alert_keys (digest TEXT PRIMARY KEY, alert_id BIGINT NOT NULL, watch TEXT, seen_at BIGINT NOT NULL)',
  'CREATE INDEX alert_keys_by_alert ON alert_keys (alert_id)',
  'CREATE INDEX alert_keys_by_watch ON alert_keys (watch) WHERE watch IS NOT NULL',
  `CREATE TABLE alert_deliveries (
    destination TEXT NOT NULL, alert_id BIGINT NOT NULL, due_at BIGINT, leased_until BIGINT NOT NULL DEFAULT 0,
    announced BIGINT NOT NULL DEFAULT 0, failures BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (alert_id, destination))`,
  'CREATE INDEX alert_deliveries_by_due ON alert_deliveries (destination, due_at)',
  `CREATE TABLE spend (
    scope TEXT NOT NULL, window_ms BIGINT NOT NULL, subject TEXT NOT NULL, service TEXT NOT NULL, agent TEXT NOT NULL,
    expires_at BIGINT NOT NULL, usd DOUBLE PRECISION NOT NULL, tokens DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (scope, window_ms, subject, service, agent, expires_at))`,
  'CREATE INDEX spend_by_expiry ON spend (expires_at)',
  `CREATE TABLE budget_standings (
    budget TEXT NOT NULL, subject TEXT NOT NULL, scope TEXT NOT NULL, service TEXT NOT NULL, known_as TEXT NOT NULL,
    level TEXT NOT NULL, paused_at BIGINT, forgiven_until BIGINT NOT NULL, forgiven DOUBLE PRECISION NOT NULL,
    review_at BIGINT NOT NULL, PRIMARY KEY (budget, subject))`,
  'CREATE INDEX budget_standings_by_name ON budget_standings (known_as)',
  'CREATE INDEX budget_standings_by_review ON budget_standings (review_at)',
  `CREATE TABLE pauses (
    scope TEXT NOT NULL, known_as TEXT NOT NULL, service TEXT NOT NULL, paused_at BIGINT NOT NULL,
    PRIMARY KEY (known_as, scope, service))`,
];

export const tablesOf = (_dialect: Database['dialect']): readonly string[] => REVIEW_TABLES;
