// Whether a block's runs give the same totals as its actions, of which there are about ten times as many.
import { MAX_LISTED_NAMES } from '../../actions/summarise.js';
import { LABEL_PREFIX } from '../columns.js';
import type { Tables } from './head-block.js';
import { columnOf, type Selection } from './table.js';
import { type Names, NULL_CODE, type Numbers } from './vectors.js';

const INHERITED = ['service', 'agent', 'user_id', 'session_id'];

export interface Coverage {
  /** The columns in which an action has a value that its run does not tell. */
  readonly mixed: readonly string[];
  /** The revisions of traces that were open, whose actions are here without their runs. */
  readonly open: readonly number[];
}

/** The actions that totals count, by their rows, and the row of each one's run. */
interface Pairs {
  readonly actions: number[];
  readonly runs: number[];
}

function nameAt({ codes, names, length }: Names, row: number): string | undefined {
  return row < length && codes[row] !== NULL_CODE ? names[codes[row] as number] : undefined;
}

function differs({ runs, actions }: Tables<Selection>, pairs: Pairs, name: string): boolean {
  const [ofAction, ofRun] = [columnOf<Names>(actions, name), columnOf<Names>(runs, name)];
  return pairs.actions.some((row, index) => nameAt(ofAction, row) !== nameAt(ofRun, pairs.runs[index] as number));
}

/** A run's `models` leave out a call that names none. */
function hasUnlistedModel(actions: Selection, pairs: Pairs): boolean {
  const [kinds, models] = [columnOf<Names>(actions, 'kind'), columnOf<Names>(actions, 'model')];
  const isUnnamed = (row: number): boolean => !nameAt(models, row) && nameAt(kinds, row) === 'model_call';
  return models.names.length > MAX_LISTED_NAMES || pairs.actions.some(isUnnamed);
}

/** Undefined if a run has actions in another block. */
export function coverageOf(tables: Tables<Selection>): Coverage | undefined {
  const { runs, actions } = tables;
  const numbers = (table: Selection, name: string): Float64Array => columnOf<Numbers>(table, name).values;
  const [runKeys, counts] = [numbers(runs, 'run_key'), numbers(runs, 'action_count')];
  const runByKey = new Map<number | undefined, number>();
  let missing = 0;
  for (const row of runs.rows) {
    runByKey.set(runKeys[row], row);
    missing += counts[row] as number;
  }
  const [keys, revisions] = [numbers(actions, 'run_key'), numbers(actions, 'revision')];
  const [kinds, outcomes] = [columnOf<Names>(actions, 'kind'), columnOf<Names>(actions, 'outcome')];
  const open = new Set<number>();
  const pairs: Pairs = { actions: [], runs: [] };
  for (const row of actions.rows) {
    const run = runByKey.get(keys[row]);
    if (run === undefined) open.add(revisions[row] as number);
    else missing--;
    if (run === undefined || (nameAt(kinds, row) === 'evaluation' && nameAt(outcomes, row) === 'ok')) continue;
    pairs.actions.push(row);
    pairs.runs.push(run);
  }
  if (missing !== 0) return undefined;
  const inherited = runs.columns.flatMap(({ name }) =>
    INHERITED.includes(name) || name.startsWith(LABEL_PREFIX) ? name : [],
  );
  const mixed = inherited.filter((name) => differs(tables, pairs, name));
  return { mixed: hasUnlistedModel(actions, pairs) ? [...mixed, 'model'] : mixed, open: [...open] };
}

export function withoutRevisions({ mixed, open }: Coverage, revisions: readonly number[]): Coverage {
  const gone = new Set(revisions);
  return { mixed, open: open.filter((revision) => !gone.has(revision)) };
}

export const covers = (coverage: Coverage | undefined, columns: readonly string[]): boolean =>
  coverage?.open.length === 0 && !columns.some((column) => coverage.mixed.includes(column));
