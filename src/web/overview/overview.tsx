import type { Point, Run, Summary } from '../../actions/action.js';
import { currentQuery, type Query, withQuery } from '../address.js';
import { OpenAlerts } from '../alerts/open-alerts.js';
import { currentFilter, isFiltered, useNames } from '../data/filter.js';
import { useAnswer } from '../data/use-answer.js';
import { useNow } from '../data/use-now.js';
import { SECOND } from '../format.js';
import { LabelChoices, NameChoice, Segments } from '../parts/filters.js';
import { Ago, Heading } from '../parts/layout.js';
import { DateRange } from '../parts/period.js';
import { Empty, Loaded } from '../parts/states.js';
import { ScoresPanel } from '../scores/scores.js';
import { Agents, Models, Tools } from './breakdowns.js';
import { Budgets } from './budgets.js';
import { FirstSteps } from './first-steps.js';
import { Exporters, Privacy } from './health.js';
import { currentRange, RANGES, type Range, TIME_ZONE, USUAL_RANGE } from './range.js';
import { Trends } from './trends.js';

const EVERY_MS = 3 * SECOND;

function Charts({ summary, filter, range }: { summary: Summary; filter: Query; range: Range }) {
  const { by } = currentQuery();
  const path = withQuery('/api/series', { ...filter, step: range.stepMs, time_zone: TIME_ZONE, by });
  const { value, failure } = useAnswer<{ points: Point[] }>(path, EVERY_MS);
  return (
    <>
      {failure && !value && <p class="problem">The charts could not be loaded: {failure.message}</p>}
      <Trends summary={summary} points={value?.points} times={range.times} stepMs={range.stepMs} by={by} />
    </>
  );
}

const NO_DATES = { since: undefined, until: undefined };

function Figures({ latest }: { latest: Run }) {
  const range = currentRange(useNow());
  const chosen = currentFilter(['service', 'agent']);
  const filter = { ...chosen, since: range.since, until: range.until };
  const summary = useAnswer<Summary>(withQuery('/api/summary', filter), EVERY_MS);
  const names = useNames(filter);

  return (
    <>
      <Heading title="Overview">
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
          options={[...RANGES.keys()].map((name) => [name === USUAL_RANGE ? '' : name, name])}
          also={NO_DATES}
        />
      </Heading>
      <div class="controls filters">
        <NameChoice name="service" names={names.service} />
        <NameChoice name="agent" names={names.agent} />
        <LabelChoices names={names} />
        <DateRange />
      </div>
      <Loaded answer={summary}>
        {(totals) =>
          totals.runs + totals.model_calls + Object.keys(totals.tool_calls).length > 0 ? (
            <Charts summary={totals} filter={filter} range={range} />
          ) : (
            <div class="panel">
              <Empty title={`No runs ${range.words}${isFiltered(chosen) ? ' that match' : ''}`}>
                <p>
                  The latest of all was <Ago time={latest.time} />.
                </p>
                <a href="/?range=90d">Show everything of the last 90 days</a>
              </Empty>
            </div>
          )
        }
      </Loaded>
      <div class="columns level">
        <OpenAlerts />
        <Budgets />
      </div>
      <Agents filter={filter} />
      <Models filter={filter} />
      <ScoresPanel scores={summary.value?.scores ?? {}} filter={filter} />
      <div class="columns even">
        <Tools filter={filter} />
        <div class="stack">
          <Exporters />
          <Privacy service={currentQuery().service} />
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
            <FirstSteps />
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
