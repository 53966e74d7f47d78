// Totals in groups. The collector sorts them, and sums up those that are not listed.
import type { ComponentChildren } from 'preact';
import type { Breakdown, Measure, Measures } from '../../actions/action.js';
import { changed, currentQuery, type Query, withQuery } from '../address.js';
import { useAnswer } from '../data/use-answer.js';
import { capitalised, compact, cost, count, NONE, orUnknown, percent, SECOND, sum, whole } from '../format.js';
import { Loaded } from './states.js';
import { type Column, Table } from './table.js';

const EVERY_MS = 3 * SECOND;
const USUAL_LIMIT = 10;
const GROWTH = 10;
export const MAX_LIMIT = 1000;

/** A group, or without a key the sum of the rest. */
export type Line = Measures & { readonly key?: Readonly<Record<string, string>> };

export function measureText(line: Line, measure: Measure): string {
  if (measure === 'cost_usd') return line.model_calls > 0 ? cost(line) : NONE;
  if (measure.endsWith('_tokens')) return orUnknown(line[measure], compact, line.calls_without_usage);
  return line[measure] > 0 ? whole(line[measure]) : NONE;
}

export const measureColumn = (name: string, measure: Measure, look = ''): Column<Line> => ({
  name,
  look: `number ${look}`,
  sort: measure,
  cell: (line) => measureText(line, measure),
});

/** What each count of failures is a share of. */
const TRIES = {
  run_errors: (line: Line) => line.runs - line.partial_runs,
  model_errors: (line: Line) => line.model_calls,
  tool_errors: (line: Line) => line.tool_calls,
};

export const failureColumn = (name: string, measure: keyof typeof TRIES): Column<Line> => ({
  ...measureColumn(name, measure),
  cell: (line) =>
    line[measure] === 0 ? (
      NONE
    ) : (
      <>
        {whole(line[measure])} <span class="soft extra">({percent(line[measure] / TRIES[measure](line))})</span>
      </>
    ),
});

/** Names what is not listed, and lists more of it as long as the collector can. `parameter` holds the length. */
export function Others({ words, parameter, listed }: { words: string; parameter: string; listed: number }) {
  const more = Math.min(MAX_LIMIT, GROWTH * listed);
  return more > listed ? <a href={changed({ [parameter]: more })}>{words}</a> : words;
}

interface BreakdownTableProps {
  /** What a group is, such as `tool`. The address keeps the order in `tool_sort`, and the length in `tool_limit`. */
  readonly noun: string;
  /** The dimensions. The last one names a group, and each is a filter of the runs that a group leads to. */
  readonly by: readonly string[];
  readonly filter: Query;
  readonly columns: readonly Column<Line>[];
  /** The order until the reader chooses one, and that of groups that are equal in it. */
  readonly sort: Measure;
  readonly thenBy: Measure;
  readonly empty: ComponentChildren;
}

export function BreakdownTable({ noun, by, filter, columns, sort: usual, thenBy, empty }: BreakdownTableProps) {
  const [parameter, limitParameter] = [`${noun}_sort`, `${noun}_limit`];
  const { [parameter]: sort = usual, [limitParameter]: limit = USUAL_LIMIT } = currentQuery();
  const path = withQuery('/api/breakdown', { ...filter, by: by.join(), sort, then_by: thenBy, limit });

  function nameOf({ key }: Line, others: number) {
    if (key) {
      return (
        <a class="row-link name" href={withQuery('/runs', { ...filter, ...key })}>
          {key[by.at(-1) ?? '']}
        </a>
      );
    }
    return <Others words={count(others, `other ${noun}`)} parameter={limitParameter} listed={Number(limit)} />;
  }

  return (
    <Loaded answer={useAnswer<Breakdown>(path, EVERY_MS)}>
      {({ groups, rest }) => {
        if (groups.length === 0) return <p class="panel-body soft">{empty}</p>;
        const name: Column<Line> = { name: capitalised(noun), look: 'main', cell: (line) => nameOf(line, rest.groups) };
        const hasRates = columns.some((column) => column.sort === 'run_errors');
        const partial = sum([...groups, rest].map((line) => line.partial_runs));
        return (
          <>
            <Table<Line>
              rows={groups}
              rest={rest.groups > 0 ? rest : undefined}
              columns={[name, ...columns]}
              keyOf={({ key }) => JSON.stringify(key)}
              sorting={{ parameter, by: sort }}
            />
            {hasRates && partial > 0 && (
              <p class="table-note">Failures and times leave out {count(partial, 'partial run')}.</p>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
