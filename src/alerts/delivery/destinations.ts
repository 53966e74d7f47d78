// The places that alerts are sent to.
import type { Logger } from 'pino';
import { DESTINATION_KINDS, type DestinationSettings, type Severity } from '../../config/alerts.js';
import { SettingError } from '../../config/setting-error.js';
import type { Alert } from '../alert.js';
import { digestOf } from '../raise.js';
import { ALERTMANAGER_REPEAT_MS, alertmanagerAlert, slackMessage } from './messages.js';
import type { Failure } from './post.js';

export interface Destination {
  /** Stored with what is still to send. A digest, since a webhook's URL is its secret. */
  readonly id: string;
  /** For the log and the metrics. */
  readonly name: string;
  readonly minSeverity: Severity;
  /** The most alerts that one `send` takes. */
  readonly batch: number;
  readonly timeoutMs: number;
  /** Where a firing alert has to be repeated, how often. Such a destination is also told when a past event's alert ends. */
  readonly repeatMs?: number;
  /** Resolves with undefined when the alerts were taken. */
  send(alerts: readonly Alert[], now: number): Promise<Failure | undefined>;
  /** Ends any request under way. */
  close(): Promise<void>;
}

interface Protocol extends Pick<Destination, 'batch' | 'repeatMs'> {
  readonly path?: (configured: string) => string;
  body(alerts: readonly Alert[], now: number): unknown;
}

const MANY = 64;

const PROTOCOLS: Record<(typeof DESTINATION_KINDS)[number], Protocol> = {
  webhook: { batch: 1, body: ([alert]) => alert },
  slack: { batch: 1, body: ([alert]) => alert && slackMessage(alert) },
  alertmanager: {
    batch: MANY,
    repeatMs: ALERTMANAGER_REPEAT_MS,
    path: (configured) => `${configured.replace(/(\/api\/v2(\/alerts)?)?\/*$/, '')}/api/v2/alerts`,
    body: (alerts, now) => alerts.map((alert) => alertmanagerAlert(alert, now)),
  },
};

export const LOG_DESTINATION = 'log';

function logDestination(log: Logger): Destination {
  return {
    id: LOG_DESTINATION,
    name: 'log',
    minSeverity: 'info',
    batch: MANY,
    timeoutMs: 0,
    async send(alerts) {
      // The ids of sessions stay out of the log, which erasure cannot reach.
      for (const { name, status, severity, summary, service, links } of alerts) {
        const level = status === 'resolved' || severity === 'info' ? 'info' : 'warn';
        log[level](
          { alert: name, severity, service, run: links.run, trace: links.trace },
          `Alert ${name} ${status}: ${summary}`,
        );
      }
      return undefined;
    },
    close: async () => {},
  };
}

async function httpDestination(settings: DestinationSettings, index: number): Promise<Destination[]> {
  const kind = DESTINATION_KINDS.find((name) => settings[name] !== undefined);
  if (!kind) return [];
  const { path, body, batch, repeatMs } = PROTOCOLS[kind];
  const url = new URL(settings[kind] as string);
  if (path) url.pathname = path(url.pathname);
  const { createPoster } = await import('./post.js');
  try {
    const { post, close } = createPoster(url, settings);
    return [
      {
        id: digestOf({ name: kind, key: url.origin + url.pathname + url.search }),
        name: `${kind} ${url.host}`,
        minSeverity: settings.min_severity,
        batch,
        repeatMs,
        timeoutMs: settings.timeout,
        send: (alerts, now) => post(JSON.stringify(body(alerts, now))),
        close,
      },
    ];
  } catch (cause) {
    throw new SettingError(`alerts.notify.${index}`, (cause as Error).message, { cause });
  }
}

/** The log, and each URL once. */
export async function createDestinations(notify: readonly DestinationSettings[], log: Logger): Promise<Destination[]> {
  const all = [logDestination(log), ...(await Promise.all(notify.map(httpDestination))).flat()];
  return all.filter(({ id }, index) => all.findIndex((other) => other.id === id) === index);
}
