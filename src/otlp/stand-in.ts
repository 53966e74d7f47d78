// A log record without a trace is stored, and erased, under an id that stands in for one. It is part of the format.
import { ATTR } from '../conventions.js';
import { KEY_VALUE, LOG_RECORD, TRACE_ID_BYTES } from './fields.js';
import { HASH_BYTES, hashBytes } from './hash.js';
import { childOf, type Fields } from './wire.js';

const INVOCATION_KEY = Buffer.from(ATTR.invocationId);
const SPANS_TRACES_KEY = Buffer.from(ATTR.spansTraces);

function hasKey(attribute: Fields, wanted: Buffer): boolean {
  const key = childOf(attribute, KEY_VALUE.key);
  if (!key) return false;
  const { bytes, start, end } = key;
  return end - start === wanted.length && wanted.compare(bytes, start, end) === 0;
}

/** A quick test of a whole batch, which spares nearly every record `spansTraces`. */
export const maySpanTraces = (batch: Buffer): boolean => batch.includes(SPANS_TRACES_KEY);

/** Whether the record goes with its invocation, under a stand-in id, even though it has a trace. */
export function spansTraces(log: Fields): boolean {
  for (const field = log.inner(); field.next(); ) {
    if (field.tag === LOG_RECORD.attributes && hasKey(field, SPANS_TRACES_KEY)) return true;
  }
  return false;
}

export const hashResource = (resource: Fields | undefined): number =>
  resource ? hashBytes(resource.bytes, resource.start, resource.end) : 0;

/** The records of one invocation share a hash, and any other record stands alone. */
function standInHash(log: Fields, resourceHash: number): number {
  const { bytes } = log;
  let { start, end } = log;
  for (const field = log.inner(); field.next(); ) {
    if (field.tag !== LOG_RECORD.attributes || !hasKey(field, INVOCATION_KEY)) continue;
    for (const pair = field.inner(); pair.next(); ) if (pair.tag === KEY_VALUE.value) ({ start, end } = pair);
  }
  return hashBytes(bytes, start, end, resourceHash);
}

export function standInId(log: Fields, resourceHash: number): Buffer {
  const id = Buffer.allocUnsafe(TRACE_ID_BYTES).fill(0);
  id.writeUIntBE(standInHash(log, resourceHash), TRACE_ID_BYTES - HASH_BYTES, HASH_BYTES);
  return id;
}

export const standInTraceId = (log: Fields, resource: Fields | undefined): string =>
  standInId(log, hashResource(resource)).toString('hex');

export const looksLikeStandIn = (id: string): boolean => id.startsWith('00'.repeat(TRACE_ID_BYTES - HASH_BYTES));
