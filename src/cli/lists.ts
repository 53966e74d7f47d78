import type { Run, Session } from '../actions/action.js';
import { formatScores } from '../actions/score-text.js';
import { connect, type FilterOptions, queryOf } from './client.js';
import { formatCost, formatDuration, formatOutcome, formatTime, sumOf } from './format.js';
import { type Cell, print, printJson, printTable } from './output.js';

const MAX_PAGE = 1000;

export interface ListOptions extends FilterOptions {
  readonly limit: number;
  readonly sort?: string;
}

export type Columns<Item> = Record<string, (item: Item) => Cell>;

export const tableOf = <Item>(columns: Columns<Item>, items: readonly Item[]): Cell[][] => [
  Object.keys(columns),
  ...items.map((item) => Object.values(columns).map((cell) => cell(item))),
];

const RUN_COLUMNS: Columns<Run> = {
  STARTED: (run) => formatTime(run.time),
  RUN: (run) => run.id,
  AGENT: (run) => run.agent,
  OUTCOME: (run) => `${formatOutcome(run)}${run.escalations > 0 ? ', escalated' : ''}`,
  DURATION: (run) => formatDuration(run.duration_ms),
  'MODEL CALLS': (run) => run.model_calls,
  'TOOL CALLS': (run) => sumOf(run.tool_calls),
  TOKENS: (run) => run.input_tokens + run.output_tokens,
  COST: formatCost,
};

export function runTable(runs: readonly Run[]): Cell[][] {
  const scored: Columns<Run> = { ...RUN_COLUMNS, SCORES: (run) => formatScores(run.scores) };
  return tableOf(runs.some(({ scores }) => scores.length > 0) ? scored : RUN_COLUMNS, runs);
}

export const formatWaiting = ({ waiting }: Session): string | undefined =>
  waiting && `${waiting.tool ?? waiting.signals?.join(', ') ?? waiting.for} since ${formatTime(waiting.since)}`;

const SESSION_COLUMNS: Columns<Session> = {
  'LAST ACTIVE': (session) => formatTime(session.last_active),
  SESSION: (session) => session.id,
  AGENT: (session) => session.agent,
  RUNS: (session) => session.run_count,
  STEP: (session) => session.current_step,
  'WAITING FOR': formatWaiting,
  ACTIVE: (session) => formatDuration(session.active_ms),
  DORMANT: (session) => formatDuration(session.dormant_ms),
  COST: formatCost,
};

export async function list<Name extends string, Item>(
  name: Name,
  toTable: (items: readonly Item[]) => Cell[][],
  options: ListOptions,
): Promise<void> {
  const api = await connect(options);
  const items: Item[] = [];
  let next: string | null = null;
  do {
    const limit = Math.min(options.limit - items.length, MAX_PAGE);
    const query = { ...queryOf(options), limit, cursor: next ?? undefined };
    const page: Record<Name, Item[]> & { next: string | null } = await api.get(`/api/${name}`, query);
    items.push(...page[name]);
    next = page.next;
  } while (next !== null && items.length < options.limit);

  if (options.json) printJson({ [name]: items, next });
  else if (items.length === 0) print(`No ${name}.`);
  else {
    printTable(toTable(items));
    if (next !== null) print(`There are more ${name}: raise --limit, or filter.`);
  }
}

const sessionTable = (found: readonly Session[]): Cell[][] => tableOf(SESSION_COLUMNS, found);

export const runs = (options: ListOptions): Promise<void> => list('runs', runTable, options);
export const sessions = (options: ListOptions & { readonly waiting?: true }): Promise<void> =>
  list('sessions', sessionTable, { ...options, sort: options.waiting && 'waiting_since' });
