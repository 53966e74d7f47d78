// Totals that can be added, taken back and stored: rows of numbers by service, agent, facet and name.
import { type Action, type AgentReport, type ModelTotals, type Run, type Summary, UNKNOWN } from './action.js';
import { roundUsd, UNSPECIFIED_REASON } from './summarise.js';

const FACETS = ['model', 'tool', 'escalation', 'event', 'timing'] as const;
type Facet = (typeof FACETS)[number];
type Cells = Record<Facet, Map<string, number[]>>;
type StoredTally = [service: string, agent: string, facets: [string, number[]][][]][];

/** A timing row: these three counts, then the count and the sum of microseconds for each bin of durations. */
const [COUNT, ERRORS, ESCALATED, FIRST_BIN] = [0, 1, 2, 3];
const LOG_BIN_RATIO = Math.log(1.06);
/** Past this many rows, further names share one. */
const MAX_CELLS = 20_000;
const OTHER = '(other)';

function addTo(row: number[], values: readonly number[], sign = 1): void {
  while (row.length < values.length) row.push(0);
  for (let index = 0; index < values.length; index++) {
    row[index] = (row[index] as number) + sign * (values[index] as number);
  }
}

function addTiming(row: number[], ms: number | undefined, failed: boolean, escalated: boolean, sign: number): void {
  addTo(row, [1, Number(failed), Number(escalated)], sign);
  if (ms === undefined) return;
  const at = FIRST_BIN + 2 * Math.max(0, Math.ceil(Math.log(ms) / LOG_BIN_RATIO));
  while (row.length < at + 2) row.push(0);
  row[at] = (row[at] as number) + sign;
  row[at + 1] = (row[at + 1] as number) + sign * Math.round(ms * 1000);
}

/** The p95 is the mean of the bin that holds it, which is exact while durations are few. */
function durationsOf(row: readonly number[]): Pick<Summary, 'avg_duration_ms' | 'p95_duration_ms'> {
  const bins: [count: number, sum: number][] = [];
  for (let at = FIRST_BIN; at < row.length; at += 2) bins.push([row[at] as number, row[at + 1] as number]);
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

const isEmpty = (row: readonly number[]): boolean => row.every((value) => Math.abs(value) < 1e-11);

export class Tally {
  private readonly services = new Map<string, Map<string, Cells>>();
  private size = 0;

  /** `sign` is -1 to take an action back. */
  addAction(action: Action, sign = 1): void {
    const { kind, outcome, service, agent = UNKNOWN } = action;
    const failed = Number(outcome === 'error');
    const ran = Number(outcome !== 'blocked');
    const row = (facet: Facet, name: string): number[] => this.row(service, agent, facet, name);
    if (!ran) addTo(row('event', 'blocked'), [1], sign);
    if (kind === 'model_call') {
      const usage = [
        ran,
        failed,
        action.input_tokens ?? 0,
        action.output_tokens ?? 0,
        action.cache_read_tokens ?? 0,
        action.cache_write_tokens ?? 0,
        action.reasoning_tokens ?? 0,
        action.cost_usd ?? 0,
        action.unpriced ? 1 : 0,
      ];
      addTo(row('model', action.model ?? UNKNOWN), usage, sign);
    } else if (kind === 'agent') addTiming(row('timing', 'invocation'), action.duration_ms, failed > 0, false, sign);
    else if (!ran) return;
    else if (kind === 'tool_call') addTo(row('tool', action.tool ?? UNKNOWN), [1, failed], sign);
    else if (kind === 'escalation') addTo(row('escalation', action.reason ?? UNSPECIFIED_REASON), [1], sign);
    else if (kind === 'handoff') addTo(row('event', 'handoff'), [1], sign);
  }

  /** Counts the run itself, not its actions. */
  addRun(run: Run, sign = 1): void {
    const row = this.row(run.service, run.agent ?? UNKNOWN, 'timing', 'run');
    addTiming(row, run.in_progress ? undefined : run.duration_ms, run.outcome === 'error', run.escalations > 0, sign);
  }

  /** Adds what `toText` wrote, or the part of it that is of one service or agent. */
  addText(text: string, only: { service?: string; agent?: string } = {}): void {
    for (const [service, agent, facets] of JSON.parse(text) as StoredTally) {
      if ((only.service ?? service) !== service || (only.agent ?? agent) !== agent) continue;
      for (const [index, facet] of FACETS.entries()) {
        for (const [name, values] of facets[index] ?? []) addTo(this.row(service, agent, facet, name), values);
      }
    }
  }

  toText(): string {
    const stored: StoredTally = [];
    for (const [service, agent, cells] of this.agents()) {
      const facets = FACETS.map((facet) => [...cells[facet]].filter(([, row]) => !isEmpty(row)));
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
    const add = (name: string, cells: Cells) => groups.set(name, [...(groups.get(name) ?? []), cells]);
    for (const [, agent, cells] of this.agents()) {
      if (by === 'agent') add(agent, cells);
      else for (const entry of cells.model) add(entry[0], { ...noCells(), model: new Map([entry]) });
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
    const found = this.services.get(service)?.get(agent)?.[facet].get(name);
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
  const column = (rows: Map<string, number[]>, index: number): Record<string, number> =>
    Object.fromEntries([...rows].flatMap(([name, row]) => (row[index] ? [[name, row[index]]] : [])));
  const [models, tools, escalations, events] = [rowsOf('model'), rowsOf('tool'), rowsOf('escalation'), rowsOf('event')];
  const runs = rowsOf('timing').get('run') ?? [];
  const usage = total(models);
  const [, , , , cacheRead = 0, cacheWrite = 0, reasoning = 0] = usage;
  return {
    runs: runs[COUNT] ?? 0,
    run_errors: runs[ERRORS] ?? 0,
    escalated_runs: runs[ESCALATED] ?? 0,
    ...durationsOf(runs),
    ...modelTotals(usage),
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite,
    reasoning_tokens: reasoning,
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
  const [calls = 0, errors = 0, input = 0, output = 0, , , , cost = 0, unpriced = 0] = row;
  return {
    model_calls: calls,
    model_errors: errors,
    input_tokens: input,
    output_tokens: output,
    cost_usd: Math.abs(roundUsd(cost)),
    unpriced_calls: unpriced,
  };
}
