// A column's values as the bodies of Parquet pages.
import { pushVarint } from './thrift.js';
import { LENGTH_BYTES, type Names, NULL_CODE, type Numbers, PlainTexts, type Texts, type Vector } from './vectors.js';

const NUMBER_BYTES = 8;
const WORD_RANGE = 2 ** 32;
/** Values are bit-packed in groups of eight. */
const GROUP = 8;

export interface Pages {
  readonly dictionary?: { readonly count: number; readonly body: Buffer };
  readonly data: Buffer;
  /** How many rows have a value. */
  readonly count: number;
  readonly range?: readonly [least: number, greatest: number];
}

/** Each column is gathered here, and then copied into its page. */
const scratch = new PlainTexts();

function varint(value: number): number[] {
  const bytes: number[] = [];
  pushVarint(bytes, value);
  return bytes;
}

const packedRunOf = (count: number): Buffer => Buffer.from(varint(2 * Math.ceil(count / GROUP) + 1));

/** Notes which rows have a value, which Parquet calls their definition levels. */
class Levels {
  count = 0;
  private readonly bits: Buffer;

  constructor(private readonly rows: number) {
    this.bits = Buffer.alloc(Math.ceil(rows / GROUP));
  }

  mark(index: number): void {
    (this.bits[index >> 3] as number) |= 1 << (index & 7);
    this.count++;
  }

  /** The body of a data page. */
  before(...values: Buffer[]): Buffer {
    const { count, rows } = this;
    const runs =
      count === 0 || count === rows
        ? [Buffer.from([...varint(2 * rows), Number(count > 0)])]
        : [packedRunOf(rows), this.bits];
    const length = Buffer.alloc(LENGTH_BYTES);
    length.writeUInt32LE(runs.reduce((size, run) => size + run.length, 0));
    return Buffer.concat([length, ...runs, ...values]);
  }
}

function numberPages({ values, length, type }: Numbers, rows: Uint32Array, levels: Levels): Pages {
  scratch.reserve(rows.length * NUMBER_BYTES);
  const { view } = scratch.source;
  const isReal = type === 'real';
  let least = Number.POSITIVE_INFINITY;
  let greatest = Number.NEGATIVE_INFINITY;
  for (let index = 0; index < rows.length && (rows[index] as number) < length; index++) {
    const value = values[rows[index] as number] as number;
    if (Number.isNaN(value)) continue;
    const at = levels.count * NUMBER_BYTES;
    if (isReal) view.setFloat64(at, value, true);
    else {
      view.setInt32(at, value, true);
      view.setInt32(at + NUMBER_BYTES / 2, Math.floor(value / WORD_RANGE), true);
    }
    if (value < least) least = value;
    if (value > greatest) greatest = value;
    levels.mark(index);
  }
  const { count } = levels;
  scratch.size = count * NUMBER_BYTES;
  return { data: levels.before(scratch.bytes), count, range: count > 0 ? [least, greatest] : undefined };
}

function textPages({ texts, starts, length }: Texts, rows: Uint32Array, levels: Levels): Pages {
  // Texts that follow each other are copied together.
  let [from, to] = [0, 0];
  for (let index = 0; index < rows.length && (rows[index] as number) < length; index++) {
    const start = starts[rows[index] as number] as number;
    const end = starts[(rows[index] as number) + 1] as number;
    if (start === end) continue;
    levels.mark(index);
    if (start !== to) {
      scratch.copy(texts, from, to);
      from = start;
    }
    to = end;
  }
  return { data: levels.before(scratch.bytes, texts.bytes.subarray(from, to)), count: levels.count };
}

/** Only the names of these rows are written, so none of an erased or superseded row is. */
function namePages({ codes, names, length }: Names, rows: Uint32Array, levels: Levels): Pages {
  const dictionary = new PlainTexts();
  /** For each code, its place in the dictionary plus one. */
  const places = new Uint32Array(names.length);
  // In whole bytes, which compress better than bits. Each is written as a word, whose upper bytes the next overwrites.
  const width = Math.max(1, Math.ceil(Math.log2(names.length) / 8));
  scratch.reserve((rows.length + 2 * GROUP) * width + LENGTH_BYTES);
  const { view, bytes } = scratch.source;
  let distinct = 0;
  for (let index = 0; index < rows.length && (rows[index] as number) < length; index++) {
    const code = codes[rows[index] as number] as number;
    if (code === NULL_CODE) continue;
    if (places[code] === 0) {
      dictionary.add(names[code] as string);
      places[code] = ++distinct;
    }
    view.setUint32(levels.count * width, (places[code] as number) - 1, true);
    levels.mark(index);
  }
  const { count } = levels;
  if (count === 0) return { data: levels.before(), count };
  scratch.size = GROUP * Math.ceil(count / GROUP) * width;
  bytes.fill(0, count * width, scratch.size);
  const data = levels.before(Buffer.of(8 * width), packedRunOf(count), scratch.bytes);
  return { dictionary: { count: distinct, body: dictionary.bytes }, data, count };
}

export function toPages(column: Vector, rows: Uint32Array): Pages {
  const levels = new Levels(rows.length);
  scratch.size = 0;
  if (column.type === 'name') return namePages(column, rows, levels);
  return column.type === 'text' ? textPages(column, rows, levels) : numberPages(column, rows, levels);
}
