// The scores of one run, and those of the overview's period. Each leads to the runs that have it.
import type { ComponentChildren } from 'preact';
import type { Run, Scores, ScoreTotals } from '../../actions/action.js';
import { formatAverage } from '../../actions/score-text.js';
import { type Query, withQuery } from '../address.js';
import { largestFirst, NONE, percent, sum, whole } from '../format.js';
import { Panel } from '../parts/layout.js';
import { type Column, Table } from '../parts/table.js';
import { scoreFilter } from './score.js';

/** A run that was scored at every step would fill the screen. Its cards show every score. */
const MAX_OF_RUN = 12;

interface ScoreLinkProps {
  readonly name: string;
  readonly value?: string | number;
  readonly filter?: Query;
  readonly children: ComponentChildren;
}

function ScoreLink({ name, value, filter, children }: ScoreLinkProps) {
  const score = scoreFilter(name, value);
  return score ? <a href={withQuery('/runs', { ...filter, score })}>{children}</a> : <bdi>{children}</bdi>;
}

export function RunScores({ run: { scores } }: { run: Run }) {
  if (scores.length === 0) return null;
  return (
    <ul class="scores" aria-label="Scores">
      {scores.length > MAX_OF_RUN && <li class="soft">{whole(scores.length - MAX_OF_RUN)} earlier scores, then</li>}
      {scores.slice(-MAX_OF_RUN).map(({ name, score, label, agent }, index) => (
        <li key={index}>
          <ScoreLink name={name} value={label ?? score}>
            {name} <b>{label !== undefined && score !== undefined ? `${label} (${score})` : (label ?? score)}</b>
          </ScoreLink>
          {agent && <bdi class="soft"> for {agent}</bdi>}
        </li>
      ))}
    </ul>
  );
}

type Row = readonly [name: string, totals: ScoreTotals];

export function ScoresPanel({ scores, filter }: { scores: Scores; filter: Query }) {
  const rows = Object.entries(scores);
  if (rows.length === 0) return null;
  const columns: Column<Row>[] = [
    {
      name: 'Score',
      look: 'main',
      cell: ([name, { labels }]) => (
        <ul class="scores">
          <li>
            <ScoreLink name={name} filter={filter}>
              <b>{name}</b>
            </ScoreLink>
          </li>
          {largestFirst(labels).map(([label, times]) => (
            <li key={label}>
              <ScoreLink name={name} value={label} filter={filter}>
                {label}
              </ScoreLink>{' '}
              <span class="soft">
                {whole(times)} ({percent(times / sum(Object.values(labels)))})
              </span>
            </li>
          ))}
        </ul>
      ),
    },
    { name: 'Given', look: 'number', cell: ([, { count }]) => whole(count) },
    { name: 'Average', look: 'number', cell: ([, totals]) => formatAverage(totals) ?? NONE },
    { name: 'Lowest', look: 'number extra', cell: ([, { min }]) => min ?? NONE },
    { name: 'Highest', look: 'number extra', cell: ([, { max }]) => max ?? NONE },
  ];
  return (
    <Panel title="Scores" aside={<a href={withQuery('/explore', { ...filter, by: 'label.version' })}>By version</a>}>
      <Table rows={rows} columns={columns} keyOf={([name]) => name} />
    </Panel>
  );
}
