// Finds the runs that match a filter, newest first, a slice at a time so that ingest goes on meanwhile.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Action, type Run, UNKNOWN } from '../actions/action.js';
import { hashTraceId } from '../otlp/hash.js';
import { BadQuery, type Filter, type Paging } from './ledger.js';
import { marksWanted } from './marks.js';
import { newestFirst, type RunRow, runsNamed, type StoredRun, seqOfRun, toStoredRun } from './run-rows.js';
import type { Store } from './store.js';
import { volumeHashes } from './volumes.js';

/** Runs come before a position in the order of time and `seq`. */
type Position = readonly [time: number, seq: number];

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 1000;
const SCAN_ROWS = 8000;
const COMMON_ID_RUNS = 3000;
const END = Number.MAX_SAFE_INTEGER;
const RUN_ID = /^([\da-f]{32})(?:-[\da-f]{16})?$/i;

export const limitOf = (limit = DEFAULT_LIMIT): number => Math.max(1, Math.min(MAX_LIMIT, Math.floor(limit)));
export const cursorOf = ({ run, seq }: StoredRun): string => `${Math.floor(run.time)}_${seq}`;

function positionOf(cursor: string | undefined): Position {
  if (cursor === undefined) return [END, 0];
  const [, time, seq] = /^(-?\d{1,15})_(\d{1,16})$/.exec(cursor) ?? [];
  if (time === undefined) throw new BadQuery('cursor: pass the `next` of the page before, unchanged');
  return [Number(time), Number(seq)];
}

/** Whether a run comes after the page that gave the cursor. */
export function isBeyond(cursor: string | undefined): (stored: StoredRun) => boolean {
  const position = positionOf(cursor);
  return ({ run, seq }) => (Math.floor(run.time) - position[0] || seq - position[1]) < 0;
}

const fits = (wanted: string | undefined, value: string | undefined): boolean =>
  wanted === undefined || wanted === (value ?? UNKNOWN);
const within = ({ since = -END, until = END }: Filter, time: number): boolean => time >= since && time < until;

function bearsId(id: string | undefined, item: Run | Action, runId: string): boolean {
  if (id === undefined || [item.invocation_id, item.session_id, item.user_id].includes(id)) return true;
  return [runId, item.trace_id].includes(id.toLowerCase());
}

export function runMatches(filter: Filter, run: Run): boolean {
  return (
    fits(filter.service, run.service) &&
    (fits(filter.agent, run.agent) || run.agents.includes(filter.agent as string)) &&
    (filter.session === undefined || filter.session === run.session_id) &&
    (filter.user === undefined || filter.user === run.user_id) &&
    (filter.tool === undefined || Object.hasOwn(run.tool_calls, filter.tool)) &&
    (filter.model === undefined || run.models.includes(filter.model)) &&
    fits(filter.outcome, run.outcome) &&
    (filter.escalated === undefined || filter.escalated === run.escalations > 0) &&
    bearsId(filter.search, run, run.id) &&
    within(filter, run.time)
  );
}

export function actionMatches(filter: Filter, action: Action, run: Run): boolean {
  return (
    fits(filter.service, action.service) &&
    fits(filter.agent, action.agent) &&
    (filter.session === undefined || filter.session === action.session_id) &&
    (filter.user === undefined || filter.user === action.user_id) &&
    (filter.tool === undefined || filter.tool === action.tool) &&
    (filter.model === undefined || filter.model === action.model) &&
    fits(filter.outcome, action.outcome) &&
    (filter.escalated === undefined || filter.escalated === run.escalations > 0) &&
    bearsId(filter.search, action, run.id) &&
    within(filter, action.time)
  );
}

