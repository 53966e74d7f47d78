// Each measure on both sides, with the verdict on it.
import { type Change, MAX_MEASURED_NAMES } from '../../insights/answers.js';
import { MEANINGS } from '../../insights/compare/measures.js';
import { formatValue, nameOf } from '../../insights/compare/wording.js';
import { changed, currentQuery } from '../address.js';
import { capitalised, count, NONE } from '../format.js';
import { Badge } from '../parts/badge.js';
import { Panel } from '../parts/layout.js';
import { type Column, Table } from '../parts/table.js';

function Verdict({ change: { verdict, differs, interval } }: { change: Change }) {
  if (verdict !== 'unclear') return <Badge tone={verdict === 'worse' ? 'bad' : 'good'}>{capitalised(verdict)}</Badge>;
  if (differs) return <Badge tone="busy">Differs</Badge>;
  return <span class="soft">{interval ? 'No clear change' : 'Cannot tell'}</span>;
}

const signed = (change: Change, value: number): string => `${value > 0 ? '+' : ''}${formatValue(change, value)}`;

/** The difference of two rates is in percentage points. */
function rangeOf(change: Change): string {
  const range = change.interval?.map((end) => signed(change, end)).join(' to ') ?? NONE;
  return change.interval && MEANINGS[change.measure].unit === 'rate' ? `${range.replaceAll('%', '')} points` : range;
}

const sideColumn = (side: 'a' | 'b', name: string): Column<Change> => ({
  name,
  look: `number side side-${side}`,
  cell: (change) => (change[side] === undefined ? 'unknown' : formatValue(change, change[side])),
});

const columnsFor = (a: string, b: string): Column<Change>[] => [
  {
    name: 'Measure',
    look: 'main',
    cell: (change) => (
      <>
        {capitalised(MEANINGS[change.measure].words.replace(/^the /, ''))} <b>{nameOf(change)}</b>
        {change.note && <span class="name soft small">{change.note}</span>}
      </>
    ),
  },
  sideColumn('a', a),
  sideColumn('b', b),
  { name: 'Likely change', look: 'number soft extra', cell: rangeOf },
  { name: 'Verdict', cell: (change) => <Verdict change={change} /> },
];

/** Tools are many. One that only one side calls gets no verdict, yet its failures may be the cause of all else. */
const isNotable = ({ measure, differs, a, b }: Change): boolean =>
  differs || !measure.startsWith('tool_') || ((a === undefined || b === undefined) && Boolean(a ?? b));

/** `a` and `b` are the names of the sides. */
export function Changes({ changes, a, b }: { changes: readonly Change[]; a: string; b: string }) {
  const { all } = currentQuery();
  const shown = changes.filter((change) => all || isNotable(change));
  const isCut = ['score', 'score_label_rate', 'tool_calls_per_run'].some(
    (named) => changes.filter(({ measure }) => measure === named).length >= MAX_MEASURED_NAMES,
  );
  return (
    <Panel title="Measures" aside="The largest clear change first">
      <Table
        rows={shown}
        columns={columnsFor(a, b)}
        keyOf={({ measure, name, label }) => JSON.stringify([measure, name, label])}
        stacks
      />
      {shown.length < changes.length && (
        <p class="table-note">
          <a href={changed({ all: 'true' })}>
            {count(changes.length - shown.length, 'measure')} of tools without a clear change
          </a>
        </p>
      )}
      {isCut && (
        <p class="table-note">Only the {MAX_MEASURED_NAMES} commonest tools, scores and labels are compared.</p>
      )}
    </Panel>
  );
}
