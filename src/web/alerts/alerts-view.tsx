import { currentQuery, type Query, withQuery } from '../address.js';
import { currentFilter, isFiltered, useNames } from '../data/filter.js';
import { useAnswer } from '../data/use-answer.js';
import { Choice, LabelChoices, NameChoice, Pager, Segments, SetFilter } from '../parts/filters.js';
import { Heading } from '../parts/layout.js';
import { Period } from '../parts/period.js';
import { Empty, Loaded } from '../parts/states.js';
import { ALERTS_EVERY_MS, AlertList, type AlertPage, OPEN } from './alert-list.js';

const FILTERS = ['severity', 'service', 'agent', 'session', 'run', 'since', 'until'];

const STATUSES: readonly { status: string; name: string; query: Query; none: string }[] = [
  { status: '', name: 'All', query: {}, none: 'No alerts yet' },
  { status: 'firing', name: 'Open', query: { ...OPEN, sort: 'severity' }, none: 'No alert is open' },
  { status: 'acknowledged', name: 'Acknowledged', query: { acknowledged: 'true' }, none: 'No alert is acknowledged' },
  { status: 'resolved', name: 'Resolved', query: { status: 'resolved' }, none: 'No alert has resolved' },
];

function Filters() {
  // An alert can be raised long after the run that it is about.
  const names = useNames({});
  return (
    <div class="controls filters">
      <Choice
        name="severity"
        label="Severity"
        options={[
          ['', 'Any severity'],
          ['critical', 'Critical'],
          ['warning', 'Warning'],
          ['info', 'Info'],
        ]}
      />
      <NameChoice name="service" names={names.service} />
      <NameChoice name="agent" names={names.agent} />
      <LabelChoices names={names} />
      <Period />
      <SetFilter name="session" label="Session" />
      <SetFilter name="run" label="Run" />
    </div>
  );
}

export function AlertsView() {
  const { status = '', cursor } = currentQuery();
  const filter = currentFilter(FILTERS);
  const { query = { status }, none = '' } = STATUSES.find((one) => one.status === status) ?? {};
  const answer = useAnswer<AlertPage>(withQuery('/api/alerts', { ...filter, ...query, cursor }), ALERTS_EVERY_MS);
  return (
    <>
      <Heading title="Alerts">
        <Segments name="status" label="Which alerts" options={STATUSES.map((one) => [one.status, one.name])} />
      </Heading>
      <Filters />
      <Loaded answer={answer}>
        {({ alerts, next }) => (
          <>
            <div class="panel">
              {alerts.length > 0 && <AlertList alerts={alerts} onChange={answer.refresh} />}
              {alerts.length === 0 && isFiltered(filter) && (
                <Empty title="No alert matches">
                  <a href="/alerts">Clear the filters</a>
                </Empty>
              )}
              {alerts.length === 0 && !isFiltered(filter) && (
                <Empty title={none}>
                  <p>
                    Escalations, failed agents, blocked calls, loops, stalled sessions and spent budgets are reported
                    here. Add rules of your own under <code>alerts.rules</code>.
                  </p>
                </Empty>
              )}
            </div>
            <Pager next={next} isByTime={status !== 'firing'} />
          </>
        )}
      </Loaded>
    </>
  );
}
