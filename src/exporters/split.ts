import type { Type } from 'protobufjs';
import { partOf, type SafeBatch, type Signal } from '../otlp/batch.js';
import { METRIC, METRIC_DATA, REQUEST, RESOURCE_GROUP, SCOPE_GROUP } from '../otlp/fields.js';
import { requestType } from '../otlp/schema.js';
import { Fields, Writer } from '../otlp/wire.js';
import { truncate } from './truncate.js';

/** The tags under which each level of a request holds the next, down to the records. */
type Levels = readonly (readonly number[])[];

const GROUPS: Levels = [[REQUEST.resourceGroups], [RESOURCE_GROUP.scopeGroups], [SCOPE_GROUP.records]];
const METRIC_KINDS = [METRIC.gauge, METRIC.sum, METRIC.histogram, METRIC.exponentialHistogram, METRIC.summary];
const LEVELS: Record<Signal, Levels> = {
  traces: GROUPS,
  logs: GROUPS,
  metrics: [...GROUPS, METRIC_KINDS, [METRIC_DATA.points]],
};
/** A member's tag and length. */
const FRAME_BYTES = 6;
const WIRE_TYPE_BITS = 3;

function countIn(message: Fields, levels: Levels, depth: number): number {
  let count = 0;
  while (message.next()) {
    if (!levels[depth]?.includes(message.tag)) continue;
    count += depth === levels.length - 1 ? 1 : countIn(message.inner(), levels, depth + 1);
  }
  return count;
}

/** Splits a batch into requests of at most `limit` bytes, and says how many records had to be cut for that. */
export function split<Batch extends SafeBatch>(batch: Batch, limit: number): { parts: Batch[]; truncated: number } {
  if (batch.bytes.length <= limit) return { parts: [batch], truncated: 0 };
  const levels = LEVELS[batch.signal];
  let truncated = 0;

  function fit(bytes: Buffer, path: readonly number[], maxBytes: number): Buffer {
    if (bytes.length <= maxBytes) return bytes;
    truncated++;
    const memberType = (type: Type, tag: number): Type => type.fieldsById[tag >> WIRE_TYPE_BITS]?.resolvedType as Type;
    return truncate(path.reduce(memberType, requestType(batch.signal)), bytes, maxBytes);
  }

  /** Copies of the message that `path` leads to, each with all of its own fields and some of its members. */
  function splitMessage(bytes: Buffer, path: readonly number[], maxBytes: number): Buffer[] {
    const memberTags = levels[path.length];
    if (memberTags === undefined || bytes.length <= maxBytes) return [fit(bytes, path, maxBytes)];

    const ownFields = new Writer();
    for (const fields = new Fields(bytes); fields.next(); ) {
      if (!memberTags.includes(fields.tag)) ownFields.field(fields);
    }
    const envelope = fit(ownFields.finish(), path, Math.floor(maxBytes / 2));

    const copies: Writer[] = [];
    for (const fields = new Fields(bytes); fields.next(); ) {
      if (!memberTags.includes(fields.tag)) continue;
      const member = bytes.subarray(fields.start, fields.end);
      for (const piece of splitMessage(member, [...path, fields.tag], maxBytes - envelope.length - FRAME_BYTES)) {
        let copy = copies.at(-1);
        if (copy === undefined || copy.length + FRAME_BYTES + piece.length > maxBytes) {
          copy = new Writer(envelope.length + FRAME_BYTES * 2 + piece.length);
          copy.copy(envelope);
          copies.push(copy);
        }
        copy.delimited(fields.tag, piece);
      }
    }
    return copies.map((copy) => copy.finish());
  }

  const requests = splitMessage(batch.bytes, [], limit);
  const parts = requests.map((bytes) => partOf(batch, bytes, countIn(new Fields(bytes), levels, 0)));
  return { parts, truncated };
}
