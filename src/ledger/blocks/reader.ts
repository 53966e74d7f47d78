// The two tables as DuckDB reads them: the blocks that a query's scope does not rule out, and the head block's files.
import { append } from '../../actions/multimap.js';
import { actionColumns, type ColumnType, LABEL_PREFIX, runColumns } from '../columns.js';
import type { Reader, Scope } from '../store.js';
import type { Block, Blocks, TableName } from './blocks.js';
import { type DuckDb, readFiles } from './duckdb.js';
import type { Tables } from './head-block.js';
import { mayHold } from './name-filter.js';
import type { RollUps } from './roll-ups.js';

const SQL_TYPES: Readonly<Record<ColumnType, string>> = {
  name: 'VARCHAR',
  text: 'VARCHAR',
  integer: 'BIGINT',
  real: 'DOUBLE',
};
/** A list of the newest looks into so many blocks, and then into more. */
const RECENT_BLOCKS = [1, 12];

export interface Snapshot {
  readonly blocks: readonly Block[];
  readonly headPaths: Tables<string[]>;
  readonly lastSeq: number;
}

/** Files that have the same columns. */
interface Source {
  readonly paths: readonly string[];
  readonly labels: readonly string[];
  readonly superseded: readonly number[];
}

function inScope(blocks: readonly Block[], { since, until, afterSeq, names = [] }: Scope): Block[] {
  const holdsNames = mayHold(names);
  return blocks.filter(
    (block) =>
      (since === undefined || block.lastTime >= since) &&
      (until === undefined || block.firstTime < until) &&
      (afterSeq === undefined || block.lastSeq > afterSeq) &&
      holdsNames(block.names),
  );
}

export interface ReaderParts {
  readonly duckDb: DuckDb;
  readonly blocks: Blocks;
  readonly rollUps: RollUps;
  readonly labels: readonly string[];
}

export function createReader({ duckDb, blocks: store, rollUps, labels }: ReaderParts, snapshot: Snapshot): Reader {
  const { blocks, headPaths, lastSeq } = snapshot;
  const schemas = { runs: runColumns(labels), actions: actionColumns(labels) };

  function select(table: TableName, source: Source | undefined): string {
    const has = (name: string): boolean =>
      !name.startsWith(LABEL_PREFIX) || !!source?.labels.includes(name.slice(LABEL_PREFIX.length));
    const columns = schemas[table]
      .map(({ name, type }) => (source && has(name) ? name : `NULL::${SQL_TYPES[type]} AS ${name}`))
      .join();
    if (!source) return `SELECT ${columns} WHERE FALSE`;
    const live = source.superseded.length > 0 ? ` WHERE revision NOT IN (${source.superseded.join()})` : '';
    return `SELECT ${columns} FROM ${readFiles(source.paths)}${live}`;
  }

  function from(table: TableName, scope: Scope, among = blocks): string {
    const wanted = inScope(among, scope).filter(({ tables }) => tables.includes(table));
    // DuckDB passes over files that cannot improve the top rows so far, so those that likely have them come first.
    if (scope.afterSeq === undefined) wanted.reverse();
    const alike = new Map<string, Block[]>();
    for (const block of wanted) append(alike, `${block.superseded.length > 0} ${block.labels}`, block);
    const sources: Source[] = [...alike.values()].map((some) => ({
      paths: some.map((block) => store.tablePath(block, table)),
      labels: (some[0] as Block).labels,
      superseded: [...new Set(some.flatMap(({ superseded }) => superseded))],
    }));
    if (headPaths[table].length > 0) sources.unshift({ paths: headPaths[table], labels, superseded: [] });
    return `(${sources.map((source) => select(table, source)).join(' UNION ALL ') || select(table, undefined)})`;
  }

  const lastTimes = blocks.map(({ lastTime }) => lastTime).sort((left, right) => right - left);
  return {
    runs: async (scope = {}) => from('runs', scope),
    actions: async (scope = {}) => from('actions', scope),
    rollUp(scope, select) {
      const { since = Number.NEGATIVE_INFINITY, until = Number.POSITIVE_INFINITY } = scope;
      const paths: string[] = [];
      const others = inScope(blocks, scope).filter((block) => {
        const isWithin = block.firstTime >= since && block.lastTime < until && block.tables.includes('actions');
        const path = isWithin ? rollUps.pathOf(block, select) : undefined;
        return !(path && paths.push(path));
      });
      return { rolledUp: paths.length > 0 ? readFiles(paths) : undefined, rest: from('actions', scope, others) };
    },
    recentTimes: RECENT_BLOCKS.flatMap((count) => lastTimes[count] ?? []).map((time) => time + 1),
    lastSeq,
    all: duckDb.all,
  };
}
