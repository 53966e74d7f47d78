// Totals that can be added, taken back and stored: rows of numbers by service, agent, facet and name.
import { type Action, type AgentReport, type ModelTotals, type Run, type Summary, UNKNOWN } from './action.js';
import { append } from './multimap.js';
import { roundUsd, UNSPECIFIED_REASON } from './summarise.js';

const FACETS = ['model', 'tool', 'escalation', 'event', 'timing'] as const;
type Facet = (typeof FACETS)[number];
type Cells = Record<Facet, Map<string, number[]>>;
/** Most of a timing row is zeros, so rows are stored as the place and the value of each number that is not. */
type StoredTally = [service: string, agent: string, facets: [string, number[]][][]][];

/** Every row begins with the first two. A timing row goes on with a count and microseconds for each bin. */
const [COUNT, ERRORS, ESCALATED, FIRST_BIN] = [0, 1, 2, 3];
const MODEL = {
  input: 2,
  output: 3,
  cacheRead: 4,
  cacheWrite: 5,
  reasoning: 6,
  cost: 7,
  unpriced: 8,
  timed: 9,
  microseconds: 10,
};
const LOG_BIN_RATIO = Math.log(1.06);
/** Past this many rows, further names share one. */
const MAX_CELLS = 20_000;
const OTHER = '(other)';

function addTo(row: number[], values: readonly number[]): void {
  for (let index = values.length - 1; index >= 0; index--)
    if (values[index] !== 0) add(row, index, values[index] as number);
}

function add(row: number[], index: number, value: number): void {
  while (row.length <= index) row.push(0);
  row[index] = (row[index] as number) + value;
}

function addTiming(row: number[], ms: number | undefined, failed: boolean, sign: number): void {
  add(row, COUNT, sign);
  if (failed) add(row, ERRORS, sign);
  if (ms === undefined) return;
  const at = FIRST_BIN + 2 * Math.max(0, Math.ceil(Math.log(ms) / LOG_BIN_RATIO));
  add(row, at, sign);
  add(row, at + 1, sign * Math.round(ms * 1000));
}

function addModelCall(row: number[], call: Action, sign: number): void {
  if (call.outcome !== 'blocked') addTiming(row, undefined, call.outcome === 'error', sign);
  add(row, MODEL.input, sign * (call.input_tokens ?? 0));
  add(row, MODEL.output, sign * (call.output_tokens ?? 0));
  add(row, MODEL.cacheRead, sign * (call.cache_read_tokens ?? 0));
  add(row, MODEL.cacheWrite, sign * (call.cache_write_tokens ?? 0));
  add(row, MODEL.reasoning, sign * (call.reasoning_tokens ?? 0));
  add(row, MODEL.cost, sign * (call.cost_usd ?? 0));
  if (call.unpriced) add(row, MODEL.unpriced, sign);
  if (call.duration_ms === undefined || call.outcome === 'blocked') return;
  add(row, MODEL.timed, sign);
  add(row, MODEL.microseconds, sign * Math.round(call.duration_ms * 1000));
}

/** The p95 is the mean of the bin that holds it, which is exact while durations are few. */
function durationsOf(row: readonly number[]): Pick<Summary, 'avg_duration_ms' | 'p95_duration_ms'> {
  const bins: [count: number, sum: number][] = [];
  for (let at = FIRST_BIN; at < row.length; at += 2) if (row[at]) bins.push([row[at] as number, row[at + 1] ?? 0]);
  const count = bins.reduce((total, bin) => total + bin[0], 0);
  if (count <= 0) return {};
  const meanMs = ([items, sum]: [number, number]): number => Math.round(sum / items) / 1000;
  let below = 0;
  const p95 = bins.find(([items]) => {
    below += items;
    return below >= 0.95 * count;
  });
  return {
    avg_duration_ms: meanMs([count, bins.reduce((total, bin) => total + bin[1], 0)]),
    p95_duration_ms: p95 && meanMs(p95),
  };
}

/** A price that was added and taken back can leave a crumb. */
const isZero = (value: number): boolean => Math.abs(value) < 1e-11;
const isEmpty = (row: readonly number[]): boolean => row.every(isZero);

