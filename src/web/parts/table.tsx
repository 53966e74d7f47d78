import type { ComponentChildren } from 'preact';

export interface Column<Row> {
  readonly name: string;
  readonly cell: (row: Row) => ComponentChildren;
  /** `main` takes the room that is left, `number` is set to the right, and `extra` is left out on a phone. */
  readonly look?: string;
}

interface TableProps<Row> {
  readonly rows: readonly Row[];
  readonly columns: readonly Column<Row>[];
  readonly keyOf: (row: Row) => string;
  /** On a phone each row becomes a small card. */
  readonly stacks?: boolean;
}

export const Table = <Row,>({ rows, columns, keyOf, stacks }: TableProps<Row>) => (
  <table class={stacks ? 'stacks' : undefined}>
    <thead>
      <tr>
        {columns.map(({ name, look }) => (
          <th key={name} scope="col" class={look}>
            {name}
          </th>
        ))}
      </tr>
    </thead>
    <tbody>
      {rows.map((row) => (
        <tr key={keyOf(row)}>
          {columns.map(({ name, look, cell }) => (
            <td key={name} class={look}>
              {cell(row)}
            </td>
          ))}
        </tr>
      ))}
    </tbody>
  </table>
);
