import type { RunOutcome } from '../../conventions.js';
import type { Pattern } from '../../insights/answers.js';
import { formatPath } from '../../insights/compare/wording.js';
import { type Query, withQuery } from '../address.js';
import { cost, count, percent, whole } from '../format.js';
import { Badge, type Tone } from '../parts/badge.js';
import { Ago, Meter } from '../parts/layout.js';
import { Sentence } from '../parts/sentence.js';
import { type Column, type Sorting, Table } from '../parts/table.js';

const ENDINGS: Record<RunOutcome, [Tone, string]> = {
  ok: ['good', 'Ended well'],
  error: ['bad', 'Failed'],
  blocked: ['stop', 'Stopped'],
  pending: ['busy', 'Running or waiting'],
  partial: ['plain', 'Partial'],
};

function errorOf({ outcome, error_type, error_frame }: Pattern): string | undefined {
  const error = [error_type, error_frame && `at ${error_frame}`].filter(Boolean).join(' ');
  return error ? (outcome === 'error' ? error : `After ${error}`) : undefined;
}

const columnsFor = (filter: Query): Column<Pattern>[] => [
  {
    name: 'Path',
    look: 'main',
    cell: (pattern) => (
      <>
        <a class="row-link name" href={withQuery('/runs', { ...filter, pattern: pattern.id })}>
          <Sentence text={formatPath(pattern.path)} />
        </a>
        <span class="name soft small">{errorOf(pattern)}</span>
      </>
    ),
  },
  {
    name: 'Outcome',
    cell: ({ outcome, escalated, is_new }) => (
      <span class="badges">
        <Badge tone={ENDINGS[outcome][0]}>{ENDINGS[outcome][1]}</Badge>
        {escalated && <Badge tone="warn">Escalated</Badge>}
        {is_new && <Badge tone="warn">New</Badge>}
      </span>
    ),
  },
  {
    name: 'Runs',
    look: 'number',
    sort: 'runs',
    cell: ({ runs, in_progress }) => (
      <>
        {count(runs, 'run')}
        {in_progress > 0 && <span class="name soft small">{whole(in_progress)} not ended</span>}
      </>
    ),
  },
  {
    name: 'Share',
    look: 'number',
    cell: ({ share, outcome }) => (
      <span class="share">
        <Meter share={share} tone={ENDINGS[outcome][0]} />
        {percent(share)}
      </span>
    ),
  },
  { name: 'Cost', look: 'number', sort: 'cost_usd', cell: (pattern) => cost(pattern) },
  { name: 'First seen', look: 'number soft extra', cell: ({ first_seen }) => <Ago time={first_seen} /> },
  { name: 'Last seen', look: 'number soft', cell: ({ last_seen }) => <Ago time={last_seen} /> },
];

interface PatternTableProps {
  readonly patterns: readonly Pattern[];
  /** It goes on holding in the runs that a pattern leads to. */
  readonly filter: Query;
  readonly sorting?: Sorting;
}

export const PatternTable = ({ patterns, filter, sorting }: PatternTableProps) => (
  <Table rows={patterns} columns={columnsFor(filter)} keyOf={({ id }) => id} sorting={sorting} stacks />
);
