// Where a breakdown takes its measures from: actions, or runs wherever they tell the same.
import type { Measure } from '../../actions/action.js';
import { SEPARATOR } from '../columns.js';
import type { Reader } from '../store.js';
import { allOf, ask, type Clause, type Conditions, sql, together } from './conditions.js';
import type { Dimensions } from './dimensions.js';
import { literal } from './score-filter.js';
import { ADDED, actionSums, USAGE } from './sums.js';

/** Up to so many groups get all their measures in one pass. */
const FEW_GROUPS = 20_000;

type Selection = Partial<Record<Measure, string>>;

/** Rows that give some of the measures of the groups. */
export interface Part {
  /** What follows FROM. */
  readonly rows: Clause;
  readonly keys: readonly string[];
  readonly selection: Selection;
  /** The columns that `keys` and `selection` read: those that can be grouped by, and those that can be added up. */
  readonly grouped: readonly string[];
  readonly added: readonly string[];
  /** Whether the other parts have all of its keys. */
  readonly isCovered?: true;
}

export interface Question extends Dimensions {
  readonly conditions: Conditions;
  /** Whether a sub-agent's invocations count as its runs. */
  readonly isOfAgents: boolean;
}

const counting = (condition: string): string => `CASE WHEN ${condition} THEN count END`;
const ran = (kind: string): string => counting(`kind = '${kind}' AND outcome <> 'blocked'`);
const failed = (kind: string): string => counting(`kind = '${kind}' AND outcome = 'error'`);
const itself = (columns: readonly string[]): Selection => Object.fromEntries(columns.map((column) => [column, column]));

const OF_TOOL_CALLS: Selection = {
  tool_calls: ran('tool_call'),
  tool_errors: failed('tool_call'),
  blocked: counting("outcome = 'blocked'"),
};
const OF_ACTIONS: Selection = {
  ...OF_TOOL_CALLS,
  ...itself(USAGE),
  model_calls: ran('model_call'),
  model_errors: failed('model_call'),
  unpriced_calls: 'unpriced',
  calls_without_usage: 'no_usage',
  escalations: ran('escalation'),
  handoffs: ran('handoff'),
};
const OF_SUB_AGENTS: Selection = { runs: 'sub_agents', run_errors: "CASE WHEN outcome = 'error' THEN sub_agents END" };

/** A run's lists of the names in a column of its calls. */
const LISTS = new Map([
  ['model', ['models']],
  ['tool', ['tools', 'blocked_tools']],
]);

/** `totals` are further measures, which the rows have as columns. */
const countingRuns = (rows: Clause, keys: readonly string[], outcome: string, totals: string[] = []): Part => ({
  rows,
  keys,
  selection: {
    ...itself(totals),
    runs: 'is_counted',
    run_errors: `CASE WHEN ${outcome} = 'error' THEN is_counted END`,
    partial_runs: `CASE WHEN ${outcome} = 'partial' THEN is_counted END`,
  },
  grouped: [...keys, outcome],
  added: ['is_counted', ...totals],
});

const matchingRuns = async (reader: Reader, { conditions }: Question): Promise<Clause> =>
  sql`${await reader.runs(conditions.runScope)} r WHERE ${conditions.countedRuns}`;

export const matchingActions = async (reader: Reader, { conditions, applying }: Question): Promise<Clause> =>
  allOf(await conditions.countedActions(reader), applying);

async function withRunOutcome(reader: Reader, { conditions }: Question): Promise<string> {
  const { since, until } = conditions.actionScope;
  return `LEFT JOIN (SELECT run_key AS troubled_key, outcome AS run_outcome
    FROM ${await reader.runs({ since, until })} r WHERE outcome <> 'ok') troubled ON troubled_key = run_key`;
}

async function fromActions(reader: Reader, question: Question, isFew: boolean): Promise<Part> {
  const { conditions, columns, ofCalls, isOfAgents } = question;
  // Without a call's dimension, an outcome is that of the run, as it is in a filter.
  const isByRunOutcome = ofCalls.length === 0 && columns.includes('outcome');
  // Roll-ups come in a union with the other actions, and save little where the groups are many.
  const sums = await actionSums(reader, conditions, isByRunOutcome || !isFew ? ['run_key'] : columns);
  const joined = isByRunOutcome ? await withRunOutcome(reader, question) : '';
  return {
    rows: sql`${sums} a ${joined} WHERE ${await matchingActions(reader, question)}`,
    keys: columns.map((column) => (isByRunOutcome && column === 'outcome' ? "COALESCE(run_outcome, 'ok')" : column)),
    selection: columns.includes('tool')
      ? OF_TOOL_CALLS
      : { ...OF_ACTIONS, ...(isOfAgents && ofCalls.length === 0 && OF_SUB_AGENTS) },
    grouped: [...columns, 'kind', 'outcome', ...(isByRunOutcome ? ['run_outcome'] : [])],
    added: ADDED,
  };
}

