import type { Alert, AlertCounts } from '../../alerts/alert.js';
import type { Severity } from '../../config/alerts.js';
import { encode, runPath, sessionPath, withQuery } from '../address.js';
import { type Answer, useAnswer } from '../data/use-answer.js';
import { capitalised, SECOND } from '../format.js';
import { Badge, type Tone } from '../parts/badge.js';
import { Ago } from '../parts/layout.js';
import { SignedOff, SignOffButton } from './sign-off.js';

export interface AlertPage {
  readonly alerts: readonly Alert[];
  readonly next: string | null;
}

export const ALERTS_EVERY_MS = 2 * SECOND;
/** The filter for alerts that still need someone. */
export const OPEN = { status: 'firing', acknowledged: 'false' };

const TONES: Record<Severity, Tone> = { info: 'busy', warning: 'warn', critical: 'bad' };

export const useOpenCounts = (): Answer<AlertCounts> =>
  useAnswer(withQuery('/api/alerts/counts', OPEN), ALERTS_EVERY_MS);

export const toneOfAlert = ({ status, severity }: Alert): Tone => (status === 'resolved' ? 'plain' : TONES[severity]);

/** The action behind the alert, else its session or run. Alerts about the collector itself lead to the overview. */
export function originPath({ run_id, action_id, session_id }: Alert): string {
  if (run_id && action_id) return runPath(run_id, action_id);
  if (session_id) return sessionPath(session_id);
  return run_id ? runPath(run_id) : '/';
}

/** A group has a view of its own, since its first occurrence may long be over. */
export const alertPath = (alert: Alert): string =>
  alert.count > 1 ? `/alerts/${encode(alert.id)}` : originPath(alert);

export const AlertBadge = ({ alert }: { alert: Alert }) => (
  <Badge tone={toneOfAlert(alert)}>{capitalised(alert.status === 'resolved' ? alert.status : alert.severity)}</Badge>
);

export const Acknowledge = ({ alert, onDone }: { alert: Alert; onDone: () => void }) =>
  alert.status === 'firing' && !alert.acknowledged ? (
    <SignOffButton
      verb="Acknowledge"
      subject={alert.summary}
      path={`/api/alerts/${alert.id}/acknowledge`}
      onDone={onDone}
    />
  ) : null;

export const AlertList = ({ alerts, onChange }: { alerts: readonly Alert[]; onChange: () => void }) => (
  <ul class="alerts">
    {alerts.map((alert) => (
      <li key={alert.id}>
        <AlertBadge alert={alert} />
        <div class="alert-text">
          <a class="row-link" href={alertPath(alert)}>
            {alert.summary}
          </a>
          <span class="name soft small">
            <bdi>{alert.name}</bdi>
            {alert.service && <bdi> · {alert.service}</bdi>} · <Ago time={alert.time} />
          </span>
          {alert.acknowledged && <SignedOff done="Acknowledged" by={alert.acknowledged} />}
        </div>
        <Acknowledge alert={alert} onDone={onChange} />
      </li>
    ))}
  </ul>
);
