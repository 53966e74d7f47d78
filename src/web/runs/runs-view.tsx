import { useRef, useState } from 'preact/hooks';
import type { Run } from '../../actions/action.js';
import { currentQuery, withQuery } from '../address.js';
import { currentFilter, isFiltered } from '../data/filter.js';
import { useAnswer, useOutage } from '../data/use-answer.js';
import { describeGroup } from '../explore/dimensions.js';
import { SECOND } from '../format.js';
import { FirstSteps } from '../overview/first-steps.js';
import { Pager, Search, SetFilter } from '../parts/filters.js';
import { Heading } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { ChosenPattern } from '../patterns/patterns-view.js';
import { RunFilters, StatusChoice } from './run-filters.js';
import { RunTable } from './run-table.js';

interface RunPage {
  readonly runs: readonly Run[];
  readonly next: string | null;
}

function Runs({ page }: { page: RunPage }) {
  const { sort = 'time', cursor, like, group } = currentQuery();
  if (page.runs.length === 0 && !isFiltered({ ...currentFilter(), cursor, like, group })) return <FirstSteps />;
  return (
    <>
      <div class="panel">
        {page.runs.length > 0 ? (
          <RunTable runs={page.runs} sorting={{ parameter: 'sort', by: sort }} />
        ) : (
          <Empty title="No run matches">
            {currentQuery().search && <p>The search finds whole ids, not parts of them or words.</p>}
            <a href="/runs">Clear the filters</a>
          </Empty>
        )}
      </div>
      <Pager next={page.next} isByTime={sort === 'time'} />
    </>
  );
}

export function RunsView() {
  const { sort, cursor, like, group } = currentQuery();
  const path = withQuery('/api/runs', { ...currentFilter(), sort, cursor, like, group });
  const answer = useAnswer<RunPage>(path, SECOND);

  const [isLive, setLive] = useState(true);
  const isCutOff = useOutage() !== undefined;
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
          <span class={isLive && !isCutOff ? 'pulse good' : 'pulse still'} /> {isCutOff ? 'No connection' : 'Live'}
        </button>
      </Heading>
      <RunFilters>
        <Search label="Invocation, trace, session or user id" />
        <StatusChoice />
        <SetFilter name="like" label="Like the run" />
        <SetFilter name="group" label="Group" words={describeGroup(group ?? '')} />
      </RunFilters>
      <ChosenPattern />
      <Loaded answer={shown.current.answer}>{(page) => <Runs page={page} />}</Loaded>
    </>
  );
}
