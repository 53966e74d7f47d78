// Which collectors are running. Each holds an advisory lock on its number, which goes with its connection.
import type { Postgres } from './database.js';

export const COLLECTOR_NUMBERS = 'CREATE SEQUENCE collectors AS INT CYCLE';

const TRACES_AT_ONCE = 20_000;
const OID = "'collectors'::regclass::oid";
const UNCLOSED = "state IN ('open', 'due')";

/** The recursion steps through the index from one collector to the next, without reading their traces. */
const TAKE_OVER = `WITH RECURSIVE writers (number) AS (
    SELECT MIN(collector) FROM traces WHERE ${UNCLOSED}
    UNION ALL SELECT (SELECT MIN(collector) FROM traces WHERE ${UNCLOSED} AND collector > number)
      FROM writers WHERE number IS NOT NULL),
  gone AS (
    SELECT number FROM writers WHERE number IS NOT NULL EXCEPT SELECT objid::INT FROM pg_locks
    WHERE locktype = 'advisory' AND classid = ${OID} AND objsubid = 2
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
  UPDATE traces SET collector = ? WHERE key = ANY(ARRAY(
    SELECT key FROM traces WHERE ${UNCLOSED} AND collector = ANY(ARRAY(SELECT number FROM gone))
    ORDER BY state = 'due' DESC LIMIT ${TRACES_AT_ONCE} FOR UPDATE SKIP LOCKED))
  RETURNING key, state`;

export interface Collector {
  readonly number: number;
  /** Takes over traces that collectors which are gone left open. The due ones come first. */
  abandoned(): Promise<string[]>;
}

export async function join({ session }: Postgres): Promise<Collector> {
  const [row] = await session.all<{ number: number }>("SELECT nextval('collectors') AS number");
  const { number } = row as { number: number };
  /** Taking it again does no harm, and brings it back after the connection broke. */
  const takeLock = () => session.run(`SELECT pg_advisory_lock_shared(${OID}::INT, ?)`, [number]);
  await takeLock();
  return {
    number,
    async abandoned() {
      await takeLock();
      const rows = await session.all<{ key: string; state: string }>(TAKE_OVER, [number]);
      return rows.sort((left, right) => left.state.localeCompare(right.state)).map(({ key }) => key);
    },
  };
}
