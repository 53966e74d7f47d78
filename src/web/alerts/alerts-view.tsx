import { currentQuery, withQuery } from '../address.js';
import { useAnswer } from '../data/use-answer.js';
import { Pager, Segments } from '../parts/filters.js';
import { Heading } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { ALERTS_EVERY_MS, AlertList, type AlertPage } from './alert-list.js';

export function AlertsView() {
  const { status, cursor } = currentQuery();
  const answer = useAnswer<AlertPage>(withQuery('/api/alerts', { status, cursor }), ALERTS_EVERY_MS);
  return (
    <>
      <Heading title="Alerts">
        <Segments
          name="status"
          label="Which alerts"
          options={[
            ['', 'All'],
            ['firing', 'Open'],
            ['resolved', 'Resolved'],
          ]}
        />
      </Heading>
      <Loaded answer={answer}>
        {({ alerts, next }) => (
          <>
            <div class="panel">
              {alerts.length > 0 ? (
                <AlertList alerts={alerts} />
              ) : (
                <Empty
                  title={status === 'firing' ? 'No alert is open' : status ? 'No alert has resolved' : 'No alerts yet'}
                >
                  <p>
                    Escalations, failed agents, blocked calls, loops, stalled sessions and spent budgets are reported
                    here. Add rules of your own under <code>alerts.rules</code>.
                  </p>
                </Empty>
              )}
            </div>
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </>
  );
}
