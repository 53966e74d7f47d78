import type { Run } from '../../actions/action.js';
import type { Alert } from '../../alerts/alert.js';
import type { Severity } from '../../config/alerts.js';
import { runPath, sessionPath, withQuery } from '../address.js';
import { type Answer, useAnswer } from '../data/use-answer.js';
import { capitalised, SECOND } from '../format.js';
import { Badge, type Tone } from '../parts/badge.js';
import { Icon } from '../parts/icon.js';
import { Ago } from '../parts/layout.js';

export interface AlertPage {
  readonly alerts: readonly Alert[];
  readonly next: string | null;
}

export const ALERTS_EVERY_MS = 2 * SECOND;
const TONES: Record<Severity, Tone> = { info: 'busy', warning: 'warn', critical: 'bad' };
const SHOWN_ON_A_RUN = 4;

export const useFiringAlerts = (): Answer<AlertPage> => useAnswer('/api/alerts?status=firing', ALERTS_EVERY_MS);

/** The action behind the alert, else its session or run. Alerts about the collector itself lead to the overview. */
function pathOf({ run_id, action_id, session_id }: Alert): string {
  if (run_id && action_id) return runPath(run_id, action_id);
  if (session_id) return sessionPath(session_id);
  return run_id ? runPath(run_id) : '/';
}

export const AlertList = ({ alerts }: { alerts: readonly Alert[] }) => (
  <ul class="alerts">
    {alerts.map((alert) => (
      <li key={alert.id}>
        <Badge tone={alert.status === 'resolved' ? 'plain' : TONES[alert.severity]}>
          {alert.status === 'resolved' ? 'Resolved' : capitalised(alert.severity)}
        </Badge>
        <div class="alert-text">
          <a class="row-link" href={pathOf(alert)}>
            {alert.summary}
          </a>
          <span class="cut soft small">
            <bdi>{alert.name}</bdi>
            {alert.service && <bdi> · {alert.service}</bdi>} · <Ago time={alert.time} />
          </span>
        </div>
        <Icon name="chevron" />
      </li>
    ))}
  </ul>
);

export function RunAlerts({ run }: { run: Run }) {
  const path = withQuery('/api/alerts', { run: run.id, limit: SHOWN_ON_A_RUN });
  const alerts = useAnswer<AlertPage>(path, ALERTS_EVERY_MS).value?.alerts ?? [];
  if (alerts.length === 0) return null;
  return (
    <ul class="run-alerts" aria-label="Alerts about this run">
      {alerts.map((alert) => (
        <li key={alert.id} class={TONES[alert.severity]}>
          <Icon name="error" />
          <a href={pathOf(alert)}>
            <b>{alert.name}</b> {alert.summary}
          </a>
        </li>
      ))}
    </ul>
  );
}
