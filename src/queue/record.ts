// How a batch lies in a segment file. All numbers are little-endian.
import { crc32 } from 'node:zlib';
import { type QueuedBatch, readBack, SIGNALS } from '../otlp/batch.js';

/** Starts every record, so that the next one can be found after damage. 0xFF never occurs in UTF-8. */
const MARKER = Buffer.from([0xff, 0x41, 0x43, 0x51]);

/** The header's checksum covers the rest of the header. */
const AT = {
  marker: 0,
  headerChecksum: 4,
  payloadChecksum: 8,
  payloadSize: 12,
  position: 16,
  receivedAt: 24,
  records: 32,
  signal: 36,
  hasContent: 37,
} as const;
export const HEADER_BYTES = 38;

export const storedSize = (batch: { readonly bytes: Buffer }): number => HEADER_BYTES + batch.bytes.length;

/** A header and the batch's own buffer in turn, ready for one `writev`. */
export function encodeRecords(batches: readonly QueuedBatch[]): Buffer[] {
  const buffers: Buffer[] = [];
  for (const batch of batches) buffers.push(encodeHeader(batch), batch.bytes);
  return buffers;
}

function encodeHeader(batch: QueuedBatch): Buffer {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.set(MARKER, AT.marker);
  header.writeUInt32LE(crc32(batch.bytes), AT.payloadChecksum);
  header.writeUInt32LE(batch.bytes.length, AT.payloadSize);
  header.writeDoubleLE(batch.position, AT.position);
  header.writeDoubleLE(batch.receivedAt, AT.receivedAt);
  header.writeUInt32LE(batch.records, AT.records);
  header[AT.signal] = SIGNALS.indexOf(batch.signal);
  header[AT.hasContent] = Number(batch.hasContent);
  header.writeUInt32LE(crc32(header.subarray(AT.payloadChecksum)), AT.headerChecksum);
  return header;
}

export interface StoredBatch {
  /** Shares the memory that it was decoded from. */
  readonly batch: QueuedBatch;
  readonly offset: number;
}

/** The intact records in `bytes`, and how many bytes belong to none. */
export function decodeRecords(bytes: Buffer): { stored: StoredBatch[]; damagedBytes: number } {
  const stored: StoredBatch[] = [];
  let damagedBytes = 0;
  for (let offset = 0; offset < bytes.length; ) {
    const batch = decodeRecord(bytes, offset);
    if (batch !== undefined) {
      stored.push({ batch, offset });
      offset += storedSize(batch);
    } else {
      const marker = bytes.indexOf(MARKER, offset + 1);
      const next = marker === -1 ? bytes.length : marker;
      damagedBytes += next - offset;
      offset = next;
    }
  }
  return { stored, damagedBytes };
}

function decodeRecord(bytes: Buffer, offset: number): QueuedBatch | undefined {
  const header = bytes.subarray(offset, offset + HEADER_BYTES);
  if (header.length < HEADER_BYTES || MARKER.compare(header, AT.marker, MARKER.length) !== 0) return undefined;
  if (header.readUInt32LE(AT.headerChecksum) !== crc32(header.subarray(AT.payloadChecksum))) return undefined;
  const size = header.readUInt32LE(AT.payloadSize);
  const payload = bytes.subarray(offset + HEADER_BYTES, offset + HEADER_BYTES + size);
  const signal = SIGNALS[header.readUInt8(AT.signal)];
  if (signal === undefined || payload.length < size) return undefined;
  if (header.readUInt32LE(AT.payloadChecksum) !== crc32(payload)) return undefined;
  return readBack({
    signal,
    bytes: payload,
    records: header.readUInt32LE(AT.records),
    hasContent: header[AT.hasContent] === 1,
    position: header.readDoubleLE(AT.position),
    receivedAt: header.readDoubleLE(AT.receivedAt),
  });
}
