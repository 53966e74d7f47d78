import type { Run } from '../../actions/action.js';
import { runPath } from '../address.js';
import { compact, cost, duration } from '../format.js';
import { RunBadges } from '../parts/badge.js';
import { Ago } from '../parts/layout.js';
import { Sentence, sentenceOf } from '../parts/sentence.js';
import { type Column, Table } from '../parts/table.js';

const COLUMNS: readonly Column<Run>[] = [
  {
    name: 'What happened',
    look: 'main',
    cell: (run) => (
      <>
        <a class="row-link" href={runPath(run.id)}>
          <Sentence text={sentenceOf(run)} />
        </a>
        <span class="cut soft small">
          <bdi>{run.agent ?? 'No agent'}</bdi> · <bdi>{run.service}</bdi>
          {run.user_id && <bdi> · {run.user_id}</bdi>}
        </span>
      </>
    ),
  },
  { name: 'Status', cell: (run) => <RunBadges run={run} /> },
  { name: 'Took', look: 'number', cell: (run) => duration(run.duration_ms) },
  { name: 'Tokens', look: 'number extra', cell: (run) => compact(run.input_tokens + run.output_tokens) },
  { name: 'Cost', look: 'number', cell: cost },
  { name: 'Started', look: 'number soft', cell: (run) => <Ago time={run.time} /> },
];

export const RunTable = ({ runs }: { runs: readonly Run[] }) => (
  <Table rows={runs} columns={COLUMNS} keyOf={({ id }) => id} stacks />
);
