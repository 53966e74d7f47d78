// The values of one column in memory. A NULL costs nothing until a later row has a value, and many columns have none.
import { copyBytes, type Source, sourceOf } from '../../otlp/source.js';
import type { Column, ColumnType } from '../columns.js';

const GROWTH = 1.5;
export const NULL_CODE = 0;
export const LENGTH_BYTES = 4;
const MAX_ASCII = 0x7f;
/** Up to here a loop beats a call into Node. */
const MAX_LOOPED_TEXT = 48;
const MAX_BYTES_PER_UNIT = 3;

/** Some rows that are added, of which the first becomes row `at`. */
export interface Batch<Row> {
  readonly rows: readonly Row[];
  readonly from: number;
  readonly to: number;
  readonly at: number;
}

function withRoom<Values extends Float64Array | Uint32Array>(values: Values, length: number): Values {
  if (length <= values.length) return values;
  const larger = new (values.constructor as new (length: number) => Values)(Math.ceil(GROWTH * length));
  larger.set(values);
  return larger;
}

export class Numbers {
  /** NaN stands for NULL, as do the rows from `length` on. */
  values = new Float64Array(0);
  length = 0;

  constructor(
    readonly name: string,
    readonly type: Extract<ColumnType, 'integer' | 'real'>,
  ) {}

  append<Row>({ rows, from, to, at }: Batch<Row>, of: Column<Row>['of']): void {
    for (let index = from; index < to; index++) {
      const value = of(rows[index] as Row) as number | undefined;
      if (value === undefined) continue;
      const row = at + index - from;
      if (row >= this.values.length) this.values = withRoom(this.values, row + 1);
      while (this.length < row) this.values[this.length++] = Number.NaN;
      this.values[this.length++] = value;
    }
  }

  /** Without a value in these rows, the least is above the greatest. */
  rangeOf(rows: Uint32Array): [least: number, greatest: number] {
    const { values, length } = this;
    let least = Number.POSITIVE_INFINITY;
    let greatest = Number.NEGATIVE_INFINITY;
    for (let index = 0; index < rows.length && (rows[index] as number) < length; index++) {
      const value = values[rows[index] as number] as number;
      if (value < least) least = value;
      if (value > greatest) greatest = value;
    }
    return [least, greatest];
  }

  retain(rows: Uint32Array): void {
    const { values, length } = this;
    this.length = 0;
    for (const row of rows) if (row < length) values[this.length++] = values[row] as number;
  }
}

/** Texts one after the other, each behind its length, as Parquet has them. */
export class PlainTexts {
  source: Source = sourceOf(Buffer.alloc(0));
  size = 0;

  add(text: string): void {
    this.reserve(LENGTH_BYTES + MAX_BYTES_PER_UNIT * text.length);
    const { bytes, view } = this.source;
    const start = this.size + LENGTH_BYTES;
    let size = 0;
    if (text.length <= MAX_LOOPED_TEXT) {
      for (; size < text.length && text.charCodeAt(size) <= MAX_ASCII; size++)
        bytes[start + size] = text.charCodeAt(size);
    }
    if (size < text.length) size = bytes.write(text, start);
    view.setUint32(this.size, size, true);
    this.size = start + size;
  }

  copy(from: PlainTexts, start: number, end: number): void {
    this.reserve(end - start);
    this.size = copyBytes(from.source.view, start, end, this.source, this.size);
  }

  reserve(more: number): void {
    if (this.size + more <= this.source.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(Math.ceil(GROWTH * this.size + more));
    this.source.bytes.copy(larger, 0, 0, this.size);
    this.source = sourceOf(larger);
  }

  get bytes(): Buffer {
    return this.source.bytes.subarray(0, this.size);
  }
}

/** Texts that do not repeat. They are kept as bytes, so that the garbage collector has nothing to keep. */
export class Texts {
  readonly type = 'text';
  readonly texts = new PlainTexts();
  /** Where each row's text begins, and behind them where the last ends. A NULL takes no bytes. */
  starts = new Uint32Array(1);
  length = 0;

  constructor(readonly name: string) {}

  append<Row>({ rows, from, to, at }: Batch<Row>, of: Column<Row>['of']): void {
    const { texts } = this;
    for (let index = from; index < to; index++) {
      const text = of(rows[index] as Row) as string | undefined;
      if (text === undefined) continue;
      const row = at + index - from;
      if (row + 1 >= this.starts.length) this.starts = withRoom(this.starts, row + 2);
      while (this.length < row) this.starts[++this.length] = texts.size;
      texts.add(text);
      this.starts[++this.length] = texts.size;
    }
  }

  retain(rows: Uint32Array): void {
    const { texts, starts, length } = this;
    const bounds = starts.slice(0, length + 1);
    texts.size = this.length = 0;
    for (const row of rows) {
      if (row >= length) break;
      texts.copy(texts, bounds[row] as number, bounds[row + 1] as number);
      starts[++this.length] = texts.size;
    }
  }
}

/** Texts that repeat, each kept once. */
export class Names {
  readonly type = 'name';
  /** Each row's place in `names`. */
  codes = new Uint32Array(0);
  length = 0;
  names = [''];
  private known = new Map<string, number>();

  constructor(readonly name: string) {}

  append<Row>({ rows, from, to, at }: Batch<Row>, of: Column<Row>['of']): void {
    let last: string | undefined;
    let code = NULL_CODE;
    for (let index = from; index < to; index++) {
      const name = of(rows[index] as Row) as string | undefined;
      if (name === undefined) continue;
      // The actions of a run follow each other, and share most names.
      if (name !== last) code = this.codeOf(name);
      last = name;
      const row = at + index - from;
      if (row >= this.codes.length) this.codes = withRoom(this.codes, row + 1);
      while (this.length < row) this.codes[this.length++] = NULL_CODE;
      this.codes[this.length++] = code;
    }
  }

  retain(rows: Uint32Array): void {
    const { codes, names, length } = this;
    const renumbered = new Uint32Array(names.length);
    this.names = [''];
    this.known = new Map();
    this.length = 0;
    for (const row of rows) {
      if (row >= length) break;
      const code = codes[row] as number;
      if (code !== NULL_CODE) renumbered[code] ||= this.codeOf(names[code] as string);
      codes[this.length++] = renumbered[code] as number;
    }
  }

  private codeOf(name: string): number {
    let code = this.known.get(name);
    if (code === undefined) {
      code = this.names.push(name) - 1;
      this.known.set(name, code);
    }
    return code;
  }
}

export type Vector = Numbers | Texts | Names;
