import type { Breakdown, Measure, Scores } from '../../actions/action.js';
import { formatScoreTotals } from '../../actions/score-text.js';
import type { Query } from '../address.js';
import { capitalised, count, NONE, sum } from '../format.js';
import { failureColumn, type Line, measureColumn, Others } from '../parts/breakdown-table.js';
import { type Column, Table } from '../parts/table.js';
import { scoreIn, scoreNamesIn } from '../scores/score.js';
import { nameOfDimension, runsOfGroup } from './dimensions.js';
import { MEASURE_NAMES, usualMeasures } from './measures.js';

type Row = Line & { readonly scores?: Scores };

function columnOf(measure: Measure): Column<Row> {
  const name = MEASURE_NAMES[measure];
  const isFailure = measure === 'run_errors' || measure === 'model_errors' || measure === 'tool_errors';
  return isFailure ? failureColumn(name, measure) : measureColumn(name, measure);
}

const scoreColumn = (name: string): Column<Row> => ({
  name: `${capitalised(name)} scores`,
  look: 'number score',
  cell({ scores }) {
    const totals = scores && scoreIn(scores, name);
    return scores && (totals ? formatScoreTotals(totals) : NONE);
  },
});

interface GroupTableProps {
  readonly breakdown: Breakdown;
  readonly by: readonly string[];
  readonly sort: Measure;
  readonly filter: Query;
}

export function GroupTable({ breakdown: { groups, rest }, by, sort, filter }: GroupTableProps) {
  const keyColumn = (dimension: string, index: number): Column<Row> => ({
    name: nameOfDimension(dimension),
    look: 'key',
    cell({ key }) {
      if (index > 0) return <bdi class="name">{key?.[dimension]}</bdi>;
      if (!key) return <Others words={count(rest.groups, 'other group')} parameter="limit" listed={groups.length} />;
      return (
        <a class="row-link name" href={runsOfGroup(filter, key)}>
          {key[dimension]}
        </a>
      );
    },
  });

  const usual = usualMeasures(by);
  const measures = usual.includes(sort) ? usual : [sort, ...usual];
  const partial = sum([...groups, rest].map((line) => line.partial_runs));
  return (
    <div class="panel">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section class="scrolls" aria-label="Groups" tabIndex={0}>
        <Table<Row>
          rows={groups}
          rest={rest.groups > 0 ? rest : undefined}
          columns={[...by.map(keyColumn), ...measures.map(columnOf), ...scoreNamesIn(groups).map(scoreColumn)]}
          keyOf={({ key }) => JSON.stringify(key)}
          sorting={{ parameter: 'sort', by: sort }}
        />
      </section>
      {by.some((dimension) => ['agent', 'model', 'provider', 'tool', 'error_type'].includes(dimension)) && (
        <p class="table-note">A run counts in each group that it has a part in.</p>
      )}
      {partial > 0 && <p class="table-note">The share of failed runs leaves out {count(partial, 'partial run')}.</p>}
    </div>
  );
}
