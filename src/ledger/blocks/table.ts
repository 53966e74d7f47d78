// Rows in memory, by column: they take a fraction of what objects would, and leave the garbage collector little to do.
import type { Column, ColumnType } from '../columns.js';

const FIRST_CAPACITY = 256;
const GROWTH = 1.5;
export const NULL_CODE = 0;

export class Numbers {
  /** NaN stands for NULL. */
  values = new Float64Array(FIRST_CAPACITY);

  constructor(
    readonly name: string,
    readonly type: Extract<ColumnType, 'integer' | 'real'>,
  ) {}

  append<Row>(rows: readonly Row[], of: Column<Row>['of'], at: number): void {
    if (at + rows.length > this.values.length) this.values = grown(this.values, at + rows.length, Float64Array);
    const { values } = this;
    for (let index = 0; index < rows.length; index++)
      values[at + index] = (of(rows[index] as Row) as number | undefined) ?? Number.NaN;
  }

  retain(rows: Uint32Array): void {
    const { values } = this;
    for (let index = 0; index < rows.length; index++) values[index] = values[rows[index] as number] as number;
  }
}

export class Texts {
  /** Each row's place in `texts`. */
  codes = new Uint32Array(FIRST_CAPACITY);
  texts = [''];
  private known = new Map<string, number>();

  constructor(
    readonly name: string,
    readonly type: Extract<ColumnType, 'name' | 'text'>,
  ) {}

  append<Row>(rows: readonly Row[], of: Column<Row>['of'], at: number): void {
    if (at + rows.length > this.codes.length) this.codes = grown(this.codes, at + rows.length, Uint32Array);
    const { codes } = this;
    let last: string | undefined;
    let code = NULL_CODE;
    for (let index = 0; index < rows.length; index++) {
      const text = of(rows[index] as Row) as string | undefined;
      // The actions of a run follow each other, and share most names.
      if (text !== undefined && text !== last) {
        code = this.codeOf(text);
        last = text;
      }
      codes[at + index] = text === undefined ? NULL_CODE : code;
    }
  }

  retain(rows: Uint32Array): void {
    const { codes, texts } = this;
    const renumbered = new Uint32Array(texts.length);
    this.texts = [''];
    this.known = new Map();
    for (let index = 0; index < rows.length; index++) {
      const code = codes[rows[index] as number] as number;
      if (code !== NULL_CODE) renumbered[code] ||= this.codeOf(texts[code] as string);
      codes[index] = renumbered[code] as number;
    }
  }

  private codeOf(text: string): number {
    let code = this.type === 'name' ? this.known.get(text) : undefined;
    if (code !== undefined) return code;
    code = this.texts.push(text) - 1;
    if (this.type === 'name') this.known.set(text, code);
    return code;
  }
}

function grown<Values extends Float64Array | Uint32Array>(
  values: Values,
  needed: number,
  Kind: new (length: number) => Values,
): Values {
  const larger = new Kind(Math.ceil(GROWTH * needed));
  larger.set(values);
  return larger;
}

/** Some of a table's rows, by their numbers in rising order. */
export interface Selection {
  readonly columns: readonly (Numbers | Texts)[];
  readonly rows: Uint32Array;
}

export class Table<Row> {
  length = 0;
  readonly columns: readonly (Numbers | Texts)[];

  constructor(private readonly schema: readonly Column<Row>[]) {
    this.columns = schema.map(({ name, type }) =>
      type === 'name' || type === 'text' ? new Texts(name, type) : new Numbers(name, type),
    );
  }

  append(rows: readonly Row[]): this {
    if (rows.length === 0) return this;
    for (const [index, { of }] of this.schema.entries()) this.columns[index]?.append(rows, of, this.length);
    this.length += rows.length;
    return this;
  }

  /** The rows whose revision is wanted. */
  select(isWanted: (revision: number) => boolean, from = 0, to = this.length): Selection {
    const revisions = numbersOf(this, 'revision');
    const rows = new Uint32Array(to - from);
    let count = 0;
    let wanted = false;
    for (let row = from; row < to; row++) {
      if (row === from || revisions[row] !== revisions[row - 1]) wanted = isWanted(revisions[row] as number);
      if (wanted) rows[count++] = row;
    }
    return { columns: this.columns, rows: rows.subarray(0, count) };
  }

  /** Drops all other rows. */
  retain({ rows }: Selection): void {
    for (const column of this.columns) column.retain(rows);
    this.length = rows.length;
  }
}

export const numbersOf = ({ columns }: Pick<Selection, 'columns'>, name: string): Float64Array =>
  (columns.find((column) => column.name === name) as Numbers).values;

/** Of the values that are not NULL. Without any, the least is above the greatest. */
export function rangeOf(values: Float64Array, rows: Uint32Array): [least: number, greatest: number] {
  let least = Number.POSITIVE_INFINITY;
  let greatest = Number.NEGATIVE_INFINITY;
  for (let index = 0; index < rows.length; index++) {
    const value = values[rows[index] as number] as number;
    if (value < least) least = value;
    if (value > greatest) greatest = value;
  }
  return [least, greatest];
}
