// A content blob holds the records with content of one chunk. Each model call of a run repeats the system prompt and the history of
// the call before, so the beginning of a long value that an earlier one under the same key shares is stored once.

import { SOURCE } from '../../actions/observation.js';
import { EVENT, KEY_VALUE, LOG_RECORD, SPAN } from '../../otlp/fields.js';
import { hashBytes } from '../../otlp/hash.js';
import { childOf, DELIMITED, Fields, tagOf, VARINT, Writer } from '../../otlp/wire.js';

/** A blob is protobuf: steps that append to the records. `from` counts in what they have appended so far. */
const STEP = {
  literal: tagOf(1, DELIMITED),
  from: tagOf(2, VARINT),
  repeat: tagOf(3, VARINT),
  endOfRecord: tagOf(4, VARINT),
} as const;

const ATTRIBUTES_TAGS = new Map<number, number>([
  [SOURCE.span, SPAN.attributes],
  [SOURCE.event, EVENT.attributes],
  [SOURCE.log, LOG_RECORD.attributes],
]);
/** A shorter repeat is not worth looking for. */
const MIN_REPEAT_BYTES = 256;
/** A list that grows keeps all but its closing brackets. */
const CLOSING_BYTES = 8;

export interface ContentRecord {
  readonly source: number;
  readonly content: Buffer | undefined;
}

/** The text, or the items, of an attribute's value. */
interface Payload {
  readonly bytes: Buffer;
  readonly start: number;
  readonly size: number;
  /** Where it lies among the unpacked records. */
  readonly place: number;
}

/** How long the two are equal, or a little less. */
function sharedSize(left: Payload, right: Payload): number {
  const areEqual = (from: number, to: number): boolean =>
    left.bytes.compare(right.bytes, right.start + from, right.start + to, left.start + from, left.start + to) === 0;
  let most = Math.min(left.size, right.size) - CLOSING_BYTES;
  if (areEqual(0, most)) return most;
  let least = 0;
  for (let next = MIN_REPEAT_BYTES; most - least >= 2 * MIN_REPEAT_BYTES; next = (least + most) >>> 1) {
    if (areEqual(least, next)) least = next;
    else most = next;
  }
  return least;
}

function packRecord(out: Writer, bytes: Buffer, tag: number, place: number, earlier: Map<number, Payload>): void {
  let done = 0;
  for (const field = new Fields(bytes); field.next(); ) {
    if (field.tag !== tag || field.end - field.start < MIN_REPEAT_BYTES) continue;
    const key = childOf(field, KEY_VALUE.key);
    const value = childOf(field, KEY_VALUE.value)?.inner();
    if (!key || !value?.next() || value.end - value.start < MIN_REPEAT_BYTES) continue;
    const payload = { bytes, start: value.start, size: value.end - value.start, place: place + value.start };
    const keyHash = hashBytes(bytes, key.start, key.end) | 0;
    const before = earlier.get(keyHash);
    earlier.set(keyHash, payload);
    const size = before ? sharedSize(before, payload) : 0;
    if (!before || size === 0) continue;
    out.delimited(STEP.literal, bytes, done, payload.start);
    out.number(STEP.from, before.place);
    out.number(STEP.repeat, size);
    done = payload.start + size;
  }
  out.delimited(STEP.literal, bytes, done);
  out.number(STEP.endOfRecord, 0);
}

/** Appends the blob of those that have content. */
export function packBlob(out: Writer, records: readonly ContentRecord[]): void {
  const earlier = new Map<number, Payload>();
  let place = 0;
  for (const { source, content } of records) {
    if (!content) continue;
    packRecord(out, content, ATTRIBUTES_TAGS.get(source) as number, place, earlier);
    place += content.length;
  }
}

export function unpackBlob(blob: Buffer): Buffer[] {
  const out = new Writer(2 * blob.length);
  const ends: number[] = [];
  let from = 0;
  for (const step = new Fields(blob); step.next(); ) {
    if (step.tag === STEP.literal) out.copy(blob, step.start, step.end);
    else if (step.tag === STEP.from) from = step.number();
    else if (step.tag === STEP.repeat) out.copy(out.bytes, from, from + step.number());
    else ends.push(out.length);
  }
  return ends.map((end, index) => out.bytes.subarray(ends[index - 1] ?? 0, end));
}
