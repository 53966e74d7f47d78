// Two instrumentations can report one model call in different traces. This finds such traces by the response id.
// A commit stores its calls as one row for each reporter, so a service with a single reporter never reads any back.
import { hashText } from '../actions/hash.js';
import { endOf, reporterOf, SLACK_MS, startOf } from '../actions/merge.js';
import { append } from '../actions/multimap.js';
import type { Report } from '../actions/report.js';
import { packNumbers, unpackNumbers } from './numbers.js';
import type { Sql, SqlValue } from './sql.js';

/** A row holds calls that ended within one such stretch. */
const STRETCH_MS = 600_000;
/** The hashes of response id and trace, the start and the end. */
const CALL_NUMBERS = 4;
/** An id that more calls share at one time is a mock server's constant. */
const MAX_TWINS = 3;

export interface CallRow {
  readonly service: string;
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
      row.numbers.push(hashText(report.responseId), report.trace.hash, start, end);
      row.firstStart = Math.min(row.firstStart, start);
      row.lastEnd = Math.max(row.lastEnd, end);
    }
  }
  return [...rows.values()];
}

/** For each trace's hash, those of the traces that seem to report one of its calls too. */
export async function findTwins(sql: Sql, rows: readonly CallRow[]): Promise<Map<number, number[]>> {
  const twins = new Map<number, number[]>();
  for (const { service, reporter, numbers, firstStart, lastEnd } of rows) {
    const stored = await sql.all<{ calls: Buffer }>(
      'SELECT calls FROM calls WHERE service = ? AND last_end BETWEEN ? AND ? AND reporter <> ?',
      [hashText(service), Math.floor(firstStart - SLACK_MS), Math.ceil(lastEnd + 2 * STRETCH_MS), reporter],
    );
    const others: ArrayLike<number>[] = [
      ...stored.map(({ calls }) => unpackNumbers(calls)),
      ...rows.filter((row) => row.service === service && row.reporter !== reporter).map((row) => row.numbers),
    ];
    if (others.length === 0) continue;
    const byResponse = new Map<number, number[]>();
    for (let at = 0; at < numbers.length; at += CALL_NUMBERS) append(byResponse, numbers[at] as number, at);
    const found = new Map<number, number[]>();
    for (const calls of others) {
      for (let other = 0; other < calls.length; other += CALL_NUMBERS) {
        for (const at of byResponse.get(calls[other] as number) ?? []) {
          const start = Math.max(numbers[at + 2] as number, calls[other + 2] as number);
          const end = Math.min(numbers[at + 3] as number, calls[other + 3] as number);
          if (start <= end + SLACK_MS) append(found, at, calls[other + 1] as number);
        }
      }
    }
    for (const [at, traces] of found) {
      const own = numbers[at + 1] as number;
      if (new Set(traces).size > MAX_TWINS) continue;
      for (const trace of traces.filter((other) => other !== own)) {
        append(twins, own, trace);
        append(twins, trace, own);
      }
    }
  }
  return twins;
}

/** Stores the calls that were new, and so have been given a `seq`. */
export function storeCalls(sql: Sql, rows: readonly CallRow[]): Promise<void> {
  const values: SqlValue[][] = [];
  for (const { service, reporter, reports, numbers, lastEnd } of rows) {
    const first = reports.find(({ seq }) => seq > 0);
    if (!first) continue;
    const isNew = (_: number, at: number): boolean => (reports[Math.floor(at / CALL_NUMBERS)] as Report).seq > 0;
    const calls = packNumbers(reports.every(({ seq }) => seq > 0) ? numbers : numbers.filter(isNew));
    values.push([first.seq, hashText(service), reporter, Math.ceil(lastEnd), calls]);
  }
  return sql.insert('calls', ['seq', 'service', 'reporter', 'last_end', 'calls'], values);
}
