import type { AlertCounts } from '../../alerts/alert.js';
import { withQuery } from '../address.js';
import { useAnswer } from '../data/use-answer.js';
import { count, sum, whole } from '../format.js';
import { Panel } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';
import { ALERTS_EVERY_MS, AlertList, type AlertPage, OPEN, useOpenCounts } from './alert-list.js';

const SHOWN = 5;
/** The list grows to this length for the sake of critical alerts. */
const MAX_SHOWN = 12;
const MOST_URGENT_FIRST = ['critical', 'warning', 'info'] as const;

/** Such as: 55 more open alerts: 2 critical, 53 warning. */
function Rest({ counts, shown }: { counts: AlertCounts; shown: AlertPage['alerts'] }) {
  const left = MOST_URGENT_FIRST.map(
    (severity) => [severity, counts[severity] - shown.filter((alert) => alert.severity === severity).length] as const,
  ).filter(([, alerts]) => alerts > 0);
  if (left.length === 0) return null;
  return (
    <p class="table-note">
      <a href="/alerts?status=firing">{count(sum(left.map(([, alerts]) => alerts)), 'more open alert')}</a>:{' '}
      {left.map(([severity, alerts]) => `${whole(alerts)} ${severity}`).join(', ')}
    </p>
  );
}

/** Those of every service, whatever the overview is filtered by. */
export function OpenAlerts() {
  const counts = useOpenCounts();
  const answer = useAnswer<AlertPage>(
    withQuery('/api/alerts', { ...OPEN, sort: 'severity', limit: MAX_SHOWN }),
    ALERTS_EVERY_MS,
  );
  function refresh(): void {
    answer.refresh();
    counts.refresh();
  }
  return (
    <Panel title="Open alerts" aside={<a href="/alerts">All alerts</a>}>
      <Loaded answer={answer}>
        {({ alerts }) => {
          if (alerts.length === 0) return <p class="panel-body soft">No alert is open.</p>;
          const shown = alerts.filter(({ severity }, index) => index < SHOWN || severity === 'critical');
          return (
            <>
              <AlertList alerts={shown} onChange={refresh} />
              {counts.value && <Rest counts={counts.value} shown={shown} />}
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}

/** The number beside the section's name. */
export function OpenAlertCount() {
  const counts = useOpenCounts().value;
  const open = sum(Object.values(counts ?? {}));
  if (open === 0) return null;
  return (
    <span class={counts?.critical ? 'tally bad' : 'tally warn'} title="Open alerts">
      {whole(open)}
    </span>
  );
}
