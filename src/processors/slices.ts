// Cuts a large request into batches that every later stage handles in a moment, and with little memory.
import { partOf, type RawBatch, type SafeBatch } from '../otlp/batch.js';
import { free } from '../otlp/free.js';
import { forEachRecord, sliceRecords } from '../otlp/regroup.js';
import { Writer } from '../otlp/wire.js';
import type { Boundary, Processed } from './boundary.js';
import { MAX_RECORDS, tooManyRecords } from './pass.js';

/** What an exporter's request and a commit of the ledger aim for. */
const SLICE = { bytes: 2 ** 20, records: 2500 };
/** The memory for a larger request must be given back at once, for the ledger to use. */
export const HUGE_REQUEST_BYTES = 16 * 2 ** 20;
/** Up to here a batch is not worth a copy. OpenTelemetry Collectors send 8,192 at a time. */
const MAX_UNSLICED_RECORDS = 10_000;

/** Takes over the request's memory. Throws a `Refusal` if any of it is invalid as a whole. */
export function processInSlices(boundary: Boundary, raw: RawBatch): Processed[] {
  let records = 0;
  forEachRecord(raw.bytes, () => {
    if (++records > MAX_RECORDS) throw tooManyRecords();
  });
  if (records <= 1) return [boundary.process(raw)];
  const slices = sliceRecords(raw.bytes, SLICE);
  const out = raw.bytes.length > HUGE_REQUEST_BYTES ? new Writer(2 * raw.bytes.length) : undefined;
  free(raw.bytes);
  const processed = slices.map(({ bytes }) => {
    const result = boundary.process({ ...raw, bytes });
    return out ? { ...result, batch: movedInto(out, result.batch) } : result;
  });
  for (const { bytes } of slices) free(bytes);
  return processed;
}

/** The allocator gives one large block back to the system when it is freed, but keeps many small ones. */
function movedInto(out: Writer, batch: SafeBatch): SafeBatch {
  const start = out.length;
  out.copy(batch.bytes);
  free(batch.bytes);
  return partOf(batch, out.finish().subarray(start), batch.records);
}

/** A small request can still hold too many spans or log records for one commit. */
export function slicedIfCrowded(processed: Processed): Processed[] {
  const { batch } = processed;
  if (batch.records <= MAX_UNSLICED_RECORDS || batch.signal === 'metrics') return [processed];
  const nothingMore = { rejected: 0, reason: '', counts: [] };
  return sliceRecords(batch.bytes, SLICE).map(({ bytes, records }, index) => ({
    ...(index === 0 ? processed : nothingMore),
    batch: partOf(batch, bytes, records),
  }));
}
