// Sorts what a commit brings by trace, and tells what of it is new.
import { linkReport, reportsIn } from '../actions/digest.js';
import { endOf } from '../actions/merge.js';
import { append } from '../actions/multimap.js';
import type { PlainSpans } from '../actions/plain-spans.js';
import type { Report, Trace } from '../actions/report.js';
import type { QueuedBatch } from '../otlp/batch.js';
import type { Sql } from './sql.js';
import { inVolume, ownHash, volumeEnds } from './volumes.js';

/** What a commit brought for one trace. */
export interface Arrival {
  readonly trace: Trace;
  readonly reports: Report[];
  /** When the first of it was. */
  readonly receivedAt: number;
}

export function readArrivals(batches: readonly QueuedBatch[], plain: PlainSpans): Arrival[] {
  const arrivals = new Map<string, Arrival>();
  for (const batch of batches) {
    let arrival: Arrival | undefined;
    for (const report of reportsIn(batch, plain)) {
      const { trace } = report;
      if (arrival?.trace.id !== trace.id) {
        arrival = arrivals.get(trace.id) ?? { trace, reports: [], receivedAt: batch.receivedAt };
        arrivals.set(trace.id, arrival);
      }
      arrival.reports.push(report);
    }
  }
  return [...arrivals.values()];
}

export const countReports = (arrivals: readonly Arrival[]): number =>
  arrivals.reduce((count, { reports }) => count + reports.length, 0);

export async function withoutErased(sql: Sql, arrivals: Arrival[]): Promise<Arrival[]> {
  if ((await sql.all('SELECT 1 FROM erased LIMIT 1')).length === 0) return arrivals;
  const ids = arrivals.map(({ trace }) => trace.id);
  const rows = await sql.all<{ trace_id: string }>('SELECT trace_id FROM erased WHERE trace_id IN (?)', [ids]);
  const erased = new Set(rows.map((row) => row.trace_id));
  return arrivals.filter(({ trace }) => !erased.has(trace.id));
}

export async function byVolume(sql: Sql, arrivals: Arrival[]): Promise<Arrival[]> {
  const hashes = arrivals.map(({ trace }) => trace.hash);
  const allEnds = await volumeEnds(sql, hashes);
  if (allEnds.size === 0) return arrivals;
  return arrivals.flatMap((arrival) => {
    const ends = allEnds.get(arrival.trace.hash);
    if (!ends) return [arrival];
    const volumes = new Map<number, Report[]>();
    for (const report of arrival.reports) append(volumes, ends.findLastIndex((end) => end < endOf(report)) + 1, report);
    return [...volumes].map(([volume, reports]) => {
      const trace = inVolume(arrival.trace, volume);
      for (const report of reports) report.trace = trace;
      return { ...arrival, trace, reports };
    });
  });
}

/** The reports that the trace does not have yet, and then the plain spans that are missing between them. */
export function newReports({ trace, reports }: Arrival, stored: readonly Report[], plain: PlainSpans): Report[] {
  const own = stored.filter((report) => report.trace.id === trace.id);
  const unseen = new Set<string>();
  for (const { id } of reports) unseen.add(id);
  for (const { id } of own) unseen.delete(id);
  const fresh = unseen.size === reports.length ? reports : reports.filter(({ id }) => unseen.delete(id));
  const spans = plain.of(ownHash(trace));
  return spans ? fresh.concat(missingLinks(trace, own.concat(fresh), spans)) : fresh;
}

function missingLinks(trace: Trace, reports: readonly Report[], spans: Map<string, Buffer>): Report[] {
  for (const { id } of reports) spans.delete(id);
  const links: Report[] = [];
  for (const report of reports) {
    for (let id = report.parentId, ids = spans.get(id); ids; ids = spans.get(id)) {
      const link = linkReport(trace, ids);
      spans.delete(id);
      links.push(link);
      id = link.parentId;
    }
  }
  return links;
}
