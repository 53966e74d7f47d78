// What the ledger asks of the place where it lies: the head and blocks in the data directory, or PostgreSQL.
// A trace is stored under a key: its id, with `-` and a number for the later parts of a very large one.
import type { ActionRow, RunRow, StoredRow } from './columns.js';
import type { ContentStore } from './content/store.js';
import type { Call } from './head/duplicate-calls.js';
import type { StoredTrace } from './head/stored-trace.js';
import type { Database, Sql, SqlParameter } from './sql.js';

/**
 * - `plain`: it has no agent telemetry so far, and is forgotten unless some comes soon.
 * - `open`: more is expected, and its runs' rows may change without a new revision.
 * - `due`: it is open, and holds observations that only assembling it whole will count.
 * - `closed`: whatever comes next has it assembled whole.
 */
export type TraceState = 'plain' | 'open' | 'due' | 'closed';

export interface TraceStatus {
  readonly isPlain: boolean;
  /** How many writes it has had. Only a shared store tells, so that a collector notices those of the others. */
  readonly version?: number;
}

export interface TraceWrite {
  readonly key: string;
  /** Where its new chunks lie in the bytes that are written. */
  readonly start: number;
  readonly end: number;
  /** When the newest of those was acknowledged. Retention counts from here. */
  readonly receivedAt: number;
  readonly state: TraceState;
  /** The revisions whose rows go. Of traces that are assembled together, each names them all. */
  readonly supersedes: readonly number[];
  readonly actions: readonly ActionRow[];
  /** All of the trace's runs, or undefined where none has changed. Of traces that are assembled together, one has them. */
  readonly runs: readonly RunRow[] | undefined;
  /** The one of them that changed, where nothing is superseded. */
  readonly extended?: RunRow;
}

/** Which rows a query may need. A store may use it to pass over others, so the query must still test them. */
export interface Scope {
  readonly since?: number;
  readonly until?: number;
  readonly afterSeq?: number;
  /** Each list has a name or id of which a row has one: a trace, invocation, session, user, label, agent and so on. */
  readonly names?: readonly (readonly string[])[];
}

/** Reads the tables as they stood when it was made. Its SQL is what DuckDB and PostgreSQL share. */
export interface Reader {
  /** These two give a table's name or a subquery, to be followed by an alias. */
  runs(scope?: Scope): Promise<string>;
  actions(scope?: Scope): Promise<string>;
  /**
   * Splits the actions into those of which the store has the result of `select`, all within the scope's times, and the rest.
   * `select` must always be the same.
   */
  rollUp?(scope: Scope, select: (actions: string) => string): { readonly rolledUp?: string; readonly rest: string };
  /**
   * Splits the rows in two. The first reader has only whole runs within the scope's times, whose actions all have their
   * run's value in these columns, or for `model` one of its `models`. Undefined where the store knows of no such runs.
   */
  split?(scope: Scope, columns: readonly string[]): readonly [uniform: Reader, rest: Reader] | undefined;
  /** A condition that about this share of the runs meet, by a hash of `run_key`. A larger share takes those too. */
  inSample(share: number): string;
  /** Times from which on there are few runs, and then more, for a list that looks at the newest first. */
  readonly recentTimes: readonly number[];
  /** The last `seq` up to which no further action will appear. */
  readonly lastSeq: number;
  all<Row = StoredRow>(text: string, parameters?: readonly SqlParameter[]): Promise<Row[]>;
}

export interface Expiry {
  /** What was acknowledged before this time is gone now. 0 when nothing went. */
  readonly before: number;
  /** What the embedded ledger and its content take. */
  readonly bytes: number;
  /** What went before its time, for the disk cap. */
  readonly segmentsOverCap: number;
  readonly blocksOverCap: number;
}

export interface Store {
  /** For the small tables that both stores have. */
  readonly database: Database;
  readonly content: ContentStore;
  /** Whether other collectors write to it too. */
  readonly isShared: boolean;

  /** Like the database's. What `write` and `erase` are given takes effect if it commits. */
  transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result>;
  /**
   * Remembers these model calls, and gives recent ones that have the `hash` of one of them, these included. Of two
   * collectors that bring one call at the same time, at least one gets the other's. Call it before `lock`.
   */
  exchangeCalls(sql: Sql, calls: readonly Call[]): Promise<readonly Call[]>;
  /** Keeps other collectors from these traces until the transaction ends. Gives those that may be stored. */
  lock(sql: Sql, keys: readonly string[]): Promise<Map<string, TraceStatus>>;
  /**
   * Each trace's chunks in the order of writing, empty for one that is not stored. It leaves out the further traces once
   * it has read `maxBytes`. Outside a transaction, pass the database.
   */
  read(sql: Sql, keys: readonly string[], maxBytes: number): Promise<Map<string, Buffer>>;
  /** The first of `count` numbers, above 0, that nobody else gets. */
  reserve(sql: Sql, count: number): Promise<number>;
  /** At most once in a transaction, and each key once. `chunks` and the rows are only lent until it has ended. */
  write(sql: Sql, chunks: Buffer, writes: readonly TraceWrite[]): Promise<void>;
  /** The traces that wait to be assembled whole and that no running collector will see to. */
  abandoned(): Promise<string[]>;

  /** `tables` are those that the work may read. With `afterSeq` it reads no earlier actions. */
  query<Result>(needs: Needs, work: (reader: Reader) => Promise<Result>): Promise<Result>;
  /** As a reader's. */
  lastSeq(): Promise<number>;

  /** Whole chunks, among them all that hold one of these texts. */
  scan(texts: readonly string[]): AsyncIterable<Buffer>;
  /** Takes out the chunks and the rows of these traces. */
  erase(sql: Sql, traces: readonly Pick<StoredTrace, 'key' | 'revision'>[]): Promise<void>;
  /** After the transactions that erased, leaves no copy in any file, as far as that is up to this process. */
  wipe(): Promise<void>;
  /** Applies retention and the disk cap, and does what else is left for a quiet moment. Actions age up to `time`. */
  expire(time: number): Promise<Expiry>;
  /** These two are for a store that has files of its own. The first says what is damaged, if anything is. */
  findDamage?(signal: AbortSignal): Promise<string | undefined>;
  /** Lays its present state into the directory, mostly as hard links. */
  snapshot?(directory: string): Promise<void>;
  close(): Promise<void>;
}

export interface Needs {
  readonly tables: readonly ('runs' | 'actions')[];
  readonly afterSeq?: number;
}
