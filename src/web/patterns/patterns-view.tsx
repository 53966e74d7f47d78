// Runs in groups of one path, outcome and error.
import type { Patterns } from '../../insights/answers.js';
import { currentQuery, withQuery } from '../address.js';
import { currentFilter, isFiltered, pageFilter } from '../data/filter.js';
import { useAnswer } from '../data/use-answer.js';
import { count, SECOND } from '../format.js';
import { Others } from '../parts/breakdown-table.js';
import { Segments } from '../parts/filters.js';
import { Heading, Panel } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { RunFilters, StatusChoice } from '../runs/run-filters.js';
import { PatternTable } from './pattern-table.js';

const EVERY_MS = 5 * SECOND;

export function PatternsView() {
  const { sort = 'runs', limit, new: onlyNew, since } = currentQuery();
  const path = withQuery('/api/patterns', { ...currentFilter(), sort, limit, new: onlyNew });
  return (
    <>
      <Heading title="Patterns">
        <Segments
          name="new"
          label="Which patterns"
          options={[
            ['', 'All'],
            ['true', 'New'],
          ]}
        />
      </Heading>
      <p class="soft">
        Runs that called the same tools in the same order, and ended the same way. A pattern is new if it was first seen{' '}
        {since ? 'in this period' : 'in the last day'}.
      </p>
      <RunFilters>
        <StatusChoice />
      </RunFilters>
      <Loaded answer={useAnswer<Patterns>(path, EVERY_MS)}>
        {({ patterns, rest }) => (
          <div class="panel">
            {patterns.length > 0 ? (
              <PatternTable patterns={patterns} filter={pageFilter()} sorting={{ parameter: 'sort', by: sort }} />
            ) : (
              <Empty title={onlyNew ? 'No new pattern' : 'No run matches'}>
                {isFiltered(currentFilter()) && <a href="/patterns">Clear the filters</a>}
              </Empty>
            )}
            {rest.patterns > 0 && (
              <p class="table-note">
                <Others
                  words={`${count(rest.runs, 'run')} in ${count(rest.patterns, 'other pattern')}`}
                  parameter="limit"
                  listed={patterns.length}
                />
              </p>
            )}
          </div>
        )}
      </Loaded>
    </>
  );
}

/** Above a list of runs that is narrowed to one pattern: what those runs have in common. */
export function ChosenPattern() {
  const { like, pattern } = currentQuery();
  const path = like || pattern ? withQuery('/api/patterns', { ...currentFilter(), like }) : undefined;
  const patterns = useAnswer<Patterns>(path, EVERY_MS).value?.patterns ?? [];
  if (patterns.length === 0) return null;
  const filter = { ...pageFilter(), pattern: undefined };
  return (
    <Panel title="Their pattern" aside={<a href={withQuery('/patterns', filter)}>All patterns</a>}>
      <PatternTable patterns={patterns} filter={filter} />
    </Panel>
  );
}
