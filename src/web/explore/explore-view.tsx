// Totals in groups of the reader's choice.
import type { Breakdown } from '../../actions/action.js';
import { changed, currentQuery, go, withQuery } from '../address.js';
import { currentFilter, isFiltered, pageFilter, useNames } from '../data/filter.js';
import { get } from '../data/request.js';
import { useAnswer } from '../data/use-answer.js';
import { SECOND } from '../format.js';
import { MAX_LIMIT } from '../parts/breakdown-table.js';
import { CommandButton } from '../parts/command-button.js';
import { Select } from '../parts/filters.js';
import { Heading } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { RunFilters, StatusChoice } from '../runs/run-filters.js';
import { BarChart } from './bar-chart.js';
import { toCsv } from './csv.js';
import { useDimensions } from './dimensions.js';
import { GroupTable } from './group-table.js';
import { MEASURE_NAMES, MEASURES, usualMeasures } from './measures.js';

const EVERY_MS = 5 * SECOND;
const MAX_DIMENSIONS = 4;
const USUAL_DIMENSION = 'agent';

function Dimensions({ by }: { by: readonly string[] }) {
  const options = useDimensions(useNames(currentQuery()));
  const places = by.length < MAX_DIMENSIONS ? [...by, ''] : by;
  const choose = (place: number, value: string): void =>
    go(changed({ by: places.with(place, value).filter(Boolean).join(), limit: undefined }));
  return (
    <>
      {places.map((dimension, place) => (
        <Select
          key={place}
          label={place === 0 ? 'Group by' : `Dimension ${place + 1}`}
          options={[
            ...(dimension && by.length === 1 ? [] : [['', dimension ? 'Remove' : 'and by…'] as const]),
            ...options.filter(([other]) => other === dimension || !by.includes(other)),
          ]}
          value={dimension}
          onChoose={(value) => choose(place, value)}
        />
      ))}
    </>
  );
}

async function download(by: readonly string[], path: string): Promise<void> {
  const csv = toCsv(by, JSON.parse(await get(path, new AbortController().signal)));
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([csv], { type: 'text/csv' }));
  link.download = 'agentcol-breakdown.csv';
  link.click();
  URL.revokeObjectURL(link.href);
}

export function ExploreView() {
  const query = currentQuery();
  const by = (query.by || USUAL_DIMENSION).split(',').map((dimension) => dimension.trim());
  const sort = MEASURES.find((measure) => measure === query.sort) ?? usualMeasures(by)[0];
  const pathFor = (limit: string | number | undefined): string =>
    withQuery('/api/breakdown', { ...currentFilter(), by: by.join(), sort, then_by: 'runs', limit });
  const answer = useAnswer<Breakdown>(pathFor(query.limit), EVERY_MS);
  const filter = pageFilter();

  return (
    <>
      <Heading title="Explore">
        <CommandButton
          what="download the table"
          meanwhile="Downloading…"
          command={() => download(by, pathFor(MAX_LIMIT))}
        >
          Download CSV
        </CommandButton>
      </Heading>
      <div class="controls question">
        <Select
          label="Measure"
          options={Object.entries(MEASURE_NAMES)}
          value={sort}
          onChoose={(measure) => go(changed({ sort: measure }))}
        />
        <span>by</span>
        <Dimensions by={by} />
      </div>
      <RunFilters>
        <StatusChoice />
      </RunFilters>
      <Loaded answer={answer}>
        {(breakdown) =>
          breakdown.groups.length > 0 ? (
            <>
              <BarChart breakdown={breakdown} measure={sort} filter={filter} />
              <GroupTable breakdown={breakdown} by={by} sort={sort} filter={filter} />
            </>
          ) : (
            <div class="panel">
              <Empty title="Nothing to group">
                {by.includes('tool') && (by.includes('model') || by.includes('provider')) ? (
                  <p>A call is of a tool or of a model, never of both.</p>
                ) : (
                  isFiltered(filter) && <a href={withQuery('/explore', { by: query.by, sort })}>Clear the filters</a>
                )}
              </Empty>
            </div>
          )
        }
      </Loaded>
    </>
  );
}
