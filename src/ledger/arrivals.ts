// Sorts what a commit brings by trace, and tells what of it is new.
import { type Digester, linkDigest } from '../actions/digest/digest.js';
import type { PlainSpans } from '../actions/digest/plain-spans.js';
import { keepOnly, readReports } from '../actions/digest/read.js';
import { HashChains, NONE } from '../actions/hash-chains.js';
import { endOf } from '../actions/merge.js';
import { append } from '../actions/multimap.js';
import type { Report, Trace } from '../actions/report.js';
import type { QueuedBatch } from '../otlp/batch.js';
import { SPAN_ID_BYTES } from '../otlp/fields.js';
import { type Folder, pieceOf } from './dossiers.js';
import { traceOf } from './pieces.js';
import type { Sql } from './sql.js';
import { inVolume, ownHash, volumeEnds } from './volumes.js';

/** What a commit brought for one trace. */
export interface Arrival {
  readonly trace: Trace;
  readonly digest: Buffer;
  readonly reports: readonly Report[];
  /** When the first of it was. */
  readonly receivedAt: number;
}

const NO_BYTES = Buffer.alloc(0);

/** Their digests lie in the digester's memory. */
export function readArrivals(digester: Digester, batches: readonly QueuedBatch[], plain: PlainSpans): Arrival[] {
  const digested = digester.digest(batches, plain);
  const { bytes } = digester.out;
  return digested.map(({ start, end, receivedAt, contents }) => {
    const reports = readReports(bytes, start, end);
    let next = 0;
    if (contents) for (const report of reports) if (report.hasContent) report.content = contents[next++];
    return { trace: (reports[0] as Report).trace, digest: bytes.subarray(start, end), reports, receivedAt };
  });
}

const narrowed = (arrival: Arrival, reports: readonly Report[]): Arrival =>
  reports.length === arrival.reports.length
    ? arrival
    : { ...arrival, reports, digest: keepOnly(arrival.digest, arrival.reports, reports) };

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
      return { ...narrowed(arrival, reports), trace };
    });
  });
}

/** A plain span may be the parent that a stored report is waiting for. */
export function arrivalsOfPlain(hashes: ReadonlySet<number>, stored: ReadonlyMap<number, Folder>, receivedAt: number) {
  if (hashes.size === 0) return [];
  return [...stored].flatMap(([hash, folder]): Arrival[] => {
    const own = hashes.has(hash) && folder.find(({ trace }) => trace === hash);
    return own ? [{ trace: traceOf(pieceOf(own)), digest: NO_BYTES, reports: [], receivedAt }] : [];
  });
}

const ids = new HashChains();

/** Leaves out each report that has the id of a stored one, or of one before it. */
function withoutResent(arrival: Arrival, stored: readonly Report[]): Arrival {
  const known = stored.slice();
  ids.reset(stored.length + arrival.reports.length);
  for (let place = 0; place < known.length; place++) ids.add((known[place] as Report).idHash, place);
  for (const report of arrival.reports) {
    const { id, idHash } = report;
    let place = ids.first(idHash);
    while (place !== NONE && (known[place]?.idHash !== idHash || known[place]?.id !== id)) place = ids.next(place);
    if (place === NONE) ids.add(idHash, known.push(report) - 1);
  }
  return narrowed(arrival, stored.length > 0 ? known.slice(stored.length) : known);
}

/** The reports that the trace does not have yet, and then the plain spans that are missing between them. */
export function whatIsNew(arrival: Arrival, stored: readonly Report[], plain: PlainSpans): Arrival {
  const { trace } = arrival;
  const own = stored.length === 0 ? stored : stored.filter((report) => report.trace.id === trace.id);
  const fresh = withoutResent(arrival, own);
  const spans = plain.of(ownHash(trace));
  const links = spans && missingLinks(own.concat(fresh.reports), spans).map((ids) => linkDigest(trace, ids));
  if (!links?.length) return fresh;
  const digest = Buffer.concat([fresh.digest, ...links]);
  const added = readReports(digest, 0, digest.length, trace.hash).slice(fresh.reports.length);
  return { ...fresh, digest, reports: fresh.reports.concat(added) };
}

/** Each missing span's id and its parent's. */
function missingLinks(reports: readonly Report[], spans: Map<string, Buffer>): Buffer[] {
  for (const { id } of reports) spans.delete(id);
  const links: Buffer[] = [];
  for (const report of reports) {
    for (let id = report.parentId, ids = spans.get(id); ids; ids = spans.get(id)) {
      spans.delete(id);
      links.push(ids);
      id = ids.toString('hex', SPAN_ID_BYTES);
    }
  }
  return links;
}
