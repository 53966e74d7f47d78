// An alert in the shape that each reader takes.
import type { Severity } from '../../config/alerts.js';
import type { Alert, AlertStatus } from '../alert.js';
import type { AlertRow } from '../tables.js';

/** Base URLs, as the reader of an alert reaches them. */
export interface Links {
  readonly page: string;
  readonly jaeger?: string | undefined;
}

/** Alertmanager resolves an alert at its `endsAt`, so a firing one is sent again and again with a later time. */
export const ALERTMANAGER_REPEAT_MS = 60_000;
const REPEATS_TO_MISS = 5;

function linkTo(
  base: string | undefined,
  section: string,
  id: string | null,
  anchor?: string | null,
): string | undefined {
  if (base === undefined || id === null) return undefined;
  return `${base.replace(/\/+$/, '')}/${section}/${encodeURIComponent(id)}${anchor ? `#${encodeURIComponent(anchor)}` : ''}`;
}

export const statusAt = ({ ends_at }: AlertRow, now: number): AlertStatus =>
  ends_at !== null && ends_at <= now ? 'resolved' : 'firing';

export function toAlert(row: AlertRow, status: AlertStatus, { page, jaeger }: Links): Alert {
  const isGroup = row.occurrences > 1;
  // A budget's pause ends with its alert.
  const summary = status === 'resolved' ? row.summary.replace(/ is paused\.$/, ' was paused.') : row.summary;
  return {
    id: String(row.id),
    name: row.name,
    status,
    severity: row.severity as Severity,
    summary: isGroup ? `${row.occurrences} occurrences. The first: ${summary}` : summary,
    count: row.occurrences,
    labels: JSON.parse(row.labels),
    time: row.raised_at,
    ends_at: row.ends_at ?? undefined,
    service: row.service ?? undefined,
    agent: row.agent ?? undefined,
    run_id: row.run_id ?? undefined,
    trace_id: row.trace_id ?? undefined,
    action_id: row.action_id ?? undefined,
    session_id: row.session_id ?? undefined,
    links: {
      alert: linkTo(page, 'alerts', isGroup ? String(row.id) : null),
      run: linkTo(page, 'runs', row.run_id, row.action_id),
      trace: linkTo(jaeger, 'trace', row.trace_id),
      session: linkTo(page, 'sessions', row.session_id),
    },
  };
}

/** Slack refuses a whole message in which one text is longer. */
const SLACK_TEXT_LENGTH = 3000;
/** Half an escape or half a surrogate pair, at the end of a text that was cut. */
const CUT_END = /&\w*$|\p{Surrogate}$/u;

const escapeForSlack = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** What senders named goes in a `plain_text` block, where Slack makes no mention, link or formatting of it. */
export function slackMessage({ name, status, severity, summary, service, links }: Alert): object {
  const heading = `[${status === 'resolved' ? 'resolved' : severity}] ${name}${service ? ` in ${service}` : ''}`;
  const text = escapeForSlack(`${heading}: ${summary}`).slice(0, SLACK_TEXT_LENGTH).replace(CUT_END, '');
  const linked = Object.entries({ Alert: links.alert, Run: links.run, Trace: links.trace, Session: links.session })
    .flatMap(([label, url]) => (url ? [`<${escapeForSlack(url)}|${label}>`] : []))
    .filter((link) => link.length <= SLACK_TEXT_LENGTH);
  const elements = linked.map((link) => ({ type: 'mrkdwn', text: link, verbatim: true }));
  return {
    text: [text, ...linked].join(' '),
    blocks: [
      { type: 'section', text: { type: 'plain_text', text, emoji: false } },
      ...(elements.length > 0 ? [{ type: 'context', elements }] : []),
    ],
    unfurl_links: false,
  };
}

/** Alertmanager tells alerts apart by their labels alone, hence `alert_id`. */
export function alertmanagerAlert(alert: Alert, now: number): object {
  const { id, name, severity, service, agent, summary, count, links, time, ends_at = now } = alert;
  const endsAt = alert.status === 'resolved' ? ends_at : now + REPEATS_TO_MISS * ALERTMANAGER_REPEAT_MS;
  return {
    labels: { ...alert.labels, alertname: name, severity, service, agent, alert_id: id },
    annotations: {
      summary,
      count: String(count),
      run_url: links.run,
      trace_url: links.trace,
      session_url: links.session,
    },
    startsAt: new Date(time).toISOString(),
    endsAt: new Date(Math.max(endsAt, time)).toISOString(),
    generatorURL: links.alert ?? links.run ?? links.session,
  };
}
