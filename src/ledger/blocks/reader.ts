// The two tables as DuckDB reads them: the blocks that a query's scope does not rule out, and the head block's files.
import { actionColumns, type ColumnType, LABEL_PREFIX, runColumns } from '../columns.js';
import type { Reader, Scope } from '../store.js';
import type { Block, Blocks, TableName } from './blocks.js';
import { covers } from './coverage.js';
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

const isWithin = (
  { firstTime, lastTime }: Block,
  { since = firstTime, until = Number.POSITIVE_INFINITY }: Scope,
): boolean => firstTime >= since && lastTime < until;

export function createReader(parts: ReaderParts, snapshot: Snapshot): Reader {
  const { duckDb, blocks: store, rollUps, labels } = parts;
  const { blocks, headPaths, lastSeq } = snapshot;
  const schemas = { runs: runColumns(labels), actions: actionColumns(labels) };

  /** One scan, never a union: DuckDB cannot spill a grouping once one of several inputs has ended. */
  function from(table: TableName, scope: Scope, among = blocks): string {
    const wanted = inScope(among, scope).filter(({ tables }) => tables.includes(table));
    // DuckDB passes over files that cannot improve the top rows so far, so those that likely have them come first.
    if (scope.afterSeq === undefined) wanted.reverse();
    const paths = [...headPaths[table], ...wanted.map((block) => store.tablePath(block, table))];
    const labelLists = [...(headPaths[table].length > 0 ? [labels] : []), ...wanted.map((block) => block.labels)];
    const stored = new Set(labelLists.flat());
    const has = (name: string): boolean =>
      name.startsWith(LABEL_PREFIX) ? stored.has(name.slice(LABEL_PREFIX.length)) : paths.length > 0;
    const columns = schemas[table].map(({ name, type }) => (has(name) ? name : `NULL::${SQL_TYPES[type]} AS ${name}`));
    if (paths.length === 0) return `(SELECT ${columns} WHERE FALSE)`;
    const areMixed = labelLists.some((list) => list.length < stored.size);
    const superseded = [...new Set(wanted.flatMap((block) => block.superseded))];
    const live = superseded.length > 0 ? ` WHERE revision NOT IN (${superseded})` : '';
    return `(SELECT ${columns} FROM ${readFiles(paths, areMixed)}${live})`;
  }

  const lastTimes = blocks.map(({ lastTime }) => lastTime).sort((left, right) => right - left);
  return {
    runs: async (scope = {}) => from('runs', scope),
    actions: async (scope = {}) => from('actions', scope),
    rollUp(scope, select) {
      const paths: string[] = [];
      const others = inScope(blocks, scope).filter((block) => {
        const path = isWithin(block, scope) && block.tables.includes('actions') && rollUps.pathOf(block, select);
        return !(path && paths.push(path));
      });
      return { rolledUp: paths.length > 0 ? readFiles(paths) : undefined, rest: from('actions', scope, others) };
    },
    split(scope, columns) {
      const isUniform = (block: Block): boolean => isWithin(block, scope) && covers(block.coverage, columns);
      const [uniform, rest] = [blocks.filter(isUniform), blocks.filter((block) => !isUniform(block))];
      if (uniform.length === 0) return undefined;
      return [
        createReader(parts, { blocks: uniform, headPaths: { runs: [], actions: [] }, lastSeq }),
        createReader(parts, { ...snapshot, blocks: rest }),
      ];
    },
    // DuckDB tests this while it reads, and skips the texts of the other rows. Arithmetic would be tested afterwards.
    inSample: (share) => `hash(run_key) < ${BigInt(Math.floor(share * 2 ** 64))}::UBIGINT`,
    recentTimes: RECENT_BLOCKS.flatMap((count) => lastTimes[count] ?? []).map((time) => time + 1),
    lastSeq,
    all: duckDb.all,
  };
}
