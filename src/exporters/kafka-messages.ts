// Turns a batch into keyed Kafka messages, and those into requests that the brokers take.
import { crc32 } from 'node:zlib';
import type { SafeBatch } from '../otlp/batch.js';
import { RESOURCE_GROUP } from '../otlp/fields.js';
import { regroup, traceIdOf } from '../otlp/regroup.js';
import { Fields } from '../otlp/wire.js';

/** A message's key, lengths and timestamp, generously. */
export const MESSAGE_OVERHEAD_BYTES = 128;
/** Every trace repeats its resource, so a huge resource over many small traces could fill the memory. */
const MAX_REPEATED_BYTES = 64 * 1024 * 1024;
const FNV_OFFSET = 0x811c_9dc5;
const FNV_PRIME = 0x0100_0193;

export interface KeyedMessage {
  readonly key: Buffer | undefined;
  readonly value: Buffer;
}

/** One source's metrics share a key, which keeps them in order. */
function byResource(bytes: Buffer): KeyedMessage[] {
  const messages: KeyedMessage[] = [];
  for (const group = new Fields(bytes); group.next(); ) {
    let hash = 0;
    for (const fields = group.inner(); fields.next(); ) {
      if (fields.tag === RESOURCE_GROUP.resource) hash = crc32(bytes.subarray(fields.start, fields.end));
    }
    messages.push({ key: Buffer.from(hash.toString(16)), value: bytes.subarray(group.from, group.end) });
  }
  return messages;
}

/** A message per trace, keyed by its hex id. Undefined when the batch has to be split first. */
export function toMessages(batch: SafeBatch): KeyedMessage[] | undefined {
  if (batch.signal === 'metrics') return byResource(batch.bytes);
  let repeatedBytes = 0;
  let traceId = '';
  const traces = regroup(batch, (record, envelopeBytes) => {
    // Past the limit the result is discarded, so the remaining records share one key to save memory.
    if (repeatedBytes > MAX_REPEATED_BYTES) return traceId;
    const previous = traceId;
    traceId = traceIdOf(batch.signal, record);
    if (traceId !== previous) repeatedBytes += envelopeBytes;
    return traceId;
  });
  if (repeatedBytes > MAX_REPEATED_BYTES) return undefined;
  return [...traces].map(([id, { bytes }]) => ({ key: id ? Buffer.from(id, 'latin1') : undefined, value: bytes }));
}

/** The OpenTelemetry Collector's choice, FNV-1a, so that a trace has one partition whoever writes it. */
export function partitionOf(key: Buffer | undefined, partitions: number): number {
  if (key === undefined) return Math.floor(Math.random() * partitions);
  let hash = FNV_OFFSET | 0;
  for (const byte of key) hash = Math.imul(hash ^ byte, FNV_PRIME);
  return Math.abs(hash % partitions);
}

/** A broker's limit applies to all that one request has for one partition. */
export function toRequests<Message extends KeyedMessage & { partition: number }>(
  messages: readonly Message[],
  limitBytes: number,
): Message[][] {
  const requests: Message[][] = [];
  const filled = new Map<number, { request: number; bytes: number }>();
  for (const message of messages) {
    const size = message.value.length + MESSAGE_OVERHEAD_BYTES;
    const { request, bytes } = filled.get(message.partition) ?? { request: 0, bytes: 0 };
    const next =
      bytes > 0 && bytes + size > limitBytes ? { request: request + 1, bytes: size } : { request, bytes: bytes + size };
    filled.set(message.partition, next);
    if (next.request === requests.length) requests.push([]);
    requests[next.request]?.push(message);
  }
  return requests;
}
