// Whether one release, or any other set of runs, is better or worse than another.
import { type Comparison, MAX_PATHS, type PathChange, type Side } from '../../insights/answers.js';
import { formatPath } from '../../insights/compare/wording.js';
import { currentQuery, runPath, withQuery } from '../address.js';
import { currentFilter } from '../data/filter.js';
import { useStatus } from '../data/status.js';
import { useAnswer } from '../data/use-answer.js';
import { count, percent, SECOND, whole } from '../format.js';
import { Heading, Panel } from '../parts/layout.js';
import { Sentence } from '../parts/sentence.js';
import { Empty, Loaded } from '../parts/states.js';
import { type Column, Table } from '../parts/table.js';
import { RunFilters, StatusChoice } from '../runs/run-filters.js';
import { Changes } from './changes.js';
import { BY_VERSION, nameOfSide, runsOfSide, SideChoices, useLatestReleases } from './sides.js';

const EVERY_MS = 15 * SECOND;

const PATH_COLUMNS: Column<PathChange>[] = [
  {
    name: 'Path that only this side took',
    look: 'main',
    cell: ({ path, example, differs }) => (
      <>
        <a class="row-link name" href={runPath(example)}>
          <Sentence text={formatPath(path)} />
        </a>
        {!differs && <span class="soft small">The other may lack it by chance</span>}
      </>
    ),
  },
  { name: 'Runs', look: 'number', cell: ({ runs }) => whole(runs) },
  { name: 'Share', look: 'number', cell: ({ share }) => percent(share) },
];

interface SidePanelProps {
  readonly by: string;
  readonly title: string;
  readonly side: Side;
  readonly paths: readonly PathChange[];
  /** Whether the examples show a change, or are just the latest runs. */
  readonly differs: boolean;
}

const SidePanel = ({ by, title, side, paths, differs }: SidePanelProps) => (
  <Panel title={`${title}: ${nameOfSide(by, side.value)}`}>
    <div class="panel-body">
      <p>
        <a href={runsOfSide(by, side.value)}>{count(side.runs, 'run')}</a>
        {side.left_out > 0 && <span class="soft">, not counting {whole(side.left_out)} partial or still going</span>}
      </p>
      {side.examples.length > 0 && (
        <p class="examples soft">
          <span class="examples-title">{differs ? 'Examples for the largest change' : 'The latest runs'}</span>
          {side.examples.map((run, index) => (
            <a key={run} class="button" href={runPath(run)}>
              Run {index + 1}
            </a>
          ))}
        </p>
      )}
    </div>
    {paths.length > 0 && <Table rows={paths} columns={PATH_COLUMNS} keyOf={({ example }) => example} />}
    {paths.length >= MAX_PATHS && <p class="table-note">These are the {MAX_PATHS} commonest such paths.</p>}
  </Panel>
);

function Findings({ comparison: { by, summary, a, b, changes, appeared, vanished } }: { comparison: Comparison }) {
  const differs = changes[0]?.differs ?? false;
  return (
    <>
      <p class="story verdict">{summary}</p>
      <div class="columns even level">
        <SidePanel by={by} title="Baseline" side={a} paths={vanished} differs={differs} />
        <SidePanel by={by} title="Candidate" side={b} paths={appeared} differs={differs} />
      </div>
      {a.runs > 0 && b.runs > 0 && (
        <Changes changes={changes} a={nameOfSide(by, a.value)} b={nameOfSide(by, b.value)} />
      )}
    </>
  );
}

export function CompareView() {
  const { by: asked, a, b } = currentQuery();
  // As in the API, a label's name alone stands for `label.NAME`.
  const by = useStatus().labels.includes(asked ?? '') ? `label.${asked}` : asked || BY_VERSION;
  const isChoosing = useLatestReleases(by);
  const isComplete = a && b && a !== b;
  const path = isComplete ? withQuery('/api/compare', { ...currentFilter(), by, a, b }) : undefined;
  const answer = useAnswer<Comparison>(path, EVERY_MS);
  return (
    <>
      <Heading title="Compare" />
      <SideChoices by={by} />
      <RunFilters>
        <StatusChoice />
      </RunFilters>
      {isComplete || isChoosing ? (
        <Loaded answer={answer}>{(comparison) => <Findings comparison={comparison} />}</Loaded>
      ) : (
        <div class="panel">
          <Empty title="Choose two different sides">
            {by === BY_VERSION && !a && !b && (
              <p>
                No service has runs of two versions here. An agent names its version with{' '}
                <code>OTEL_RESOURCE_ATTRIBUTES=service.version=1.4</code>.
              </p>
            )}
          </Empty>
        </div>
      )}
    </>
  );
}
