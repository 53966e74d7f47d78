// Looks through all chunks for erasure. The server does the searching, a bounded stretch with each statement.
import type { Sql } from '../sql.js';

const CHUNKS_AT_ONCE = 20_000;
const BYTES_AT_ONCE = 16 << 20;

/** The last chunk of the stretch comes too, to say where the next begins. */
const SCAN = `SELECT trace, version, bytes FROM (
    SELECT *, lead(trace) OVER (ORDER BY trace, version) IS NULL AS is_last FROM (
      SELECT *, SUM(octet_length(bytes)) OVER (ORDER BY trace, version) - octet_length(bytes) AS before FROM (
        SELECT trace, version, bytes FROM chunks WHERE (trace, version) > (?, ?) ORDER BY trace, version LIMIT ${CHUNKS_AT_ONCE}
      ) next
    ) sized WHERE before < ${BYTES_AT_ONCE}
  ) stretch
  WHERE is_last OR EXISTS (SELECT FROM unnest(?::BYTEA[]) AS wanted WHERE position(wanted IN bytes) > 0)
  ORDER BY trace, version`;

export async function* scanChunks(sql: Sql, texts: readonly string[]): AsyncIterable<Buffer> {
  const wanted = texts.map((text) => `\\x${Buffer.from(text).toString('hex')}`);
  for (let after = [0, 0]; ; ) {
    const rows = await sql.all<{ trace: number; version: number; bytes: Buffer }>(SCAN, [...after, wanted]);
    const last = rows.at(-1);
    if (!last) return;
    yield Buffer.concat(rows.map(({ bytes }) => bytes));
    after = [last.trace, last.version];
  }
}
