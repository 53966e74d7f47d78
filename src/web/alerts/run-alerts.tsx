import type { Run } from '../../actions/action.js';
import { withQuery } from '../address.js';
import { useAnswer } from '../data/use-answer.js';
import { Icon } from '../parts/icon.js';
import { ALERTS_EVERY_MS, type AlertPage, originPath, toneOfAlert } from './alert-list.js';

const SHOWN = 4;

export function RunAlerts({ run }: { run: Run }) {
  const path = withQuery('/api/alerts', { run: run.id, sort: 'severity', limit: SHOWN });
  const page = useAnswer<AlertPage>(path, ALERTS_EVERY_MS).value;
  if (!page?.alerts.length) return null;
  return (
    <ul class="run-alerts" aria-label="Alerts about this run">
      {page.alerts.map((alert) => {
        const state = alert.status === 'resolved' ? 'Resolved' : alert.acknowledged && 'Acknowledged';
        return (
          <li key={alert.id} class={toneOfAlert(alert)}>
            <Icon name={alert.status === 'resolved' ? 'ok' : 'error'} />
            <a href={originPath(alert)}>
              <b>{state ? `${state}: ${alert.name}` : alert.name}</b> {alert.summary}
            </a>
          </li>
        );
      })}
      {page.next && (
        <li class="plain">
          <a href={withQuery('/alerts', { run: run.id })}>More alerts…</a>
        </li>
      )}
    </ul>
  );
}
