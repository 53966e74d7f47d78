// Writes a table as a Parquet file of one row group: https://parquet.apache.org/docs/file-format/. The numbers that
// key the structs are the field ids of parquet.thrift. The libraries that were tried take several times as long as a
// whole span may cost, since they build the dictionaries again that a table already has.
import { free } from '../../otlp/free.js';
import { compress, mapLimited } from './compression.js';
import { type Pages, toPages } from './pages.js';
import type { Selection } from './table.js';
import { encodeStruct, type Struct } from './thrift.js';
import type { Vector } from './vectors.js';

const MAGIC = Buffer.from('PAR1');
const PHYSICAL_TYPE = { integer: 2, real: 5, name: 6, text: 6 } as const;
const ENCODING = { plain: 0, rle: 3, dictionary: 8 } as const;
const PAGE = { data: 0, dictionary: 2 } as const;
const CODEC = { none: 0, zstd: 6 } as const;
const [OPTIONAL, UTF8] = [1, 0];
const NATURAL_ORDER = { 1: {} };
/** Many columns are empty or constant, and setting up Zstandard for each would cost every query. */
const MIN_COMPRESSED_BYTES = 256;

export interface ParquetOptions {
  /** Without it, the table is read before the call returns, and may change while the pages are compressed. */
  readonly columnsAtOnce?: number;
  /** Whether to leave a column uncompressed. */
  readonly isRaw?: (column: Vector, pages: Pages) => boolean;
}

interface Page {
  readonly parts: readonly Buffer[];
  readonly size: number;
  readonly uncompressedSize: number;
}

interface ColumnChunk {
  readonly column: Vector;
  readonly codec: number;
  readonly dictionary: Page | undefined;
  readonly data: Page;
  readonly statistics: Struct;
}

async function toPage(type: number, codec: number, body: Buffer, header: Struct): Promise<Page> {
  const compressed = codec === CODEC.none ? body : await compress(body);
  const start = encodeStruct({ 1: type, 2: body.length, 3: compressed.length, ...header });
  const uncompressedSize = start.length + body.length;
  if (compressed !== body) free(body);
  return { parts: [start, compressed], size: start.length + compressed.length, uncompressedSize };
}

/** By these, a reader passes over a file that a range of time or `seq` rules out. */
function boundsOf({ type }: Vector, { range }: Pages): Struct {
  if (!range) return {};
  const [least, greatest] = range.map((value) => {
    const bytes = Buffer.alloc(8);
    if (type === 'real') bytes.writeDoubleLE(value);
    else bytes.writeBigInt64LE(BigInt(value));
    return bytes;
  });
  return { 5: greatest, 6: least };
}

async function toChunk(column: Vector, rows: Uint32Array, isRaw: ParquetOptions['isRaw']): Promise<ColumnChunk> {
  const pages = toPages(column, rows);
  const statistics = { 3: BigInt(rows.length - pages.count), ...boundsOf(column, pages) };
  const encoding = pages.dictionary ? ENCODING.dictionary : ENCODING.plain;
  const size = pages.data.length + (pages.dictionary?.body.length ?? 0);
  const codec = size < MIN_COMPRESSED_BYTES || isRaw?.(column, pages) ? CODEC.none : CODEC.zstd;
  const [dictionary, data] = await Promise.all([
    pages.dictionary &&
      toPage(PAGE.dictionary, codec, pages.dictionary.body, { 7: { 1: pages.dictionary.count, 2: ENCODING.plain } }),
    toPage(PAGE.data, codec, pages.data, { 5: { 1: rows.length, 2: encoding, 3: ENCODING.rle, 4: ENCODING.rle } }),
  ]);
  return { column, codec, dictionary, data, statistics };
}

function describeChunk(
  { column, codec, dictionary, data, statistics }: ColumnChunk,
  start: number,
  rows: number,
): Struct {
  const dictionarySize = dictionary?.size ?? 0;
  const metadata = {
    1: PHYSICAL_TYPE[column.type],
    2: [ENCODING.plain, ENCODING.rle, ...(dictionary ? [ENCODING.dictionary] : [])],
    3: [column.name],
    4: codec,
    5: BigInt(rows),
    6: BigInt((dictionary?.uncompressedSize ?? 0) + data.uncompressedSize),
    7: BigInt(dictionarySize + data.size),
    9: BigInt(start + dictionarySize),
    11: dictionary && BigInt(start),
    12: statistics,
  };
  return { 2: BigInt(start), 3: metadata };
}

const describeColumn = (column: Vector): Struct => ({
  1: PHYSICAL_TYPE[column.type],
  3: OPTIONAL,
  4: column.name,
  6: column.type === 'name' || column.type === 'text' ? UTF8 : undefined,
});

export async function encodeParquet({ columns, rows }: Selection, options: ParquetOptions = {}): Promise<Buffer> {
  const { columnsAtOnce = columns.length, isRaw } = options;
  const chunks = await mapLimited(columns, columnsAtOnce, (column) => toChunk(column, rows, isRaw));
  const parts: Buffer[] = [MAGIC];
  let size = MAGIC.length;
  const described = chunks.map((chunk) => {
    const description = describeChunk(chunk, size, rows.length);
    for (const page of chunk.dictionary ? [chunk.dictionary, chunk.data] : [chunk.data]) {
      parts.push(...page.parts);
      size += page.size;
    }
    return description;
  });
  const footer = encodeStruct({
    1: 1,
    2: [{ 4: 'schema', 5: columns.length }, ...columns.map(describeColumn)],
    3: BigInt(rows.length),
    4: [{ 1: described, 2: BigInt(size - MAGIC.length), 3: BigInt(rows.length) }],
    6: 'agentcol',
    7: columns.map(() => NATURAL_ORDER),
  });
  const footerSize = Buffer.alloc(4);
  footerSize.writeUInt32LE(footer.length);
  return Buffer.concat([...parts, footer, footerSize, MAGIC]);
}
