// A column's values as the bodies of Parquet pages.
import { sourceOf } from '../../otlp/source.js';
import { pushVarint } from './thrift.js';
import { LENGTH_BYTES, type Names, NULL_CODE, type Numbers, PlainTexts, type Texts, type Vector } from './vectors.js';

const NUMBER_BYTES = 8;
const WORD_RANGE = 2 ** 32;
/** Values are bit-packed in groups of eight. */
const GROUP = 8;
/** With fewer rows for each of its entries, a dictionary of integers saves too little. */
const ROWS_PER_ENTRY = 8;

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

/** Writes the places in a dictionary into `scratch`: in whole bytes, which compress better than bits. */
class Places {
  private readonly width: number;
  private readonly view: DataView;

  constructor(
    private readonly levels: Levels,
    rows: number,
    dictionarySize: number,
  ) {
    this.width = Math.max(1, Math.ceil(Math.log2(dictionarySize) / 8));
    scratch.reserve((rows + 2 * GROUP) * this.width + LENGTH_BYTES);
    this.view = scratch.source.view;
  }

  /** It is written as a word, whose upper bytes the next overwrites. */
  add(index: number, place: number): void {
    this.view.setUint32(this.levels.count * this.width, place, true);
    this.levels.mark(index);
  }

  /** `distinct` is how many entries the dictionary has. */
  toPages(distinct: number, body: Buffer): Pages {
    const { levels, width } = this;
    const { count } = levels;
    if (count === 0) return { data: levels.before(), count };
    scratch.size = GROUP * Math.ceil(count / GROUP) * width;
    scratch.source.bytes.fill(0, count * width, scratch.size);
    const runs =
      distinct === 1 ? [Buffer.from(varint(2 * count)), Buffer.alloc(width)] : [packedRunOf(count), scratch.bytes];
    return { dictionary: { count: distinct, body }, data: levels.before(Buffer.of(8 * width), ...runs), count };
  }
}

function setInteger(view: DataView, at: number, value: number): void {
  view.setInt32(at, value, true);
  view.setInt32(at + NUMBER_BYTES / 2, Math.floor(value / WORD_RANGE), true);
}

function plainPages({ values, length, type }: Numbers, rows: Uint32Array, levels: Levels): Pages {
  scratch.reserve(rows.length * NUMBER_BYTES);
  const { view } = scratch.source;
  const isReal = type === 'real';
  for (let index = 0; index < rows.length && (rows[index] as number) < length; index++) {
    const value = values[rows[index] as number] as number;
    if (Number.isNaN(value)) continue;
    if (isReal) view.setFloat64(levels.count * NUMBER_BYTES, value, true);
    else setInteger(view, levels.count * NUMBER_BYTES, value);
    levels.mark(index);
  }
  scratch.size = levels.count * NUMBER_BYTES;
  return { data: levels.before(scratch.bytes), count: levels.count };
}

/** The dictionary is every integer of the range, so that none has to be looked up. */
function narrowPages(
  { values, length }: Numbers,
  rows: Uint32Array,
  levels: Levels,
  least: number,
  size: number,
): Pages {
  const places = new Places(levels, rows.length, size);
  for (let index = 0; index < rows.length && (rows[index] as number) < length; index++) {
    const value = values[rows[index] as number] as number;
    if (!Number.isNaN(value)) places.add(index, value - least);
  }
  const { bytes, view } = sourceOf(Buffer.allocUnsafe(size * NUMBER_BYTES));
  for (let place = 0; place < size; place++) setInteger(view, place * NUMBER_BYTES, least + place);
  return places.toPages(size, bytes);
}

/** Flags and counts take a byte or two instead of eight, which every query would have to decompress. */
function numberPages(column: Numbers, rows: Uint32Array, levels: Levels): Pages {
  const range = column.rangeOf(rows);
  const [least, greatest] = range;
  if (least > greatest) return { data: levels.before(), count: 0 };
  const size = greatest - least + 1;
  const isNarrow = column.type === 'integer' && size <= rows.length / ROWS_PER_ENTRY;
  return { ...(isNarrow ? narrowPages(column, rows, levels, least, size) : plainPages(column, rows, levels)), range };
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
  const known = new Uint32Array(names.length);
  const places = new Places(levels, rows.length, names.length);
  let distinct = 0;
  for (let index = 0; index < rows.length && (rows[index] as number) < length; index++) {
    const code = codes[rows[index] as number] as number;
    if (code === NULL_CODE) continue;
    if (known[code] === 0) {
      dictionary.add(names[code] as string);
      known[code] = ++distinct;
    }
    places.add(index, (known[code] as number) - 1);
  }
  return places.toPages(distinct, dictionary.bytes);
}

export function toPages(column: Vector, rows: Uint32Array): Pages {
  const levels = new Levels(rows.length);
  scratch.size = 0;
  if (column.type === 'name') return namePages(column, rows, levels);
  return column.type === 'text' ? textPages(column, rows, levels) : numberPages(column, rows, levels);
}
