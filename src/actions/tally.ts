// Totals that can be added, taken back and stored: a sheet for each service and agent.
import { type Action, type AgentReport, type Run, type Summary, UNKNOWN } from './action.js';
import { append } from './multimap.js';
import type { Name, Rows, StoredRows } from './rows.js';
import {
  BIN_MICROSECONDS,
  binOf,
  COUNT,
  durationsOf,
  ERRORS,
  ESCALATED,
  emptySheet,
  FACETS,
  holdsAny,
  MODEL,
  type Sheet,
  summaryOf,
  WIDTHS,
} from './sheet.js';
import { UNSPECIFIED_REASON } from './summarise.js';

type StoredTally = [service: string, agent: string, facets: StoredRows[]][];

interface AgentSheet {
  readonly service: string;
  readonly agent: string;
  readonly sheet: Sheet;
}

/** Past this many agents and names of models, tools and reasons, further ones share a sheet or a row. */
const MAX_NAMES = 20_000;
const OTHER = '(other)';
const NAMED_BY_SENDERS = new Set(['model', 'tool', 'escalation']);

function addOutcome(rows: Rows, start: number, failed: boolean, sign: number): void {
  rows.add(start + COUNT, sign);
  if (failed) rows.add(start + ERRORS, sign);
}

function addDuration(bins: Rows, ms: number, sign: number): void {
  const start = bins.open(binOf(ms));
  bins.add(start + COUNT, sign);
  bins.add(start + BIN_MICROSECONDS, sign * Math.round(ms * 1000));
}

function addModelCall(rows: Rows, start: number, call: Action, sign: number): void {
  if (call.outcome !== 'blocked') addOutcome(rows, start, call.outcome === 'error', sign);
  rows.add(start + MODEL.input, sign * (call.input_tokens ?? 0));
  rows.add(start + MODEL.output, sign * (call.output_tokens ?? 0));
  rows.add(start + MODEL.cacheRead, sign * (call.cache_read_tokens ?? 0));
  rows.add(start + MODEL.cacheWrite, sign * (call.cache_write_tokens ?? 0));
  rows.add(start + MODEL.reasoning, sign * (call.reasoning_tokens ?? 0));
  rows.add(start + MODEL.cost, sign * (call.cost_usd ?? 0));
  if (call.unpriced) rows.add(start + MODEL.unpriced, sign);
  if (call.duration_ms === undefined || call.outcome === 'blocked') return;
  rows.add(start + MODEL.timed, sign);
  rows.add(start + MODEL.microseconds, sign * Math.round(call.duration_ms * 1000));
}

function sheetOfModel(name: Name, row: readonly number[]): Sheet {
  const sheet = emptySheet();
  sheet.model.addRow(sheet.model.open(name), row, 0);
  return sheet;
}

export class Tally {
  private readonly all: AgentSheet[] = [];
  private readonly byService = new Map<string, Map<string, AgentSheet>>();
  private last: AgentSheet | undefined;
  private names = 0;

  /** `sign` is -1 to take an action back. */
  addAction(action: Action, sign = 1): void {
    const { kind, outcome } = action;
    const { model, tool, escalation, event, timing, invocation } = this.sheetOf(action.service, action.agent);
    const ran = outcome !== 'blocked';
    if (!ran) event.add(event.open('blocked'), sign);
    if (kind === 'model_call') addModelCall(model, this.open(model, action.model ?? UNKNOWN), action, sign);
    else if (kind === 'agent') {
      addOutcome(timing, timing.open('invocation'), outcome === 'error', sign);
      if (action.duration_ms !== undefined) addDuration(invocation, action.duration_ms, sign);
    } else if (ran && kind === 'tool_call') {
      addOutcome(tool, this.open(tool, action.tool ?? UNKNOWN), outcome === 'error', sign);
    } else if (ran && kind === 'escalation') {
      escalation.add(this.open(escalation, action.reason ?? UNSPECIFIED_REASON), sign);
    } else if (ran && kind === 'handoff') event.add(event.open('handoff'), sign);
  }