function toStoredRows(rows: ReadonlyMap<string, readonly number[]>): [string, number[]][] {
  const stored: [string, number[]][] = [];
  for (const [name, row] of rows) {
    const pairs: number[] = [];
    for (let index = row.length - 1; index >= 0; index--)
      if (!isZero(row[index] as number)) pairs.push(index, row[index] as number);
    if (pairs.length > 0) stored.push([name, pairs]);
  }
  return stored;
}

export class Tally {
  private readonly services = new Map<string, Map<string, Cells>>();
  private last: { service: string; agent: string; cells: Cells } | undefined;
  private size = 0;

  /** `sign` is -1 to take an action back. */
  addAction(action: Action, sign = 1): void {
    const { kind, outcome, service, agent = UNKNOWN } = action;
    const ran = outcome !== 'blocked';
    if (!ran) add(this.row(service, agent, 'event', 'blocked'), COUNT, sign);
    if (kind === 'model_call') addModelCall(this.row(service, agent, 'model', action.model ?? UNKNOWN), action, sign);
    else if (kind === 'agent') {
      addTiming(this.row(service, agent, 'timing', 'invocation'), action.duration_ms, outcome === 'error', sign);
    } else if (ran && kind === 'tool_call') {
      addTiming(this.row(service, agent, 'tool', action.tool ?? UNKNOWN), undefined, outcome === 'error', sign);
    } else if (ran && kind === 'escalation') {
      add(this.row(service, agent, 'escalation', action.reason ?? UNSPECIFIED_REASON), COUNT, sign);
    } else if (ran && kind === 'handoff') add(this.row(service, agent, 'event', 'handoff'), COUNT, sign);
  }

  /** Counts the run itself, not its actions. */
  addRun(run: Run, actions: readonly Action[], sign = 1): void {
    // An evaluator's scores that name no span are listed like a run, but nothing ran.
    if (actions.length > 0 && actions.every(({ kind }) => kind === 'evaluation')) return;
    const row = this.row(run.service, run.agent ?? UNKNOWN, 'timing', 'run');
    // A call that was reported as an instant, and is a run by itself, took a time that is not known.
    const isTimed = !run.in_progress && (run.duration_ms > 0 || actions.some((action) => action.duration_ms === 0));
    addTiming(row, isTimed ? run.duration_ms : undefined, run.outcome === 'error', sign);
    if (run.escalations > 0) add(row, ESCALATED, sign);
  }

  /** Adds what `toText` wrote, or the part of it that is of one service or agent. */
  addText(text: string, only: { service?: string; agent?: string } = {}): void {
    for (const [service, agent, facets] of JSON.parse(text) as StoredTally) {
      if ((only.service ?? service) !== service || (only.agent ?? agent) !== agent) continue;
      for (const [index, facet] of FACETS.entries()) {
        for (const [name, pairs] of facets[index] ?? []) {
          const row = this.row(service, agent, facet, name);
          for (let at = 0; at < pairs.length; at += 2) add(row, pairs[at] as number, pairs[at + 1] as number);
        }
      }
    }
  }

  toText(): string {
    const stored: StoredTally = [];
    for (const [service, agent, cells] of this.agents()) {
      const facets = FACETS.map((facet) => toStoredRows(cells[facet]));
      if (facets.some((rows) => rows.length > 0)) stored.push([service, agent, facets]);
    }
    return JSON.stringify(stored);
  }

  isEmpty(): boolean {
    return ![...this.agents()].some(([, , cells]) => holdsAny(cells));
  }

  summary(): Summary {
    return summarise([...this.agents()].map(([, , cells]) => cells));
  }

  /** One summary for each agent's name, or for each model. Those of models hold their calls alone. */
  split(by: 'agent' | 'model'): [string, Summary][] {
    const groups = new Map<string, Cells[]>();
    for (const [, agent, cells] of this.agents()) {
      if (by === 'agent') append(groups, agent, cells);
      else for (const entry of cells.model) append(groups, entry[0], { ...noCells(), model: new Map([entry]) });
    }
    return [...groups].filter(([, all]) => all.some(holdsAny)).map(([name, all]) => [name, summarise(all)]);
  }

