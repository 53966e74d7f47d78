// Stores findings as alerts. A key raises one alert, and findings beyond a burst are grouped into one with a count.
import { hash } from 'node:crypto';
import { type AlertSettings, SEVERITIES, type Severity } from '../config/alerts.js';
import type { Sql } from '../ledger/sql.js';
import type { Finding } from './alert.js';
import { addDeliveries } from './delivery/outbox.js';
import { printable } from './rules/findings.js';
import {
  type AlertRow,
  alertsSince,
  type KeyRow,
  knownKeys,
  lockAlerts,
  nextAlertId,
  saveAlerts,
  saveKeys,
  saveRunLabels,
} from './tables.js';

/** The first grouped alert of a storm is sent this soon. Later ones wait a whole interval. */
const FIRST_COUNT_MS = 5000;
/** All agents together get this many bursts of one alert name in an interval. */
const BURSTS_PER_NAME = 2;

export interface Routing extends Pick<AlertSettings, 'burst' | 'group_interval' | 'resolve_after'> {
  readonly destinations: readonly { readonly id: string; readonly minSeverity: Severity }[];
}

type Draft = { -readonly [Column in keyof AlertRow]: AlertRow[Column] };

/** Keys name sessions and runs. As digests they are short and need no erasing. */
export const digestOf = ({ name, key }: Pick<Finding, 'name' | 'key'>): string =>
  hash('sha256', `${name}\n${key}`, 'base64url').slice(0, 22);

const nameOf = (name: string | undefined): string | null => (name === undefined ? null : printable(name));

function toRow(finding: Finding, id: number, now: number): Draft {
  return {
    id,
    name: finding.name,
    severity: finding.severity,
    summary: finding.summary,
    labels: JSON.stringify(finding.labels),
    occurrences: 0,
    raised_at: now,
    gathers_until: null,
    ends_at: null,
    lasts: finding.lasts ? 1 : 0,
    service: nameOf(finding.service),
    agent: nameOf(finding.agent),
    run_id: finding.run_id ?? null,
    trace_id: finding.trace_id ?? null,
    action_id: finding.action_id ?? null,
    session_id: finding.session_id ?? null,
  };
}

/** `recent` are the alerts of this name that were sent in the last interval, or are groups that are still open. */
function goesSingly(service: string | null, agent: string | null, recent: readonly AlertRow[], burst: number): boolean {
  let singles = 0;
  let ownSingles = 0;
  for (const alert of recent) {
    const isOwn = alert.service === service && alert.agent === agent;
    if (alert.gathers_until === null) {
      singles++;
      if (isOwn) ownSingles++;
    } else if (isOwn || (alert.agent === null && (alert.service ?? service) === service)) return false;
  }
  return ownSingles < burst && singles < burst * BURSTS_PER_NAME;
}

interface Keyed {
  readonly finding: Finding;
  readonly digest: string | undefined;
  readonly formerDigest: string | undefined;
}

function withDigests(finding: Finding): Keyed {
  const digest = (key: string | undefined) => (key === undefined ? key : digestOf({ name: finding.name, key }));
  return { finding, digest: digest(finding.key), formerDigest: digest(finding.formerKey) };
}

/** The findings that have no alert yet, and the new keys of those that have one under their former key. */
async function findNew(sql: Sql, all: readonly Keyed[]): Promise<{ fresh: Keyed[]; keys: KeyRow[] }> {
  const asked = all.flatMap(({ digest, formerDigest }) => [digest, formerDigest]);
  const known = await knownKeys(
    sql,
    asked.filter((digest) => digest !== undefined),
  );
  const seen = new Set(known.keys());
  const fresh: Keyed[] = [];
  const keys: KeyRow[] = [];
  for (const keyed of all) {
    const { digest, formerDigest } = keyed;
    if (seen.has(digest)) continue;
    if (digest !== undefined) seen.add(digest);
    const alert_id = known.get(formerDigest);
    if (digest !== undefined && alert_id !== undefined) keys.push({ digest, alert_id, watch: null });
    else fresh.push(keyed);
  }
  return { fresh, keys };
}

/** Resolves with the findings that were new. `watch` names the periodic check that will resolve them. */
export async function raiseAlerts(
  sql: Sql,
  findings: readonly Finding[],
  routing: Routing,
  now: number,
  watch: string | null = null,
): Promise<Finding[]> {
  const keyed = findings.map(withDigests);
  // Checked without the lock first: a condition is found at every check, and is mostly known already.
  if (Object.values(await findNew(sql, keyed)).every((found) => found.length === 0)) return [];
  await lockAlerts(sql);
  const { fresh, keys } = await findNew(sql, keyed);
  const interval = Math.ceil(routing.group_interval);
  const firstId = await nextAlertId(sql, now);
  const recentByName = new Map<string, Draft[]>();
  for (const name of new Set(fresh.map(({ finding }) => finding.name))) {
    const alerts = await alertsSince(sql, name, now - 2 * interval);
    recentByName.set(
      name,
      alerts.filter((alert) => (alert.gathers_until ?? alert.raised_at) > now - interval),
    );
  }

  const created: Draft[] = [];
  function alertFor(finding: Finding): Draft {
    const recent = recentByName.get(finding.name) as Draft[];
    const [service, agent] = [nameOf(finding.service), nameOf(finding.agent)];
    const single = goesSingly(service, agent, recent, routing.burst);
    const gathering = single ? undefined : recent.find((alert) => (alert.gathers_until ?? 0) > now);
    if (gathering) {
      if (gathering.service !== service) gathering.service = null;
      if (gathering.agent !== agent) gathering.agent = null;
      return gathering;
    }
    const alert = toRow(finding, firstId + created.length, now);
    const stormGoesOn = recent.some((earlier) => earlier.gathers_until !== null);
    if (!single) alert.gathers_until = now + (stormGoesOn ? interval : Math.min(FIRST_COUNT_MS, interval));
    created.push(alert);
    recent.push(alert);
    return alert;
  }

  const changed = new Set<Draft>();
  const runLabels: [number, string, string][] = [];
  for (const { finding, digest } of fresh) {
    const alert = alertFor(finding);
    alert.occurrences++;
    alert.ends_at = finding.lasts ? null : (alert.gathers_until ?? now) + Math.ceil(routing.resolve_after);
    changed.add(alert);
    for (const label of Object.entries(finding.runLabels ?? {})) runLabels.push([alert.id, ...label]);
    if (digest !== undefined) keys.push({ digest, alert_id: alert.id, watch });
  }

  await saveAlerts(sql, [...changed]);
  await saveRunLabels(sql, runLabels);
  await saveKeys(sql, keys, now);
  await addDeliveries(
    sql,
    created.flatMap((alert) =>
      routing.destinations
        .filter(({ minSeverity }) => SEVERITIES.indexOf(alert.severity as Severity) >= SEVERITIES.indexOf(minSeverity))
        .map(({ id }) => [id, alert.id, alert.gathers_until ?? now] as const),
    ),
  );
  return fresh.map(({ finding }) => finding);
}
