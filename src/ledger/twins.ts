// Two instrumentations can report one model call in different traces. This finds such traces by the response id.
// A commit stores its calls as one row for each reporter, so a service with a single reporter never reads any back.

import { endOf, reporterOf, SLACK_MS, startOf } from '../actions/merge.js';
import { append } from '../actions/multimap.js';
import type { Report } from '../actions/report.js';
import { hashText } from '../otlp/hash.js';
import { CALL, CallTable } from './call-table.js';
import { packNumbers, unpackNumbers } from './numbers.js';
import type { Sql, SqlValue } from './sql.js';

/** A row holds calls that ended within one such stretch. */
const STRETCH_MS = 600_000;
/** An id that more calls share at one time is a mock server's constant. */
const MAX_TWINS = 3;
const MAX_REMEMBERED_CALLS = 2 ** 18;
const ROWS_AT_ONCE = 50;

export interface CallRow {
  readonly service: string;
  readonly serviceHash: number;
  readonly reporter: number;
  readonly stretch: number;
  readonly reports: Report[];
  readonly numbers: number[];
  firstStart: number;
  lastEnd: number;
}

export function groupCalls(lists: Iterable<readonly Report[]>): CallRow[] {
  const rows = new Map<string, CallRow>();
  let row: CallRow | undefined;
  for (const reports of lists) {
    for (const report of reports) {
      if (report.kind !== 'model_call' || report.responseId === undefined) continue;
      const { service } = report.origin;
      const reporter = reporterOf(report);
      const start = startOf(report);
      const end = endOf(report);
      const stretch = Math.floor(end / STRETCH_MS);
      if (row?.service !== service || row.reporter !== reporter || row.stretch !== stretch) {
        const key = `${reporter} ${stretch} ${service}`;
        row = rows.get(key) ?? {
          service,
          serviceHash: hashText(service),
          reporter,
          stretch,
          reports: [],
          numbers: [],
          firstStart: start,
          lastEnd: end,
        };
        rows.set(key, row);
      }
      row.reports.push(report);
      row.numbers.push(hashText(report.responseId, row.serviceHash | 0), report.trace.hash, start, end);
      row.firstStart = Math.min(row.firstStart, start);
      row.lastEnd = Math.max(row.lastEnd, end);
    }
  }
  return [...rows.values()];
}

const OTHERS_AT_THE_TIME = 'SELECT seq FROM calls WHERE service = ? AND last_end BETWEEN ? AND ? AND reporter <> ?';

/** Gives, for each trace's hash, those of the traces that seem to report one of its calls too. */
export function createTwinFinder(): (sql: Sql, rows: readonly CallRow[]) => Promise<Map<number, number[]>> {
  // A stored row is compared with every commit for as long as calls of its time come in, so it is read only once.
  const stored = new CallTable();
  const remembered = new Set<number>();
  const arrived = new CallTable();

  async function matchStored(sql: Sql, row: CallRow, found: (at: number, trace: number) => void): Promise<void> {
    const { serviceHash, reporter, numbers, firstStart, lastEnd } = row;
    const times = [Math.floor(firstStart - SLACK_MS), Math.ceil(lastEnd + 2 * STRETCH_MS)];
    const seqs = (await sql.tuples<[number]>(OTHERS_AT_THE_TIME, [serviceHash, ...times, reporter])).flat();
    if (seqs.length === 0) return;
    const wanted = new Set(seqs);
    const match = (): void => stored.match(numbers, (seq) => wanted.has(seq), found);
    const missing = seqs.filter((seq) => !remembered.has(seq));
    for (let at = 0; at < missing.length; at += ROWS_AT_ONCE) {
      if (stored.size === 0 || stored.size > MAX_REMEMBERED_CALLS) {
        match();
        stored.clear(MAX_REMEMBERED_CALLS / 4);
        remembered.clear();
      }
      const text = 'SELECT seq, calls FROM calls WHERE seq IN (?)';
      const some = missing.slice(at, at + ROWS_AT_ONCE);
      for (const [seq, calls] of await sql.tuples<[number, Buffer]>(text, [some])) {
        stored.add(seq, unpackNumbers(calls));
        remembered.add(seq);
      }
    }
    match();
  }

  return async (sql, rows) => {
    const twins = new Map<number, number[]>();
    const reporters = new Map(rows.map(({ service, reporter }) => [service, reporter]));
    const shared = new Set(rows.filter((row) => reporters.get(row.service) !== row.reporter).map((row) => row.service));
    const rivals = rows.filter(({ service }) => shared.has(service));
    arrived.clear(rivals.reduce((count, { reports }) => count + reports.length, 0));
    for (const { reporter, numbers } of rivals) arrived.add(reporter, numbers);
    for (const row of rows) {
      const found = new Map<number, number[]>();
      const note = (at: number, trace: number): void => append(found, at, trace);
      if (shared.has(row.service)) arrived.match(row.numbers, (reporter) => reporter !== row.reporter, note);
      await matchStored(sql, row, note);
      for (const [at, traces] of found) link(twins, row.numbers[at + CALL.trace] as number, traces);
    }
    return twins;
  };
}

function link(twins: Map<number, number[]>, own: number, traces: readonly number[]): void {
  if (traces.length > MAX_TWINS && new Set(traces).size > MAX_TWINS) return;
  for (const trace of traces) {
    if (trace === own) continue;
    append(twins, own, trace);
    append(twins, trace, own);
  }
}

/** Stores the calls that were new, and so have been given a `seq`. */
export function storeCalls(sql: Sql, rows: readonly CallRow[]): Promise<void> {
  const values: SqlValue[][] = [];
  for (const { serviceHash, reporter, reports, numbers, lastEnd } of rows) {
    const first = reports.find(({ seq }) => seq > 0);
    if (!first) continue;
    const isNew = (_: number, at: number): boolean => (reports[Math.floor(at / CALL.size)] as Report).seq > 0;
    const calls = packNumbers(reports.every(({ seq }) => seq > 0) ? numbers : numbers.filter(isNew));
    values.push([first.seq, serviceHash, reporter, Math.ceil(lastEnd), calls]);
  }
  return sql.insert('calls', ['seq', 'service', 'reporter', 'last_end', 'calls'], values);
}
