import type { AgentReport, Point, Run, Summary } from '../../actions/action.js';
import type { Alert } from '../../alerts/alert.js';
import { changed, currentQuery, withQuery } from '../address.js';
import { AlertList, useFiringAlerts } from '../alerts/alert-list.js';
import { useAnswer } from '../data/use-answer.js';
import { useNow } from '../data/use-now.js';
import { DAY, HOUR, MINUTE, SECOND } from '../format.js';
import { NameChoice, Segments } from '../parts/filters.js';
import { Ago, Heading, Panel } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { Agents, Models, Tools } from './breakdowns.js';
import { Budgets } from './budgets.js';
import { FirstSteps } from './first-steps.js';
import { Exporters, Privacy } from './health.js';
import { Trends } from './trends.js';

const EVERY_MS = 3 * SECOND;
const SHOWN_ALERTS = 5;

const USUAL_RANGE = { name: '24h', steps: 24, stepMs: HOUR };
const RANGES = [
  { name: '1h', steps: 30, stepMs: 2 * MINUTE },
  USUAL_RANGE,
  { name: '7d', steps: 28, stepMs: 6 * HOUR },
  { name: '30d', steps: 30, stepMs: DAY },
  { name: '90d', steps: 30, stepMs: 3 * DAY },
];

const URGENCY: Record<Alert['severity'], number> = { info: 0, warning: 1, critical: 2 };

/** The most urgent first, and only the newest of each name and agent, so that one storm hides nothing else. */
function mostPressing(alerts: readonly Alert[]): Alert[] {
  const isFirst = (alert: Alert): boolean =>
    alerts.find(({ name, agent }) => name === alert.name && agent === alert.agent) === alert;
  return alerts
    .filter(isFirst)
    .sort((a, b) => URGENCY[b.severity] - URGENCY[a.severity])
    .slice(0, SHOWN_ALERTS);
}

function OpenAlerts() {
  const answer = useFiringAlerts();
  return (
    <Panel title="Open alerts" aside={<a href="/alerts">All alerts</a>}>
      <Loaded answer={answer}>
        {({ alerts }) =>
          alerts.length > 0 ? (
            <AlertList alerts={mostPressing(alerts)} />
          ) : (
            <p class="panel-body soft">No alert is open.</p>
          )
        }
      </Loaded>
    </Panel>
  );
}

function Figures({ latest }: { latest: Run }) {
  const { range: chosen, by, service, agent } = currentQuery();
  const { name: since, steps, stepMs } = RANGES.find(({ name }) => name === chosen) ?? USUAL_RANGE;
  const filter = { since, service, agent };
  const summary = useAnswer<Summary>(withQuery('/api/summary', filter), EVERY_MS);
  const points =
    useAnswer<{ points: Point[] }>(withQuery('/api/series', { ...filter, step: stepMs, by }), EVERY_MS).value?.points ??
    [];
  const agents =
    useAnswer<{ agents: AgentReport[] }>(withQuery('/api/report', { since }), EVERY_MS).value?.agents ?? [];
  const current = Math.floor(useNow() / stepMs);
  const times = Array.from({ length: steps + 1 }, (_, step) => (current - steps + step) * stepMs);
  const chosenAgents = agents.filter(
    (line) => (!service || line.service === service) && (!agent || line.agent === agent),
  );

  return (
    <>
      <Heading title="Overview">
        <NameChoice name="service" names={agents.map((line) => line.service)} />
        <NameChoice name="agent" names={agents.map((line) => line.agent)} />
        <Segments
          name="by"
          label="Split the charts"
          options={[
            ['', 'Total'],
            ['agent', 'By agent'],
            ['model', 'By model'],
          ]}
        />
        <Segments
          name="range"
          label="Period"
          options={RANGES.map(({ name }) => [name === USUAL_RANGE.name ? '' : name, name])}
        />
      </Heading>
      <Loaded answer={summary}>
        {(totals) =>
          totals.runs + totals.model_calls > 0 ? (
            <Trends summary={totals} points={points} times={times} stepMs={stepMs} by={by} />
          ) : (
            <div class="panel">
              <Empty title={`No runs in the last ${since}${service || agent ? ' that match' : ''}`}>
                <p>
                  The latest of all was <Ago time={latest.time} />.
                </p>
                <a href={changed({ range: '90d', service: undefined, agent: undefined })}>
                  Show everything of the last 90 days
                </a>
              </Empty>
            </div>
          )
        }
      </Loaded>
      <div class="columns level">
        {' '}
        <OpenAlerts />
        <Budgets />
      </div>
      {chosenAgents.length > 0 && <Agents agents={chosenAgents} filter={filter} />}
      <div class="columns even">
        <div class="stack">
          {summary.value && <Tools summary={summary.value} filter={filter} />}
          <Exporters />
        </div>
        <div class="stack">
          {summary.value && <Models summary={summary.value} filter={filter} />}
          <Privacy service={service} />
        </div>
      </div>
    </>
  );
}

export function Overview() {
  const answer = useAnswer<{ runs: Run[] }>('/api/runs?limit=1', 2 * SECOND);
  return (
    <Loaded answer={answer}>
      {({ runs: [latest] }) =>
        latest ? (
          <Figures latest={latest} />
        ) : (
          <>
            <Heading title="Overview" />
            <FirstSteps />{' '}
            <div class="columns even level">
              <Exporters />
              <Privacy />
            </div>
          </>
        )
      }
    </Loaded>
  );
}
