// Finds the runs that match a filter, newest first, a slice at a time so that ingest goes on meanwhile.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Action, type Run, UNKNOWN } from '../actions/action.js';
import { hashTraceId } from '../actions/hash.js';
import { BadQuery, type Filter, type Paging } from './ledger.js';
import { seqsNamed } from './names.js';
import { MARK, newestFirst, runsAt, type StoredRun, seqOfRun, toStoredRun } from './run-rows.js';
import type { Store } from './store.js';

/** Runs come before a position in the order of time and `seq`. */
type Position = readonly [time: number, seq: number];

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 1000;
const SCAN_ROWS = 8000;
const READ_ROWS = 1000;
const END = Number.MAX_SAFE_INTEGER;
const RUN_ID = /^([\da-f]{32})(?:-[\da-f]{16})?$/i;

export const limitOf = (limit = DEFAULT_LIMIT): number => Math.max(1, Math.min(MAX_LIMIT, Math.floor(limit)));
export const cursorOf = ({ run, seq }: StoredRun): string => `${Math.floor(run.time)}_${seq}`;

function positionOf(cursor: string): Position {
  const [, time, seq] = /^(-?\d{1,15})_(\d{1,16})$/.exec(cursor) ?? [];
  if (time === undefined) throw new BadQuery('cursor: pass the `next` of the page before, unchanged');
  return [Number(time), Number(seq)];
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

/** The runs of the trace that a run id or a trace id names. */
export async function runsOfTrace({ database, dossiers }: Store, id: string): Promise<StoredRun[]> {
  const trace = RUN_ID.exec(id)?.[1];
  if (trace === undefined) return [];
  const hash = hashTraceId(trace);
  const dossier = (await dossiers.load(database, [hash])).get(hash);
  return dossier?.runs.map((assembled) => ({ seq: seqOfRun(assembled), run: assembled.run })) ?? [];
}

async function runsNamed(store: Store, name: string): Promise<StoredRun[]> {
  const runs = new Map((await runsOfTrace(store, name)).map((stored) => [stored.seq, stored]));
  const seqs = await seqsNamed(store.database, [name]);
  for (let at = 0; at < seqs.length; at += READ_ROWS) {
    if (at > 0) await nextTurn();
    for (const stored of await runsAt(store.database, seqs.slice(at, at + READ_ROWS))) runs.set(stored.seq, stored);
  }
  return [...runs.values()].sort(newestFirst);
}

/** The database tests what it can test cheaply, and may let too much through. */
async function* scan({ database }: Store, filter: Filter, marks: number, start: Position, pageRows: number) {
  const names = [filter.tool, filter.model, filter.agent, filter.service].filter((name) => name && name !== UNKNOWN);
  const patterns = names.map((name) => `%${JSON.stringify(name).replace(/[!%_]/g, '!$&')}%`);
  const first: Position = [Math.floor(filter.since ?? -END), 0];
  const select = `SELECT seq, time, run FROM runs WHERE (time, seq) < (?, ?) AND (time, seq) >= (?, ?)
    AND (marks & ?) = ? ${" AND run LIKE ? ESCAPE '!'".repeat(patterns.length)} ORDER BY time DESC, seq DESC LIMIT ?`;
  for (let before = start; ; await nextTurn()) {
    const [edge] = await database.all<{ time: number; seq: number }>(
      `SELECT time, seq FROM runs WHERE (time, seq) < (?, ?) AND time >= ?
      ORDER BY time DESC, seq DESC LIMIT 1 OFFSET ${SCAN_ROWS}`,
      [...before, first[0]],
    );
    const from: Position = edge ? [edge.time, edge.seq] : first;
    const parameters = [...before, ...from, marks, marks, ...patterns, pageRows];
    const rows = await database.all<{ seq: number; time: number; run: string }>(select, parameters);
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
  const until: Position = [Math.ceil(query.until ?? END), 0];
  const start = query.cursor === undefined ? until : positionOf(query.cursor);
  const wanted = ({ run, seq }: StoredRun): boolean =>
    (Math.floor(run.time) - start[0] || seq - start[1]) < 0 &&
    (!inSession || run.session_id !== undefined) &&
    runMatches(query, run);
  const name = query.search ?? query.session ?? query.user;
  if (name !== undefined) {
    const runs = (await runsNamed(store, name)).filter(wanted);
    for (let at = 0; at < runs.length; at += pageRows) yield runs.slice(at, at + pageRows);
    return;
  }
  const marks =
    (query.outcome === undefined ? 0 : MARK.outcome(query.outcome)) |
    (query.escalated ? MARK.escalated : 0) |
    (inSession ? MARK.inSession : 0);
  for await (const slice of scan(store, query, marks, start, pageRows)) yield slice.filter(wanted);
}
