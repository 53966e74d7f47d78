// A chunk is what one commit added to one trace. Chunks never change, and all else in the ledger is derived from them.
// They are protobuf fields, so a log entry, a frame of a block and a whole trace are each just chunks in a row.
import { COST_SOURCES, type CostSource } from '../../actions/action.js';
import { DELIMITED, FIXED64, Fields, tagOf, VARINT, type Writer } from '../../otlp/wire.js';
import type { ContentRef } from '../content/store.js';
import type { Encoded } from '../observations/decode.js';

const CHUNK = tagOf(1, DELIMITED);
const FIELD = {
  /** Always the first. */
  key: tagOf(1, DELIMITED),
  receivedAt: tagOf(2, VARINT),
  seq: tagOf(3, VARINT),
  revision: tagOf(4, VARINT),
  runId: tagOf(5, DELIMITED),
  link: tagOf(6, DELIMITED),
  priceSeq: tagOf(7, VARINT),
  priceUsage: tagOf(8, VARINT),
  priceUsd: tagOf(9, FIXED64),
  contentSegment: tagOf(10, VARINT),
  contentAt: tagOf(11, VARINT),
  contentSize: tagOf(12, VARINT),
  observations: tagOf(13, DELIMITED),
  isPlain: tagOf(14, VARINT),
  addedTo: tagOf(15, VARINT),
  /** Absent for the price table. Else 1 more than its place in `COST_SOURCES`, or 0 if it is not known. */
  priceSource: tagOf(16, VARINT),
  priceIsPartial: tagOf(17, VARINT),
} as const;

/** The price that a call was given. */
export interface Price {
  /** That of the call's primary observation. */
  readonly seq: number;
  /** Changes when a further observation of the call may change its price. */
  readonly usage: number;
  usd: number | undefined;
  /** Format 1 did not record it. */
  source: CostSource | undefined;
  isPartial?: boolean;
}

export interface Chunk extends Encoded {
  readonly key: string;
  /** Whether its trace had no agent telemetry so far. */
  readonly isPlain: boolean;
  /**
   * The number of the first observation that was counted with this chunk, or 0 if none was. With a `revision`, the held
   * observations of the chunks before it come first. Its own follow, less the held ones.
   */
  readonly seq: number;
  /** Set where the trace was assembled whole, up to and with this chunk. Else the chunk was assembled alone. */
  readonly revision: number | undefined;
  /** The revision that the rows of a chunk which was assembled alone have. The chunk that began it may expire first. */
  readonly addedTo?: number | undefined;
  /** The run that a chunk which was assembled alone was added to, unless that run has the trace's id. */
  readonly runId: string | undefined;
  /** Other traces with one of its model calls. They are only candidates until a chunk with a `revision` names them. */
  readonly links: readonly string[];
  readonly prices: readonly Price[];
  readonly content: ContentRef | undefined;
}

function writePrices(out: Writer, { prices, seq: first }: Chunk): void {
  for (const { seq, usage, usd, source, isPartial } of prices) {
    // As a signed distance in zigzag form, which is short and so compresses well.
    out.number(FIELD.priceSeq, seq >= first ? 2 * (seq - first) : 2 * (first - seq) - 1);
    out.number(FIELD.priceUsage, usage);
    if (usd === undefined) continue;
    out.double(FIELD.priceUsd, usd);
    if (source !== 'table') out.number(FIELD.priceSource, source ? COST_SOURCES.indexOf(source) + 1 : 0);
    if (isPartial) out.number(FIELD.priceIsPartial, 1);
  }
}

export function writeChunk(out: Writer, chunk: Chunk): void {
  const { bytes, start, end, content } = chunk;
  const mark = out.open(CHUNK, end - start + chunk.key.length);
  out.text(FIELD.key, chunk.key);
  out.number(FIELD.receivedAt, Math.floor(chunk.receivedAt));
  out.number(FIELD.seq, chunk.seq);
  if (chunk.isPlain) out.number(FIELD.isPlain, 1);
  if (chunk.revision !== undefined) out.number(FIELD.revision, chunk.revision);
  if (chunk.addedTo !== undefined) out.number(FIELD.addedTo, chunk.addedTo);
  if (chunk.runId !== undefined) out.text(FIELD.runId, chunk.runId);
  for (const link of chunk.links) out.text(FIELD.link, link);
  writePrices(out, chunk);
  if (content) {
    out.number(FIELD.contentSegment, content.segment);
    out.number(FIELD.contentAt, content.at);
    out.number(FIELD.contentSize, content.size);
  }
  out.delimited(FIELD.observations, bytes, start, end);
  out.close(mark);
}

function readChunk(field: Fields): Chunk {
  const chunk = {
    key: '',
    isPlain: false,
    receivedAt: 0,
    seq: 0,
    revision: undefined as number | undefined,
    addedTo: undefined as number | undefined,
    runId: undefined as string | undefined,
    links: [] as string[],
    prices: [] as Price[],
    content: undefined as ContentRef | undefined,
    bytes: field.bytes,
    start: 0,
    end: 0,
  };
  let [priceSeq, segment, at] = [0, 0, 0];
  while (field.next()) {
    const { tag } = field;
    if (tag === FIELD.key) chunk.key = field.text();
    else if (tag === FIELD.receivedAt) chunk.receivedAt = field.number();
    else if (tag === FIELD.seq) chunk.seq = field.number();
    else if (tag === FIELD.isPlain) chunk.isPlain = true;
    else if (tag === FIELD.revision) chunk.revision = field.number();
    else if (tag === FIELD.addedTo) chunk.addedTo = field.number();
    else if (tag === FIELD.runId) chunk.runId = field.text();
    else if (tag === FIELD.link) chunk.links.push(field.text());
    else if (tag === FIELD.priceSeq) priceSeq = chunk.seq + fromZigzag(field.number());
    else if (tag === FIELD.priceUsage)
      chunk.prices.push({ seq: priceSeq, usage: field.number(), usd: undefined, source: undefined });
    else if (tag === FIELD.priceUsd) {
      const price = chunk.prices.at(-1) as Price;
      price.usd = field.double();
      price.source = 'table';
    } else if (tag === FIELD.priceSource) (chunk.prices.at(-1) as Price).source = COST_SOURCES[field.number() - 1];
    else if (tag === FIELD.priceIsPartial) (chunk.prices.at(-1) as Price).isPartial = true;
    else if (tag === FIELD.contentSegment) segment = field.number();
    else if (tag === FIELD.contentAt) at = field.number();
    else if (tag === FIELD.contentSize) chunk.content = { segment, at, size: field.number() };
    else if (tag === FIELD.observations) {
      chunk.start = field.start;
      chunk.end = field.end;
    }
  }
  return chunk;
}

const fromZigzag = (value: number): number => (value % 2 === 0 ? value / 2 : -(value + 1) / 2);

export function readChunks(bytes: Buffer): Chunk[] {
  const chunks: Chunk[] = [];
  for (const chunk = new Fields(bytes); chunk.next(); ) chunks.push(readChunk(chunk.inner()));
  return chunks;
}

/** Gives each chunk's key and bounds, without reading the rest. */
export function forEachChunk(bytes: Buffer, visit: (key: string, start: number, end: number) => void): void {
  const key = new Fields(bytes);
  for (const chunk = new Fields(bytes); chunk.next(); ) {
    key.seek(chunk.start, chunk.end);
    key.next();
    visit(key.text(), chunk.from, chunk.end);
  }
}
