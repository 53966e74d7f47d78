import type { Alert, Escalation, SignOff } from '../alerts/alert.js';
import { ApiError, connect, type RemoteOptions } from './client.js';
import { formatTime } from './format.js';
import { type Columns, type ListOptions, list, tableOf } from './lists.js';
import { print, printJson } from './output.js';

const formatSignOff = (signOff: SignOff | undefined): string | undefined =>
  signOff && `${signOff.name}, ${formatTime(signOff.time)}${signOff.note ? `: ${signOff.note}` : ''}`;

const ALERT_COLUMNS: Columns<Alert> = {
  RAISED: (alert) => formatTime(alert.time),
  ID: (alert) => alert.id,
  NAME: (alert) => alert.name,
  SEVERITY: (alert) => alert.severity,
  STATUS: (alert) => alert.status,
  ACKNOWLEDGED: (alert) => formatSignOff(alert.acknowledged),
  SUMMARY: (alert) => alert.summary,
};

const ESCALATION_COLUMNS: Columns<Escalation> = {
  STARTED: (run) => formatTime(run.time),
  RUN: (run) => run.id,
  AGENT: (run) => run.agent,
  REASON: (run) => run.escalation_reasons.join(', '),
  CLOSED: (run) => formatSignOff(run.closed),
};

const OPEN_ALERTS = { status: 'firing', acknowledged: false, sort: 'severity' };

export const alerts = ({ open, ...options }: ListOptions & { readonly open?: true }): Promise<void> =>
  list('alerts', (items: readonly Alert[]) => tableOf(ALERT_COLUMNS, items), { ...options, ...(open && OPEN_ALERTS) });

export const escalations = ({ open, ...options }: ListOptions & { readonly open?: true }): Promise<void> =>
  list('escalations', (items: readonly Escalation[]) => tableOf(ESCALATION_COLUMNS, items), {
    ...options,
    ...(open && { status: 'open' }),
  });

type SignOptions = RemoteOptions & Partial<Pick<SignOff, 'name' | 'note'>>;

async function signOff(noun: string, id: string, verb: string, options: SignOptions, done: string): Promise<void> {
  const api = await connect(options);
  const answer = await api
    .post(`/api/${noun}/${encodeURIComponent(id)}/${verb}`, { name: options.name, note: options.note })
    .catch((error: unknown) => {
      const isMissing = error instanceof ApiError && error.status === 404;
      throw isMissing ? new Error(`nothing is recorded under ${id}; \`agentcol ${noun}\` lists the ids`) : error;
    });
  if (options.json) printJson(answer);
  else print(done);
}

export const acknowledge = (id: string, options: SignOptions): Promise<void> =>
  signOff('alerts', id, 'acknowledge', options, `The alert ${id} is acknowledged.`);

export const close = (id: string, options: SignOptions): Promise<void> =>
  signOff('escalations', id, 'close', options, `The escalation of ${id} is closed.`);
