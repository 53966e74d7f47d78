// Rows in memory, by column: they take a fraction of what objects would, and are nearly in Parquet's form already.
import type { Column } from '../columns.js';
import { Names, Numbers, Texts, type Vector } from './vectors.js';

/** So many rows stay in the processor's nearest cache while each column reads them. */
const ROWS_AT_ONCE = 64;

/** Some of a table's rows, by their numbers in rising order. */
export interface Selection {
  readonly columns: readonly Vector[];
  readonly rows: Uint32Array;
}

export class Table<Row> {
  length = 0;
  readonly columns: readonly Vector[];

  constructor(private readonly schema: readonly Column<Row>[]) {
    this.columns = schema.map(({ name, type }) => {
      if (type === 'name') return new Names(name);
      return type === 'text' ? new Texts(name) : new Numbers(name, type);
    });
  }

  append(rows: readonly Row[]): this {
    const { columns, schema } = this;
    for (let from = 0; from < rows.length; from += ROWS_AT_ONCE) {
      const batch = { rows, from, to: Math.min(from + ROWS_AT_ONCE, rows.length), at: this.length + from };
      for (let index = 0; index < columns.length; index++)
        columns[index]?.append(batch, (schema[index] as Column<Row>).of);
    }
    this.length += rows.length;
    return this;
  }

  /** The rows whose revision is wanted. */
  select(isWanted: (revision: number) => boolean, from = 0, to = this.length): Selection {
    const revisions = columnOf<Numbers>(this, 'revision').values;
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

export const columnOf = <Kind extends Vector>({ columns }: Pick<Selection, 'columns'>, name: string): Kind =>
  columns.find((column) => column.name === name) as Kind;

export const rangeOf = (selection: Selection, name: string): [least: number, greatest: number] =>
  columnOf<Numbers>(selection, name).rangeOf(selection.rows);
