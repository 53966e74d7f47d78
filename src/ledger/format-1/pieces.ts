// Format 1 has a row in `pieces` for what one commit added to one trace. This turns such rows into chunks.
//
//   4 bytes     how many numbers of prices follow
//   3 doubles   the content's segment, offset and size, or zeros
//   doubles     for each price a `seq`, the usage, and USD or NaN
//   the rest    observations as they are encoded today, but for entries with the trace's id
import { append } from '../../actions/multimap.js';
import { TRACE_ID_BYTES } from '../../otlp/fields.js';
import { hashBytes } from '../../otlp/hash.js';
import { Writer } from '../../otlp/wire.js';
import { type Chunk, type Price, writeChunk } from '../head/chunk.js';
import { responseIdsOf } from '../head/duplicate-calls.js';
import { connected } from '../head/families.js';
import { decodeTrace, keyOf, type StoredTrace, traceOf } from '../head/stored-trace.js';
import { decodeObservations } from '../observations/decode.js';
import { CODE, DISTANCE_BYTES, FLAG, HEADER, LONG_SIZE, LONG_SIZE_BYTES } from '../observations/format.js';

/** `trace` is the hash of the trace's id, plus the number of its part. */
export type PieceRow = readonly [seq: number, trace: number, receivedAt: number, bytes: Buffer];

const TRACE_CODE = 1;
const DOUBLE_BYTES = 8;
const [CONTENT_AT, PRICES_AT] = [4, 28];

export function doublesIn(bytes: Buffer, start = 0, end = bytes.length): number[] {
  const numbers: number[] = [];
  for (let at = start; at < end; at += DOUBLE_BYTES) numbers.push(bytes.readDoubleLE(at));
  return numbers;
}

export const hashOfTrace = (id: string): number => hashBytes(Buffer.from(id, 'hex'), 0, TRACE_ID_BYTES);

/** No repeat reaches across a trace entry: one comes first, and the others before spans that have no attributes. */
function withoutTraceEntries(bytes: Buffer, start: number): { observations: Buffer; count: number } {
  const kept: Buffer[] = [];
  let [from, count] = [start, 0];
  for (let at = start; at < bytes.length; ) {
    const code = bytes.readUInt8(at++);
    if (code === TRACE_CODE) {
      kept.push(bytes.subarray(from, at - 1));
      at += TRACE_ID_BYTES;
      from = at;
    } else if (code === CODE.observation) {
      if (!(bytes.readUInt8(at + HEADER.flags) & FLAG.void)) count++;
      at += HEADER.size;
    } else if (code >= CODE.repeat) at += DISTANCE_BYTES;
    else at += bytes[at] === LONG_SIZE ? LONG_SIZE_BYTES + bytes.readInt32LE(at + 1) : 1 + bytes.readUInt8(at);
  }
  return { observations: Buffer.concat([...kept, bytes.subarray(from)]), count };
}

const endOfPrices = (bytes: Buffer): number => PRICES_AT + bytes.readUInt32LE(0) * DOUBLE_BYTES;

/** The latest price of each call. A piece may have one for a call in an earlier piece, or in another trace. */
function pricesIn(rows: readonly PieceRow[]): Map<number, Price> {
  const prices = new Map<number, Price>();
  for (const [, , , bytes] of rows) {
    const numbers = doublesIn(bytes, PRICES_AT, endOfPrices(bytes));
    for (let at = 0; at < numbers.length; at += 3) {
      const [seq = 0, usage = 0, usd] = numbers.slice(at, at + 3);
      prices.set(seq, { seq, usage, usd: Number.isNaN(usd) ? undefined : usd, source: undefined });
    }
  }
  return prices;
}

function toChunk([seq, trace, receivedAt, bytes]: PieceRow, allPrices: ReadonlyMap<number, Price>): Chunk {
  const start = endOfPrices(bytes);
  const id = bytes.toString('hex', start + 1, start + 1 + TRACE_ID_BYTES);
  const [segment = 0, at = 0, size = 0] = doublesIn(bytes, CONTENT_AT, PRICES_AT);
  const { observations, count } = withoutTraceEntries(bytes, start);
  const prices: Price[] = [];
  for (let own = seq; own < seq + count; own++) if (allPrices.has(own)) prices.push(allPrices.get(own) as Price);
  return {
    key: keyOf({ id, part: trace - hashOfTrace(id) }),
    isPlain: false,
    receivedAt,
    seq,
    revision: undefined,
    runId: undefined,
    links: [],
    prices,
    content: size > 0 ? { segment, at, size } : undefined,
    bytes: observations,
    start: 0,
    end: observations.length,
  };
}

/** Format 1 also kept traces together whose ids only have the same hash. Erasing one must not take the other now. */
function bySharedCalls(traces: ReadonlyMap<string, readonly Chunk[]>): string[][] {
  if (traces.size === 1) return [[...traces.keys()]];
  const firstWith = new Map<string, string>();
  const neighbours = new Map<string, string[]>();
  for (const [key, chunks] of traces) {
    for (const id of responseIdsOf(chunks.flatMap((chunk) => decodeObservations(chunk, traceOf(key))))) {
      const first = firstWith.get(id) ?? key;
      firstWith.set(id, first);
      append(neighbours, key, first);
      append(neighbours, first, key);
    }
  }
  return connected([...traces.keys()], neighbours);
}

/** Takes the pieces, oldest first, that format 1 assembled together. */
export function familiesIn(rows: readonly PieceRow[]): StoredTrace[][] {
  const prices = pricesIn(rows);
  const traces = new Map<string, Chunk[]>();
  for (const chunk of rows.map((row) => toChunk(row, prices))) append(traces, chunk.key, chunk);
  return bySharedCalls(traces).map(([first = '', ...others]) => {
    // A revision must be a number that no other family has.
    const revision = traces.get(first)?.[0]?.seq;
    return [first, ...others].map((key) => {
      const chunks = traces.get(key) as Chunk[];
      const out = new Writer(chunks.reduce((size, { end }) => size + end + 128, 0));
      const last = { ...(chunks.pop() as Chunk), revision, links: key === first ? others : [first] };
      for (const chunk of [...chunks, last]) writeChunk(out, chunk);
      return decodeTrace(key, out.finish());
    });
  });
}
