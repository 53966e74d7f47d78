import type { Run } from '../../actions/action.js';
import { formatScores } from '../../actions/score-text.js';
import { runPath } from '../address.js';
import { cost, tokens } from '../format.js';
import { lengthOf, RunBadges } from '../parts/badge.js';
import { Ago } from '../parts/layout.js';
import { Sentence, sentenceOf } from '../parts/sentence.js';
import { type Column, type Sorting, Table } from '../parts/table.js';

export const RUN_COLUMNS: readonly Column<Run>[] = [
  {
    name: 'What happened',
    look: 'main',
    cell: (run) => (
      <>
        <a class="row-link" href={runPath(run.id)}>
          <Sentence text={sentenceOf(run)} />
        </a>
        <span class="name soft small">
          <bdi>{run.agent ?? 'No agent'}</bdi> · <bdi>{run.service}</bdi>
          {run.user_id && <bdi> · {run.user_id}</bdi>}
          {run.scores.length > 0 && <bdi> · {formatScores(run.scores)}</bdi>}
        </span>
      </>
    ),
  },
  { name: 'Status', cell: (run) => <RunBadges run={run} /> },
  { name: 'Took', look: 'number', sort: 'duration_ms', cell: lengthOf },
  { name: 'Tokens', look: 'number extra', cell: tokens },
  { name: 'Cost', look: 'number', sort: 'cost_usd', cell: (run) => cost(run) },
  { name: 'Started', look: 'number soft', sort: 'time', cell: (run) => <Ago time={run.time} /> },
];

export const RunTable = ({ runs, sorting }: { runs: readonly Run[]; sorting?: Sorting }) => (
  <Table rows={runs} columns={RUN_COLUMNS} keyOf={({ id }) => id} sorting={sorting} stacks />
);
