// DuckDB, as the engine that reads Parquet files on threads of its own. It stores nothing, and is loaded with the first query.
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import type { DuckDBInstance, DuckDBResult, DuckDBValue } from '@duckdb/node-api';
import { createInTurn } from '../../queue/in-turn.js';
import { BadQuery } from '../ledger.js';
import type { SqlParameter, SqlValue } from '../sql.js';

const MAX_THREADS = 4;
/** Each waits on one of Node's four threads for files, and acknowledgements need the others. */
const QUERIES_AT_ONCE = 2;
/** What a query needs beyond this is spilled to disk. */
const MEMORY = '160MB';
const TOO_LARGE = `the query needs over ${MEMORY} of memory: give a shorter time range or a filter`;

const isOutOfMemory = ({ message }: Error): boolean => message.startsWith('Out of Memory');

export interface DuckDb {
  all<Row>(text: string, parameters?: readonly SqlParameter[]): Promise<Row[]>;
  close(): Promise<void>;
}

export const quote = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** `areMixed` says that their columns differ. Without the first option, a folder named like `a=b` would become a column. */
export const readFiles = (paths: readonly string[], areMixed = false): string =>
  `read_parquet([${paths.map(quote)}], hive_partitioning = false, union_by_name = ${areMixed})`;

/** `scratch` takes what a query cannot hold in memory. */
async function start(scratch: string): Promise<DuckDBInstance> {
  const { DuckDBInstance } = createRequire(import.meta.url)('@duckdb/node-api') as typeof import('@duckdb/node-api');
  const instance = await DuckDBInstance.create(':memory:', {
    threads: String(Math.min(MAX_THREADS, availableParallelism())),
    memory_limit: MEMORY,
    temp_directory: scratch,
    // It would download extensions otherwise.
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    // The system caches the files already.
    enable_external_file_cache: 'false',
    // No file changes under its name, so what is cached of its footer stays right.
    validate_external_file_cache: 'NO_VALIDATION',
    // Files that are read ahead take memory that cannot be spilled.
    read_ahead_depth: '0',
    // It guesses a table's size from the first file. Our SQL has the smaller side of a join on the right.
    disabled_optimizers: 'build_side_probe_side',
  });
  const connection = await instance.connect();
  await connection
    .run('SET GLOBAL parquet_metadata_cache = true; SET GLOBAL disable_parquet_prefetching = true')
    .finally(() => connection.closeSync());
  return instance;
}

const PLAIN_TEXT = /^[\w .:-]*$/;

/** Gives each item of a list a parameter of its own, so that DuckDB can test it while it reads a file. */
function spread(text: string, parameters: readonly SqlParameter[]): [string, DuckDBValue[] | undefined] {
  const bound: DuckDBValue[] = [];
  // A statement with a bound value is planned twice, so what needs no escaping is written into it.
  function place(value: SqlValue): string {
    if (typeof value === 'number') return Number.isSafeInteger(value) ? `(${value})` : `'${value}'::DOUBLE`;
    if (typeof value === 'string' && PLAIN_TEXT.test(value)) return `'${value}'`;
    bound.push(value as DuckDBValue);
    return '?';
  }
  let next = 0;
  // A path in quotes may hold a question mark.
  const spreadText = text.replace(/'[^']*'|\?/g, (found) =>
    found === '?' ? [parameters[next++] as SqlParameter].flat().map(place).join() || 'NULL' : found,
  );
  return [spreadText, bound.length > 0 ? bound : undefined];
}

const toPlain = (value: DuckDBValue): unknown => (typeof value === 'bigint' ? Number(value) : value);

/** A chunk at a time, so that a large result does not hold up the thread. */
async function rowsOf(result: DuckDBResult): Promise<Record<string, unknown>[]> {
  const names = result.columnNames();
  // V8 makes a hash table of an object that is given many keys one by one, but not of its copy.
  const blank = Object.fromEntries(names.map((name): [string, unknown] => [name, null]));
  const rows: Record<string, unknown>[] = [];
  for await (const chunk of result) {
    const added = Array.from({ length: chunk.rowCount }, () => ({ ...blank }));
    for (const [column, name] of names.entries()) {
      const values = chunk.getColumnVector(column);
      for (const [index, row] of added.entries()) row[name] = toPlain(values.getItem(index));
    }
    rows.push(...added);
  }
  return rows;
}

export function createDuckDb(scratch: string): DuckDb {
  let starting: Promise<DuckDBInstance> | undefined;
  const lanes = Array.from({ length: QUERIES_AT_ONCE }, () => ({ inTurn: createInTurn(), waiting: 0 }));

  async function run(text: string, parameters: readonly SqlParameter[]): Promise<Record<string, unknown>[]> {
    starting ??= start(scratch);
    const connection = await (await starting).connect();
    try {
      return await rowsOf(await connection.run(...spread(text, parameters)));
    } finally {
      connection.closeSync();
    }
  }

  function inLane<Result>(lane: (typeof lanes)[number], task: () => Promise<Result>): Promise<Result> {
    lane.waiting++;
    return lane.inTurn(task).finally(() => lane.waiting--);
  }

  /** Starts the task once every lane has come to it, and holds them until it ends. */
  function alone<Result>(task: () => Promise<Result>): Promise<Result> {
    const reached = lanes.map(
      (lane) => new Promise<void>((reach) => void inLane(lane, () => Promise.allSettled([reach(), result]))),
    );
    const result: Promise<Result> = Promise.all(reached).then(task);
    return result;
  }

  return {
    all<Row>(text: string, parameters: readonly SqlParameter[] = []) {
      const freest = lanes.reduce((least, other) => (other.waiting < least.waiting ? other : least));
      const ask = () => run(text, parameters) as Promise<Row[]>;
      return (
        inLane(freest, ask)
          // Each query plans to spill as if all the memory were its own, so two large ones can exhaust it.
          .catch((error: Error) => (isOutOfMemory(error) ? alone(ask) : Promise.reject(error)))
          .catch((error: Error) => Promise.reject(isOutOfMemory(error) ? new BadQuery(TOO_LARGE) : error))
      );
    },
    async close() {
      await Promise.all(lanes.map(({ inTurn }) => inTurn(async () => {})));
      (await starting?.catch(() => undefined))?.closeSync();
    },
  };
}