  /** Counts the run itself, not its actions. */
  addRun(run: Run, actions: readonly Action[], sign = 1): void {
    // An evaluator's scores that name no span are listed like a run, but nothing ran.
    if (actions.length > 0 && actions.every(({ kind }) => kind === 'evaluation')) return;
    const { timing, run: bins } = this.sheetOf(run.service, run.agent);
    const start = timing.open('run');
    addOutcome(timing, start, run.outcome === 'error', sign);
    if (run.escalations > 0) timing.add(start + ESCALATED, sign);
    // A call that was reported as an instant, and is a run by itself, took a time that is not known.
    const isTimed = !run.in_progress && (run.duration_ms > 0 || actions.some((action) => action.duration_ms === 0));
    if (isTimed) addDuration(bins, run.duration_ms, sign);
  }

  /** Adds what `toText` wrote, or the part of it that is of one service or agent. */
  addText(text: string, only: { service?: string; agent?: string } = {}): void {
    for (const [service, agent, facets] of JSON.parse(text) as StoredTally) {
      if ((only.service ?? service) !== service || (only.agent ?? agent) !== agent) continue;
      const sheet = this.sheetOf(service, agent);
      for (const [index, facet] of FACETS.entries()) {
        const [names, numbers] = facets[index] as StoredRows;
        const [rows, width, isBounded] = [sheet[facet], WIDTHS[facet], NAMED_BY_SENDERS.has(facet)];
        for (let row = 0; row < names.length; row++) {
          const name = names[row] as Name;
          rows.addRow(isBounded ? this.open(rows, name) : rows.open(name), numbers, row * width);
        }
      }
    }
  }

  toText(): string {
    const stored: StoredTally = this.used().map(({ service, agent, sheet }) => [
      service,
      agent,
      FACETS.map((facet) => sheet[facet].toStored()),
    ]);
    return JSON.stringify(stored);
  }

  isEmpty(): boolean {
    return this.used().length === 0;
  }

  summary(): Summary {
    return summaryOf(this.all.map(({ sheet }) => sheet));
  }

  /** One summary for each agent's name, or for each model. Those of models hold their calls alone. */
  split(by: 'agent' | 'model'): [string, Summary][] {
    const groups = new Map<string, Sheet[]>();
    for (const { agent, sheet } of this.used()) {
      if (by === 'agent') append(groups, agent, sheet);
      else for (const [name, row] of sheet.model.entries()) append(groups, String(name), sheetOfModel(name, row));
    }
    return [...groups].map(([name, sheets]) => [name, summaryOf(sheets)]);
  }

  report(): AgentReport[] {
    return this.used().map(({ service, agent, sheet }) => {
      const summary = summaryOf([sheet]);
      // Without agent spans, as with a bare model client, the runs stand in for invocations.
      const timed = sheet.timing.row('invocation')[COUNT] ? 'invocation' : 'run';
      const [invocations = 0, errors = 0] = sheet.timing.row(timed);
      const rate = (count: number): number => (invocations > 0 ? Math.min(1, count / invocations) : 0);
      return {
        service,
        agent,
        invocations,
        error_rate: rate(Math.max(errors, summary.run_errors)),
        escalation_rate: rate(summary.escalations),
        ...summary,
        ...durationsOf(sheet[timed]),
      };
    });
  }

  private used(): AgentSheet[] {
    return this.all.filter(({ sheet }) => holdsAny(sheet));
  }

  private sheetOf(service: string, agent = UNKNOWN): Sheet {
    // The actions of a run follow each other, and mostly have one agent.
    if (this.last?.agent !== agent || this.last.service !== service) {
      this.last = this.byService.get(service)?.get(agent) ?? this.addSheet(service, agent);
    }
    return this.last.sheet;
  }

  private addSheet(service: string, agent: string): AgentSheet {
    if (this.names >= MAX_NAMES && (service !== OTHER || agent !== OTHER)) {
      return this.byService.get(OTHER)?.get(OTHER) ?? this.addSheet(OTHER, OTHER);
    }
    const added = { service, agent, sheet: emptySheet() };
    this.byService.set(service, (this.byService.get(service) ?? new Map()).set(agent, added));
    this.all.push(added);
    this.names++;
    return added;
  }

  /** Opens a row whose name a sender chose. */
  private open(rows: Rows, name: Name): number {
    return rows.find(name) ?? rows.open(this.names++ < MAX_NAMES ? name : OTHER);
  }
}