  report(): AgentReport[] {
    const lines = [...this.agents()].filter(([, , cells]) => holdsAny(cells));
    return lines.map(([service, agent, cells]) => {
      const summary = summarise([cells]);
      // Without agent spans, as with a bare model client, the runs stand in for invocations.
      const invoked = cells.timing.get('invocation');
      const timing = invoked?.[COUNT] ? invoked : (cells.timing.get('run') ?? []);
      const invocations = timing[COUNT] ?? 0;
      const rate = (count: number): number => (invocations > 0 ? Math.min(1, count / invocations) : 0);
      return {
        service,
        agent,
        invocations,
        error_rate: rate(Math.max(timing[ERRORS] ?? 0, summary.run_errors)),
        escalation_rate: rate(summary.escalations),
        ...summary,
        ...durationsOf(timing),
      };
    });
  }

  private *agents(): Generator<[string, string, Cells]> {
    for (const [service, agents] of this.services) for (const [agent, cells] of agents) yield [service, agent, cells];
  }

  private row(service: string, agent: string, facet: Facet, name: string): number[] {
    // The actions of a run follow each other, and mostly have one agent.
    if (this.last?.agent !== agent || this.last.service !== service) {
      const cells = this.services.get(service)?.get(agent);
      this.last = cells && { service, agent, cells };
    }
    const found = this.last?.cells[facet].get(name);
    if (found) return found;
    const shared = facet === 'event' || facet === 'timing' ? name : OTHER;
    if (this.size >= MAX_CELLS && (service !== OTHER || name !== shared)) return this.row(OTHER, OTHER, facet, shared);
    const agents = this.services.get(service) ?? new Map<string, Cells>();
    const cells = agents.get(agent) ?? noCells();
    const row: number[] = [];
    this.services.set(service, agents.set(agent, cells));
    cells[facet].set(name, row);
    this.size++;
    return row;
  }
}

function noCells(): Cells {
  return { model: new Map(), tool: new Map(), escalation: new Map(), event: new Map(), timing: new Map() };
}

const holdsAny = (cells: Cells): boolean => FACETS.some((facet) => ![...cells[facet].values()].every(isEmpty));

function summarise(all: readonly Cells[]): Summary {
  const rowsOf = (facet: Facet): Map<string, number[]> => {
    const rows = new Map<string, number[]>();
    for (const cells of all) {
      for (const [name, row] of cells[facet]) addTo(rows.get(name) ?? (rows.set(name, []).get(name) as number[]), row);
    }
    return new Map([...rows].filter(([, row]) => !isEmpty(row)).sort(([left], [right]) => (left < right ? -1 : 1)));
  };
  const total = (rows: Map<string, number[]>): number[] => {
    const sum: number[] = [];
    for (const row of rows.values()) addTo(sum, row);
    return sum;
  };
  const column = (rows: Map<string, number[]>, index: number): Record<string, number> => {
    // No prototype, since a tool may be named `constructor`.
    const counts: Record<string, number> = Object.create(null);
    for (const [name, row] of rows) if (row[index]) counts[name] = row[index];
    return counts;
  };
  const [models, tools, escalations, events] = [rowsOf('model'), rowsOf('tool'), rowsOf('escalation'), rowsOf('event')];
  const runs = rowsOf('timing').get('run') ?? [];
  const usage = total(models);
  const timedCalls = usage[MODEL.timed];
  return {
    runs: runs[COUNT] ?? 0,
    run_errors: runs[ERRORS] ?? 0,
    escalated_runs: runs[ESCALATED] ?? 0,
    ...durationsOf(runs),
    ...modelTotals(usage),
    avg_model_duration_ms: timedCalls ? Math.round((usage[MODEL.microseconds] ?? 0) / timedCalls) / 1000 : undefined,
    cache_read_tokens: usage[MODEL.cacheRead] ?? 0,
    cache_write_tokens: usage[MODEL.cacheWrite] ?? 0,
    reasoning_tokens: usage[MODEL.reasoning] ?? 0,
    tool_calls: column(tools, COUNT),
    tool_errors: total(tools)[ERRORS] ?? 0,
    tool_errors_by_name: column(tools, ERRORS),
    blocked: events.get('blocked')?.[COUNT] ?? 0,
    escalations: total(escalations)[COUNT] ?? 0,
    escalation_reasons: column(escalations, COUNT),
    handoffs: events.get('handoff')?.[COUNT] ?? 0,
    models: Object.fromEntries([...models].map(([name, row]) => [name, modelTotals(row)])),
  };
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
