export type SqlValue = string | number | Buffer | null;
/** An array fills an `IN (?)`, whatever its length. */
export type SqlParameter = SqlValue | readonly string[] | readonly number[];

/**
 * The little that the ledger asks of a database. Statements use `?` and SQL that SQLite and PostgreSQL share. Whole
 * numbers, sums and counts come back as numbers. Keep the texts constant: each is prepared once.
 */
export interface Statements {
  all<Row>(text: string, parameters?: readonly SqlParameter[]): Promise<Row[]>;
  /** Like `all`, with each row as a list of its values, which is quicker. */
  tuples<Row extends readonly SqlValue[]>(text: string, parameters: readonly SqlParameter[]): Promise<Row[]>;
  /** Resolves with the number of rows changed. */
  run(text: string, parameters?: readonly SqlParameter[]): Promise<number>;
  /** Inserts many rows. `onConflict` is a whole clause, such as `ON CONFLICT DO NOTHING`; name each key only once. */
  insert(
    table: string,
    columns: readonly string[],
    rows: readonly (readonly SqlValue[])[],
    onConflict?: string,
  ): Promise<void>;
}

export interface Sql extends Statements {
  /**
   * Waits for other transactions that hold any of these names, and holds them until this one ends. Write a name as
   * `KIND:ID`. Names of one kind may share a lock, so take all of a kind in one call, and the kinds in one order: the
   * ledger's own, `budget`, `alerts`.
   */
  lock(names: readonly string[]): Promise<void>;
}

export interface Database extends Sql {
  readonly dialect: 'sqlite' | 'postgres';
  /**
   * One process runs its transactions in turn, but those of several collectors overlap: see `lock`. Inside, use only the
   * `sql` that is handed in, since the database itself may wait for the transaction's end.
   */
  transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result>;
  /** Resolves once all that was committed would survive a loss of power. */
  sync(): Promise<void>;
  /** Hands the space of deleted rows back, where that is up to this process. */
  shrink(): Promise<void>;
  /** Also leaves no copy of a deleted row in the files, for which it reads them whole. */
  wipe(): Promise<void>;
  close(): Promise<void>;
}
