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

/**
 * The indexes from the hash of an id to a `seq`: from traces to their pieces, from sessions, users and invocations to
 * their runs, and from sessions to those few of their runs that move them.
 */
export const INDEXES = ['traces', 'names', 'moves'] as const;
export type IndexName = (typeof INDEXES)[number];

export interface Entry {
  readonly hash: number;
  readonly seq: number;
}

/** At most `limit` entries, whose `seq` is below `before`. */
export interface Slice {
  readonly before: number;
  readonly limit: number;
}

export const ALL_ENTRIES: Slice = { before: Number.MAX_SAFE_INTEGER, limit: Number.MAX_SAFE_INTEGER };

/** Each database keeps the indexes in the way that suits it. Only retention takes entries out. */
export interface Sql extends Statements {
  /**
   * Waits for other transactions that hold any of these names, and holds them until this one ends. Write a name as
   * `KIND:ID`. Names of one kind may share a lock, so take all of a kind in one call, and the kinds in one order: the
   * ledger's own, `budget`, `alerts`.
   */
  lock(names: readonly string[]): Promise<void>;
  /** Adds entries, given as a hash and a `seq` in turn. */
  file(index: IndexName, pairs: readonly number[]): Promise<void>;
  /** The entries with one of these distinct hashes, the highest `seq` first. What was filed twice may come twice. */
  lookUp(index: IndexName, hashes: readonly number[], slice: Slice): Promise<Entry[]>;
}

export interface Database extends Sql {
  readonly dialect: 'sqlite' | 'postgres';
  /**
   * Transactions run one at a time, across all collectors that share the database, so what one reads stays true until
   * it commits. Inside, use only the `sql` that is handed in: the database itself waits for the transaction's end.
   */
  transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result>;
  /** Resolves once all that was committed would survive a loss of power. */
  sync(): Promise<void>;
  /** Drops the indexes' entries below the first `seq` of a period, unless they go with its partitions. */
  unfileBefore(seq: number): Promise<void>;
  /** Hands the space of deleted rows back, where that is up to this process. */
  shrink(): Promise<void>;
  /** Also leaves no copy of a deleted row in the files, for which it reads them whole. */
  wipe(): Promise<void>;
  close(): Promise<void>;
}
