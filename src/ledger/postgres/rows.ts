// The tables `runs` and `actions`.
import { type ActionRow, actionColumns, type Column, type ColumnType, type RunRow, runColumns } from '../columns.js';
import type { Sql } from '../sql.js';
import type { TraceWrite } from '../store.js';
import { toArray } from './arrays.js';

export interface Columns {
  readonly runs: readonly Column<RunRow>[];
  readonly actions: readonly Column<ActionRow>[];
}

export const columnsOf = (labels: readonly string[]): Columns => ({
  runs: runColumns(labels),
  actions: actionColumns(labels),
});

const SQL_TYPES: Readonly<Record<ColumnType, string>> = {
  name: 'TEXT',
  text: 'TEXT',
  integer: 'BIGINT',
  real: 'FLOAT8',
};
const ROWS_AT_ONCE = 10_000;

/** Text sorts by its bytes, as in the embedded ledger. */
export const definitionOf = ({ name, type }: Pick<Column<never>, 'name' | 'type'>): string =>
  `${name} ${SQL_TYPES[type]}${SQL_TYPES[type] === 'TEXT' ? ' COLLATE "C"' : ''}`;

const indexOn = (table: keyof Columns, column: string): string =>
  `CREATE INDEX ${table}_on_${column} ON ${table} (${column}) WHERE ${column} IS NOT NULL`;

export const rowTables = ({ runs, actions }: Columns): string[] => [
  `CREATE TABLE runs (${runs.map(definitionOf).join()})`,
  ...['run_key', 'revision', 'time', 'invocation_id'].map((column) => indexOn('runs', column)),
  ...['session_id', 'user_id'].map(
    (column) => `CREATE INDEX runs_on_${column} ON runs (${column}, time) WHERE ${column} IS NOT NULL`,
  ),
  'CREATE INDEX runs_on_trace_id ON runs (substr(run_id, 1, 32))',
  `CREATE TABLE actions (${actions.map(definitionOf).join()})`,
  ...['seq', 'run_key', 'time', 'session_id', 'run_session_id', 'user_id'].map((column) => indexOn('actions', column)),
];

/** One array for each column that has a value, which the server reads much faster than a list of rows. */
async function insert<Row>(sql: Sql, table: string, columns: readonly Column<Row>[], rows: readonly Row[]) {
  for (let at = 0; at < rows.length; at += ROWS_AT_ONCE) {
    const some = rows.slice(at, at + ROWS_AT_ONCE);
    const filled = columns.flatMap((column) => {
      const array = toArray(column, some);
      return array ? { ...column, array } : [];
    });
    await sql.run(
      `INSERT INTO ${table} (${filled.map(({ name }) => name).join()})
      SELECT ${filled.map(({ type }) => `unnest(?::${SQL_TYPES[type]}[])`).join()}`,
      filled.map(({ array }) => array),
    );
  }
}

/** Also the rows that the traces themselves name: the chunk that has their revision may have expired. */
const DELETE = `WITH gone AS (
    DELETE FROM runs WHERE revision = ANY(?::BIGINT[] || ARRAY(
      SELECT revision FROM traces WHERE key IN (?) AND revision IS NOT NULL))
    RETURNING run_key, revision)
  DELETE FROM actions USING gone WHERE actions.run_key = gone.run_key AND actions.revision = gone.revision`;

export async function deleteRows(sql: Sql, keys: readonly string[], revisions: readonly number[]): Promise<void> {
  if (keys.length + revisions.length > 0) await sql.run(DELETE, [revisions, keys]);
}

/** Call it before the traces' own rows are written. */
export async function writeRows(sql: Sql, columns: Columns, writes: readonly TraceWrite[]): Promise<void> {
  const whole = writes.filter(({ runs, extended }) => runs && !extended);
  const extended = writes.flatMap((write) => write.extended ?? []);
  await deleteRows(
    sql,
    whole.map(({ key }) => key),
    writes.flatMap(({ supersedes }) => supersedes),
  );
  if (extended.length > 0) await sql.run('DELETE FROM runs WHERE run_key IN (?)', [extended.map((run) => run.runKey)]);
  await insert(sql, 'runs', columns.runs, whole.flatMap(({ runs }) => runs ?? []).concat(extended));
  await insert(
    sql,
    'actions',
    columns.actions,
    writes.flatMap(({ actions }) => actions),
  );
}
