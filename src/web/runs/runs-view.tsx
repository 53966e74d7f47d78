import { useRef, useState } from 'preact/hooks';
import type { AgentReport, Run } from '../../actions/action.js';
import { currentQuery, withQuery } from '../address.js';
import { useAnswer } from '../data/use-answer.js';
import { SECOND } from '../format.js';
import { FirstSteps } from '../overview/first-steps.js';
import { Choice, NameChoice, Pager, Search, SetFilter } from '../parts/filters.js';
import { Heading } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { RunTable } from './run-table.js';

const FILTERS = ['search', 'service', 'agent', 'tool', 'model', 'outcome', 'session', 'user', 'since', 'until'];
const NAMES_EVERY_MS = 15 * SECOND;

interface RunPage {
  readonly runs: readonly Run[];
  readonly next: string | null;
}

function Filters() {
  const lines = useAnswer<{ agents: AgentReport[] }>('/api/report?since=30d', NAMES_EVERY_MS).value?.agents ?? [];
  return (
    <div class="controls filters">
      <Search label="Invocation, trace, session or user id" />
      <Choice
        name="outcome"
        label="Status"
        options={[
          ['', 'Any status'],
          ['ok', 'Done'],
          ['error', 'Failed'],
          ['escalated', 'Escalated'],
          ['blocked', 'Stopped by a policy'],
          ['pending', 'Running or waiting'],
          ['partial', 'Partial'],
        ]}
      />
      <NameChoice name="service" names={lines.map((line) => line.service)} />
      <NameChoice name="agent" names={lines.map((line) => line.agent)} />
      <NameChoice name="tool" names={lines.flatMap((line) => Object.keys(line.tool_calls))} />
      <NameChoice name="model" names={lines.flatMap((line) => Object.keys(line.models))} />
      <Choice
        name="since"
        label="Time"
        options={[
          ['', 'Any time'],
          ['1h', 'Last hour'],
          ['24h', 'Last 24 hours'],
          ['7d', 'Last 7 days'],
          ['30d', 'Last 30 days'],
        ]}
      />
      <SetFilter name="session" label="Session" />
      <SetFilter name="user" label="User" />
      <SetFilter name="until" label="Before" />
    </div>
  );
}

function Runs({ page, isFiltered }: { page: RunPage; isFiltered: boolean }) {
  if (page.runs.length === 0 && !isFiltered) return <FirstSteps />;
  return (
    <>
      <div class="panel">
        {page.runs.length > 0 ? (
          <RunTable runs={page.runs} />
        ) : (
          <Empty title="No run matches">
            {currentQuery().search && <p>The search finds whole ids, not parts of them or words.</p>}
            <a href="/runs">Clear the filters</a>
          </Empty>
        )}
      </div>
      <Pager next={page.next} />
    </>
  );
}

export function RunsView() {
  const query = currentQuery();
  const filter = Object.fromEntries(FILTERS.map((name) => [name, query[name]?.trim()]));
  const escalated = query.outcome === 'escalated' ? { outcome: undefined, escalated: 'true' } : {};
  const path = withQuery('/api/runs', { ...filter, ...escalated, cursor: query.cursor });
  const answer = useAnswer<RunPage>(path, SECOND);

  const [isLive, setLive] = useState(true);
  const shown = useRef({ path, answer });
  if (isLive || shown.current.path !== path || !shown.current.answer.value) shown.current = { path, answer };

  return (
    <>
      <Heading title="Runs">
        <button
          type="button"
          class="button"
          aria-pressed={isLive}
          title="Show new runs as they arrive"
          onClick={() => setLive(!isLive)}
        >
          <span class={isLive ? 'pulse good' : 'pulse still'} /> Live
        </button>
      </Heading>
      <Filters />
      <Loaded answer={shown.current.answer}>{(page) => <Runs page={page} isFiltered={path.includes('?')} />}</Loaded>
    </>
  );
}