/** Counts each run in every group that it has a call in. */
async function callingRuns(reader: Reader, question: Question): Promise<Part> {
  const { conditions, columns } = question;
  const rows = sql`(SELECT *, 1 AS is_counted FROM (
    SELECT DISTINCT ${columns.join()}, run_key FROM ${await reader.actions(conditions.actionScope)} a
    WHERE ${await matchingActions(reader, question)}
  ) calls) calls ${await withRunOutcome(reader, question)}`;
  return { ...countingRuns(rows, columns, 'run_outcome'), isCovered: true };
}

/** The same from the runs' lists of names. Many runs have equal lists, which are taken apart once. */
async function listingRuns(uniform: Reader, question: Question, column: string, lists: string[]): Promise<Part> {
  const others = [...question.columns.filter((other) => other !== column), 'outcome'].join();
  const names = `list_distinct(string_to_array(concat(${lists.join()}), ${literal(SEPARATOR)}))`;
  const rows = sql`(SELECT ${others}, unnest(${names}) AS ${column}, is_counted FROM (
    SELECT ${others}, ${lists.join()}, COUNT(*) AS is_counted FROM ${await matchingRuns(uniform, question)} GROUP BY ALL
  ) lists) listed WHERE ${column} <> ''`;
  return { ...countingRuns(rows, question.columns, 'outcome'), isCovered: true };
}

/** Whether the groups are surely few. DuckDB stops reading at the limit. */
async function areFew(reader: Reader, { columns }: Question, rows: Clause): Promise<boolean> {
  const [found] = await ask<{ count: number }>(
    reader,
    sql`SELECT COUNT(*) AS count FROM (SELECT DISTINCT ${columns.join()} FROM ${rows} LIMIT ${String(FEW_GROUPS + 1)}) found`,
  );
  return (found?.count ?? 0) <= FEW_GROUPS;
}

async function areFewInActions(reader: Reader, question: Question): Promise<boolean> {
  const { conditions, columns } = question;
  return areFew(reader, question, sql`${await actionSums(reader, conditions, columns)} a WHERE ${conditions.ofAction}`);
}

function split(stored: Reader, { conditions, columns, extend }: Question): [uniform: Reader | undefined, rest: Reader] {
  const tested = conditions.inheritedColumns;
  const halves = tested && stored.split?.(conditions.actionScope, [...tested, ...columns]);
  return halves ? [extend(halves[0]), extend(halves[1])] : [undefined, extend(stored)];
}

/** The part that is likely the largest comes first. */
interface Plan {
  readonly parts: readonly Part[];
  readonly isFew: boolean;
}

async function planByRuns(stored: Reader, question: Question): Promise<Plan> {
  const { columns } = question;
  const [uniform, rest] = split(stored, question);
  const runs = uniform && (await matchingRuns(uniform, question));
  const isFew = (await together(areFewInActions(rest, question), !runs || areFew(stored, question, runs))).every(
    Boolean,
  );
  const parts = [
    ...(runs ? [countingRuns(runs, columns, 'outcome', Object.keys(OF_ACTIONS))] : []),
    await fromActions(rest, question, isFew),
    countingRuns(await matchingRuns(rest, question), columns, 'outcome'),
  ];
  return { parts, isFew };
}

async function planByCalls(stored: Reader, question: Question): Promise<Plan> {
  const { columns, ofCalls, extend } = question;
  const [column = ''] = ofCalls;
  // Beside a call's dimension, an outcome is that of the call.
  const lists = ofCalls.length === 1 && !columns.includes('outcome') ? LISTS.get(column) : undefined;
  const reader = extend(stored);
  const [uniform, rest] = lists ? split(stored, question) : [undefined, reader];
  const isFew = await areFewInActions(reader, question);
  const parts = [
    await fromActions(reader, question, isFew),
    ...(uniform && lists ? [await listingRuns(uniform, question, column, lists)] : []),
    await callingRuns(rest, question),
  ];
  return { parts, isFew };
}

export const plan = (stored: Reader, question: Question): Promise<Plan> =>
  (question.ofCalls.length === 0 ? planByRuns : planByCalls)(stored, question);
