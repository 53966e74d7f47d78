// Each content segment is a table, named after its end. As partitions of one table, dropping one would lock them all.
import { errorCode } from '../../queue/files.js';
import { bySegment, type ContentStore } from '../content/store.js';
import { agesFrom } from '../retention.js';
import type { Sql } from '../sql.js';
import { reserve } from './seqs.js';

const PREFIX = 'content_until_';
/** In the order in which they were made. */
const SEGMENTS = `SELECT substr(relname, ${PREFIX.length + 1})::BIGINT FROM pg_class
  WHERE relnamespace = quote_ident(current_schema())::REGNAMESPACE AND relname ~ '^${PREFIX}\\d+$' ORDER BY oid`;
/** Before a statement that collectors might run at the same moment. The two are one transaction. */
const IN_TURN = "SELECT pg_advisory_xact_lock(hashtextextended(current_schema() || ' content', 0))";

const tableOf = (segment: number): string => PREFIX + segment;

async function exists(sql: Sql, segment: number): Promise<boolean> {
  const found = 'SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?';
  return (await sql.all(found, [tableOf(segment)])).length > 0;
}

export const contentTables = (database: Sql): ContentStore => ({
  async put(sql, { bytes, sizes, endsAt: segment }) {
    const table = tableOf(segment);
    // Outside the transaction, so that other collectors need not wait for its end.
    if (!(await exists(sql, segment)))
      await database.run(
        `${IN_TURN}; CREATE TABLE IF NOT EXISTS ${table} (at BIGINT PRIMARY KEY, bytes BYTEA NOT NULL)`,
      );
    const first = await reserve(sql, sizes.length);
    await sql.run(
      `INSERT INTO ${table} SELECT ?::BIGINT + place - 1, substring(?::BYTEA FROM (ends - size + 1)::INT FOR size)
      FROM (SELECT *, SUM(size) OVER (ORDER BY place) AS ends FROM unnest(?::INT[]) WITH ORDINALITY AS blob (size, place)) blobs`,
      [first, bytes, sizes],
    );
    return sizes.map((size, index) => ({ segment, at: first + index, size }));
  },

  async read(sql, { segment, at }) {
    if (!(await exists(sql, segment))) return undefined;
    const [row] = await sql.all<{ bytes: Buffer }>(`SELECT bytes FROM ${tableOf(segment)} WHERE at = ?`, [at]);
    return row?.bytes;
  },

  async erase(sql, refs) {
    for (const [segment, own] of bySegment(refs)) {
      if (await exists(sql, segment))
        await sql.run(`DELETE FROM ${tableOf(segment)} WHERE at IN (?)`, [own.map(({ at }) => at)]);
    }
  },
});

/** PostgreSQL's code for a lock that was not granted in time. */
export const LOCK_NOT_AVAILABLE = '55P03';

/** A segment that is in use, by a backup for one, is left for the next time. */
export async function dropContent(database: Sql, retentionMs: number, now: number): Promise<void> {
  const segments = (await database.tuples<[number]>(SEGMENTS, [])).flat();
  const times = agesFrom(segments, now);
  for (const segment of segments.filter((_, index) => (times[index] as number) + retentionMs <= now)) {
    try {
      await database.run(`SET LOCAL lock_timeout = '200ms'; DROP TABLE IF EXISTS ${tableOf(segment)}`);
    } catch (error) {
      if (errorCode(error) !== LOCK_NOT_AVAILABLE) throw error;
      return;
    }
  }
}
