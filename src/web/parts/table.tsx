import type { ComponentChildren } from 'preact';
import { changed } from '../address.js';

export interface Column<Row> {
  readonly name: string;
  readonly cell: (row: Row) => ComponentChildren;
  /** `main` takes the room that is left, `number` is set to the right, and `extra` is left out on a phone. */
  readonly look?: string;
  /** What the collector sorts by when this column is chosen, largest first. */
  readonly sort?: string;
}

export interface Sorting {
  /** The address's parameter that holds the choice. */
  readonly parameter: string;
  readonly by: string;
}

interface TableProps<Row> {
  readonly rows: readonly Row[];
  readonly columns: readonly Column<Row>[];
  readonly keyOf: (row: Row) => string;
  readonly sorting?: Sorting;
  /** The sum of the rows that are not listed. */
  readonly rest?: Row;
  /** On a phone each row becomes a small card. */
  readonly stacks?: boolean;
}

export function Table<Row>({ rows, columns, keyOf, sorting, rest, stacks }: TableProps<Row>) {
  const isSorted = ({ sort }: Column<Row>): boolean => sort !== undefined && sort === sorting?.by;
  // A phone shows the column that explains the order.
  const lookOf = (column: Column<Row>) => (isSorted(column) ? column.look?.replace('extra', '') : column.look);
  const cellsOf = (row: Row) =>
    columns.map((column) => (
      <td key={column.name} class={lookOf(column)}>
        {column.cell(row)}
      </td>
    ));
  return (
    <table class={stacks ? 'stacks' : undefined}>
      <thead>
        <tr>
          {columns.map((column) => (
            <th
              key={column.name}
              scope="col"
              class={lookOf(column)}
              aria-sort={isSorted(column) ? 'descending' : undefined}
            >
              {sorting && column.sort ? (
                <a
                  class="sort"
                  href={changed({ [sorting.parameter]: column.sort })}
                  title="Sort by this, largest first"
                >
                  {column.name}
                </a>
              ) : (
                column.name
              )}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>{cellsOf(row)}</tr>
        ))}
      </tbody>
      {rest && (
        <tfoot>
          <tr>{cellsOf(rest)}</tr>
        </tfoot>
      )}
    </table>
  );
}
