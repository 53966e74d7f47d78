// The ledger's statements on a connection or a pool.
import { crc32 } from 'node:zlib';
import type pg from 'pg';
import type { Sql, SqlParameter, SqlValue } from '../sql.js';

const ROWS_AT_ONCE = 500;
/** PostgreSQL's lock table has 6,400 entries by default, for all connections together. */
const LOCKS_PER_KIND = 1024;
/** The schema is part of the key, so that two ledgers can share a database. */
const LOCK = `SELECT pg_advisory_xact_lock(hashtextextended(current_schema(), 0) # key) FROM unnest(?::BIGINT[]) AS key`;

function numberParameters(text: string): string {
  let count = 0;
  return text.replace(/IN \(\?\)|\?/g, (mark) => (mark === '?' ? `$${++count}` : `= ANY($${++count})`));
}

/** PostgreSQL's text cannot hold a zero. */
export const toText = (text: string): string => (text.includes('\0') ? text.replaceAll('\0', '\ufffd') : text);

function toValue(value: SqlParameter): unknown {
  if (Array.isArray(value)) return value.map(toValue);
  return typeof value === 'string' ? toText(value) : value;
}

/** Sorted, so that two transactions never wait for each other. */
function lockKeys(names: readonly string[]): number[] {
  const keys = names.map(
    (name) => crc32(name.slice(0, name.indexOf(':') + 1)) * LOCKS_PER_KIND + (crc32(name) % LOCKS_PER_KIND),
  );
  return [...new Set(keys)].sort((left, right) => left - right);
}

export function createSql(client: pg.Pool | pg.PoolClient): Sql {
  const query = (text: string, parameters: readonly SqlParameter[] = []) =>
    client.query(numberParameters(text), parameters.map(toValue));
  return {
    all: async (text, parameters) => (await query(text, parameters)).rows,
    tuples: async <Row extends readonly SqlValue[]>(text: string, parameters: readonly SqlParameter[]) =>
      (await query(text, parameters)).rows.map((row): Row => Object.values(row) as never),
    run: async (text, parameters) => (await query(text, parameters)).rowCount ?? 0,
    async insert(table, columns, rows, onConflict = '') {
      const tuple = `(${columns.map(() => '?').join()})`;
      for (let at = 0; at < rows.length; at += ROWS_AT_ONCE) {
        const some = rows.slice(at, at + ROWS_AT_ONCE);
        const tuples = some.map(() => tuple).join();
        await query(`INSERT INTO ${table} (${columns.join()}) VALUES ${tuples} ${onConflict}`, some.flat());
      }
    },
    async lock(names) {
      if (names.length > 0) await query(LOCK, [lockKeys(names)]);
    },
  };
}
