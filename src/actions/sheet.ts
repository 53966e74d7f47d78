// What is added up for one agent, and the summary that such sheets give.
import type { ModelTotals, Summary } from './action.js';
import { Rows } from './rows.js';
import { roundUsd } from './summarise.js';

/** The columns of a row. All but a bin's begin with the first two, as far as they are wide. */
export const [COUNT, ERRORS, ESCALATED] = [0, 1, 2];
export const MODEL = {
  input: 2,
  output: 3,
  cacheRead: 4,
  cacheWrite: 5,
  reasoning: 6,
  cost: 7,
  unpriced: 8,
  timed: 9,
  microseconds: 10,
} as const;
/** A bin, named by its number, holds a count of durations and their sum. */
export const BIN_MICROSECONDS = 1;
const LOG_BIN_RATIO = Math.log(1.06);

/** In their stored order. `timing` has the rows `run` and `invocation`, and the facets of those names their bins. */
export const WIDTHS = { model: 11, tool: 2, escalation: 1, event: 1, timing: 3, run: 2, invocation: 2 } as const;
export type Facet = keyof typeof WIDTHS;
export const FACETS = Object.keys(WIDTHS) as Facet[];
export type Sheet = Readonly<Record<Facet, Rows>>;

export const emptySheet = (): Sheet => ({
  model: new Rows(WIDTHS.model),
  tool: new Rows(WIDTHS.tool),
  escalation: new Rows(WIDTHS.escalation),
  event: new Rows(WIDTHS.event),
  timing: new Rows(WIDTHS.timing),
  run: new Rows(WIDTHS.run),
  invocation: new Rows(WIDTHS.invocation),
});

export const binOf = (ms: number): number => Math.max(0, Math.ceil(Math.log(ms) / LOG_BIN_RATIO)) | 0;

export const holdsAny = (sheet: Sheet): boolean => FACETS.some((facet) => !sheet[facet].isEmpty());

/** The p95 is the mean of the bin that holds it, which is exact while durations are few. */
export function durationsOf(bins: Rows): Pick<Summary, 'avg_duration_ms' | 'p95_duration_ms'> {
  // A run that retention has cut is taken back with another duration, which can leave a sum in an empty bin.
  const rows = bins.entries().flatMap(([, row]) => (row[COUNT] ? [row] : []));
  const total = [COUNT, BIN_MICROSECONDS].map((column) => rows.reduce((sum, row) => sum + (row[column] ?? 0), 0));
  const count = total[COUNT] ?? 0;
  if (count <= 0) return {};
  const meanMs = ([items = 0, sum = 0]: readonly number[]): number => Math.round(sum / items) / 1000;
  let below = 0;
  const p95 = rows.find(([items = 0]) => {
    below += items;
    return below >= 0.95 * count;
  });
  return { avg_duration_ms: meanMs(total), p95_duration_ms: p95 && meanMs(p95) };
}

function modelTotals(row: readonly number[]): ModelTotals {
  return {
    model_calls: row[COUNT] ?? 0,
    model_errors: row[ERRORS] ?? 0,
    input_tokens: row[MODEL.input] ?? 0,
    output_tokens: row[MODEL.output] ?? 0,
    cost_usd: Math.abs(roundUsd(row[MODEL.cost] ?? 0)),
    unpriced_calls: row[MODEL.unpriced] ?? 0,
  };
}

function column(rows: Rows, index: number): Record<string, number> {
  // No prototype, since a tool may be named `constructor`.
  const counts: Record<string, number> = Object.create(null);
  for (const [name, row] of rows.entries()) if (row[index]) counts[name] = row[index];
  return counts;
}

function together(sheets: readonly Sheet[]): Sheet {
  if (sheets.length === 1) return sheets[0] as Sheet;
  const sum = emptySheet();
  for (const sheet of sheets) for (const facet of FACETS) sum[facet].addAll(sheet[facet]);
  return sum;
}

export function summaryOf(sheets: readonly Sheet[]): Summary {
  const { model, tool, escalation, event, timing, run } = together(sheets);
  const runs = timing.row('run');
  const usage = model.total();
  const timedCalls = usage[MODEL.timed];
  return {
    runs: runs[COUNT] ?? 0,
    run_errors: runs[ERRORS] ?? 0,
    escalated_runs: runs[ESCALATED] ?? 0,
    ...durationsOf(run),
    ...modelTotals(usage),
    avg_model_duration_ms: timedCalls ? Math.round((usage[MODEL.microseconds] ?? 0) / timedCalls) / 1000 : undefined,
    cache_read_tokens: usage[MODEL.cacheRead] ?? 0,
    cache_write_tokens: usage[MODEL.cacheWrite] ?? 0,
    reasoning_tokens: usage[MODEL.reasoning] ?? 0,
    tool_calls: column(tool, COUNT),
    tool_errors: tool.total()[ERRORS] ?? 0,
    tool_errors_by_name: column(tool, ERRORS),
    blocked: event.row('blocked')[COUNT] ?? 0,
    escalations: escalation.total()[COUNT] ?? 0,
    escalation_reasons: column(escalation, COUNT),
    handoffs: event.row('handoff')[COUNT] ?? 0,
    models: Object.fromEntries(model.entries().map(([name, row]) => [name, modelTotals(row)])),
  };
}
