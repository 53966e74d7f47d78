// The conditions that no action announces, since they arise from time passing: stalled sessions, exporters in trouble
// and a full ledger.
import type { WaitingSession } from '../../actions/action.js';
import type { BuiltinSettings } from '../../config/alerts.js';
import type { ExporterHealth } from '../../exporters/destination.js';
import type { Ledger, LedgerHealth } from '../../ledger/ledger.js';
import type { Finding } from '../alert.js';
import { finding, formatDuration, sentence } from './findings.js';

type StallSettings = BuiltinSettings['SessionStalled'];
export type Backlog = Pick<ExporterHealth, 'name' | 'queueShare' | 'oldestPendingAt' | 'lastDrop'>;

/** The most sessions followed for each step with a limit of its own, and for all other steps together. */
const MAX_STALLED = 10_000;
/** An exporter's drops are one alert until there has been none for this long. */
const DROPS_OVER_MS = 15 * 60_000;
const CHECKS_PER_LIMIT = 10;
const LONGEST_CHECK_INTERVAL_MS = 30_000;

export const stallCheckInterval = ({ after, steps }: StallSettings): number =>
  Math.min(Math.min(after, ...Object.values(steps)) / CHECKS_PER_LIMIT, LONGEST_CHECK_INTERVAL_MS);

function stalled(session: WaitingSession, limit: number, settings: StallSettings): Finding {
  const { service, agent, session_id, run_id, trace_id, step, tool } = session;
  const awaited = tool === undefined ? 'a signal' : sentence`the tool ${tool}`;
  const where = step === undefined ? '' : sentence` at the step ${step}`;
  const summary = `${sentence`A session of ${agent ?? service}`} has waited over ${formatDuration(limit)} for ${awaited}${where}.`;
  const key = JSON.stringify([session_id, step, tool]);
  return finding('SessionStalled', settings, summary, {
    service,
    agent,
    session_id,
    run_id,
    trace_id,
    runLabels: session.labels,
    key,
    lasts: true,
  });
}

/** The sessions that have waited too long, each with its finding. */
export async function listStalled(
  settings: StallSettings,
  ledger: Pick<Ledger, 'waitingSessions'>,
  now: number,
): Promise<{ session: WaitingSession; finding: Finding }[]> {
  if (!settings.enabled) return [];
  async function waitedOver(limit: number, step?: string) {
    const sessions = await ledger.waitingSessions({ before: Math.floor(now - limit), step, limit: MAX_STALLED });
    return sessions.map((session) => ({ session, finding: stalled(session, limit, settings) }));
  }
  let found = (await waitedOver(settings.after)).filter(
    ({ session: { step } }) => step === undefined || !Object.hasOwn(settings.steps, step),
  );
  for (const [step, limit] of Object.entries(settings.steps)) found = found.concat(await waitedOver(limit, step));
  return found;
}

export function findBacklogs(
  settings: BuiltinSettings['ExporterBacklog'],
  exporters: readonly Backlog[],
  instance: string,
  now: number,
): Finding[] {
  if (!settings.enabled) return [];
  return exporters.flatMap(({ name, queueShare, oldestPendingAt }) => {
    const isLarge = queueShare >= settings.queue_share;
    if (oldestPendingAt === undefined || (!isLarge && now - oldestPendingAt < settings.age)) return [];
    const summary = isLarge
      ? sentence`The backlog of the exporter ${name} fills ${Math.round(queueShare * 100)}% of the queue.`
      : sentence`The exporter ${name} is more than ${formatDuration(settings.age)} behind.`;
    const labels = { ...settings.labels, exporter: name };
    return [finding('ExporterBacklog', { ...settings, labels }, summary, { key: `${instance} ${name}`, lasts: true })];
  });
}

export function findDrops(
  settings: BuiltinSettings['ExporterDroppedData'],
  exporters: readonly Backlog[],
  instance: string,
  now: number,
): Finding[] {
  if (!settings.enabled) return [];
  return exporters.flatMap(({ name, lastDrop }) => {
    if (lastDrop === undefined || now - lastDrop.at >= DROPS_OVER_MS) return [];
    const summary = `${sentence`The exporter ${name} gave up data`}: ${lastDrop.problem}.`;
    const labels = { ...settings.labels, exporter: name };
    return [
      finding('ExporterDroppedData', { ...settings, labels }, summary, { key: `${instance} ${name}`, lasts: true }),
    ];
  });
}

export function findSizeCap(settings: BuiltinSettings['LedgerAtSizeCap'], { cappedAt }: LedgerHealth): Finding[] {
  if (!settings.enabled || cappedAt === undefined) return [];
  const summary = 'The ledger has reached storage.max_size, and drops actions before their retention has passed.';
  return [finding('LedgerAtSizeCap', settings, summary, { key: 'ledger', lasts: true })];
}
