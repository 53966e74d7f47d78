// Hands out the numbers of observations. Collectors commit in any order, so a transaction marks the first number that
// it takes with an advisory lock, which all can see and which lasts until it has ended.
import type { Sql } from '../sql.js';

/** A lock's key has room for the sequence's oid and a number's lower 32 bits, which tell apart all that are in flight. */
const OID = "'seqs'::regclass::oid";
const TAKEN = 'SELECT last_value - (NOT is_called)::INT FROM seqs';

export const SEQ_OBJECTS: readonly string[] = [
  'CREATE SEQUENCE seqs',
  // The session's lock covers three steps inside the server, and no wait for a client or the disk.
  `CREATE FUNCTION reserve_seqs(wanted BIGINT) RETURNS BIGINT LANGUAGE plpgsql AS $$
  DECLARE taken BIGINT;
  BEGIN
    PERFORM pg_advisory_lock(${OID}::BIGINT);
    taken := (${TAKEN});
    PERFORM pg_advisory_xact_lock_shared(${OID}::INT, (taken + 1)::BIT(32)::INT);
    PERFORM setval('seqs', taken + GREATEST(wanted, 1));
    PERFORM pg_advisory_unlock(${OID}::BIGINT);
    RETURN taken + 1;
  END $$`,
  // The order of its steps matters: whoever took a number up to `taken` had marked it before.
  `CREATE FUNCTION last_ended_seq() RETURNS BIGINT LANGUAGE plpgsql AS $$
  DECLARE taken BIGINT := (${TAKEN});
  BEGIN
    RETURN LEAST(taken, (
      SELECT taken - MAX((taken - objid::BIGINT)::BIT(32)::INT) - 1 FROM pg_locks
      WHERE locktype = 'advisory' AND classid = ${OID} AND objsubid = 2
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())));
  END $$`,
];

async function numberFrom(sql: Sql, text: string, ...parameters: number[]): Promise<number> {
  const [row] = await sql.all<{ seq: number | null }>(text, parameters);
  return row?.seq ?? 0;
}

export const reserve = (sql: Sql, count: number): Promise<number> =>
  numberFrom(sql, 'SELECT reserve_seqs(?) AS seq', count);

/** It is that of a stored action, because a crash of the server hands out again the last numbers that nobody committed. */
export async function lastSeq(database: Sql): Promise<number> {
  const ended = await numberFrom(database, 'SELECT last_ended_seq() AS seq');
  return numberFrom(database, 'SELECT MAX(seq) AS seq FROM actions WHERE seq <= ?', ended);
}
