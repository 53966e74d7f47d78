// Cuts a large request into batches that every later stage handles in a moment, and with little memory.
import { partOf, type RawBatch } from '../otlp/batch.js';
import { free } from '../otlp/free.js';
import { forEachRecord, type Slice, sliceRecords } from '../otlp/regroup.js';
import type { Boundary, Processed } from './boundary.js';
import { MAX_RECORDS, tooManyRecords } from './pass.js';

/** What an exporter's request and a commit of the ledger aim for. */
const SLICE = { bytes: 2 ** 20, records: 2500 };
/** Up to here a batch is not worth a copy. OpenTelemetry Collectors send 8,192 at a time. */
const MAX_UNSLICED_RECORDS = 10_000;

/** Takes over the request's memory. Throws a `Refusal` if any of it is invalid as a whole. */
export function processInSlices(boundary: Boundary, raw: RawBatch): Processed[] {
  let records = 0;
  forEachRecord(raw.bytes, () => {
    if (++records > MAX_RECORDS) throw tooManyRecords();
  });
  const slices: Slice[] = records > 1 ? sliceRecords(raw.bytes, SLICE) : [{ bytes: raw.bytes, records }];
  if (records > 1) free(raw.bytes);
  return slices.map(({ bytes }) => {
    const processed = boundary.process({ ...raw, bytes });
    free(bytes);
    return processed;
  });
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