/** The runs of the trace that a run id or a trace id names, a volume at a time. */
export async function* runsOfTrace({ database, dossiers }: Store, id: string): AsyncGenerator<StoredRun[]> {
  const traceId = RUN_ID.exec(id)?.[1];
  for (const trace of traceId === undefined ? [] : await volumeHashes(database, [hashTraceId(traceId)])) {
    const runs = (await dossiers.load(database, [trace])).get(trace)?.runs ?? [];
    yield runs.map((assembled) => ({ seq: seqOfRun(assembled), trace, run: assembled.run }));
  }
}

/** Each run with its actions, where it is still there. */
export async function assembledOf({ database, dossiers }: Store, runs: readonly StoredRun[]) {
  const hashes = runs.map(({ trace }) => trace);
  const loaded = await dossiers.load(database, hashes);
  return runs.map(({ trace, run }) => {
    const dossier = loaded.get(trace);
    const assembled = dossier?.runs.find((other) => other.run.id === run.id);
    return dossier && assembled && { dossier, assembled };
  });
}

/** Undefined when the id is so common that a scan finds its newest runs sooner. */
async function runsWithId(store: Store, id: string): Promise<StoredRun[] | undefined> {
  const runs = new Map<number, StoredRun>();
  for (const slices of [runsNamed(store.database, [id]), runsOfTrace(store, id)]) {
    for await (const slice of slices) {
      for (const stored of slice) runs.set(stored.seq, stored);
      if (runs.size > COMMON_ID_RUNS) return undefined;
    }
  }
  return [...runs.values()].sort(newestFirst);
}

/** The database tests what it can test cheaply, and may let too much through. */
async function* scan({ database }: Store, filter: Filter, marks: number, start: Position, pageRows: number) {
  const { search, session, user, tool, model, agent, service } = filter;
  const names = [search, session, user, tool, model, agent, service].filter((name) => name && name !== UNKNOWN);
  const patterns = names.map((name) => `%${JSON.stringify(name).replace(/[!%_]/g, '!$&')}%`);
  const first: Position = [Math.floor(filter.since ?? -END), 0];
  const select = `SELECT seq, trace, time, run FROM runs WHERE (time, seq) < (?, ?) AND (time, seq) >= (?, ?)
    AND (marks & ?) = ? ${" AND run LIKE ? ESCAPE '!'".repeat(patterns.length)} ORDER BY time DESC, seq DESC LIMIT ?`;
  for (let before = start; ; await nextTurn()) {
    const [edge] = await database.all<{ time: number; seq: number }>(
      `SELECT time, seq FROM runs WHERE (time, seq) < (?, ?) AND time >= ?
      ORDER BY time DESC, seq DESC LIMIT 1 OFFSET ${SCAN_ROWS}`,
      [...before, first[0]],
    );
    const from: Position = edge ? [edge.time, edge.seq] : first;
    const parameters = [...before, ...from, marks, marks, ...patterns, pageRows];
    const rows = await database.all<RunRow & { time: number }>(select, parameters);
    yield rows.map(toStoredRun);
    const last = rows[pageRows - 1];
    if (!last && !edge) return;
    before = last ? [last.time, last.seq] : from;
  }
}

/** `pageRows` is about how many the caller will want. */
export async function* findRuns(
  store: Store,
  query: Filter & Pick<Paging, 'cursor'>,
  pageRows: number,
  inSession = false,
): AsyncGenerator<StoredRun[]> {
  const start: Position = query.cursor === undefined ? [Math.ceil(query.until ?? END), 0] : positionOf(query.cursor);
  const isOnThisPage = isBeyond(query.cursor);
  const wanted = (stored: StoredRun): boolean =>
    isOnThisPage(stored) && (!inSession || stored.run.session_id !== undefined) && runMatches(query, stored.run);
  const id = query.search ?? query.session ?? query.user;
  const runs = id === undefined ? undefined : (await runsWithId(store, id))?.filter(wanted);
  if (runs) {
    for (let at = 0; at < runs.length; at += pageRows) yield runs.slice(at, at + pageRows);
    return;
  }
  for await (const slice of scan(store, query, marksWanted(query, inSession), start, pageRows))
    yield slice.filter(wanted);
}
