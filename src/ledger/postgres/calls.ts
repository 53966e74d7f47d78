// Recent model calls, in a row for each response id. Two collectors that bring one id take turns at its row.
import { append } from '../../actions/multimap.js';
import { type Call, MAX_CALLS_WITH_ONE_ID } from '../head/duplicate-calls.js';
import type { Sql } from '../sql.js';

export const CALL_TABLES: readonly string[] = [
  'CREATE TABLE recent_calls (hash BIGINT PRIMARY KEY, received_at BIGINT NOT NULL, calls TEXT[] NOT NULL)',
  'CREATE INDEX recent_calls_by_age ON recent_calls (received_at)',
];

/** `calls` has the newest first. Rows are locked in the order of their hashes. */
const EXCHANGE = `WITH exchanged AS (
    INSERT INTO recent_calls AS known
    SELECT hash, ?, string_to_array(calls, ' ') FROM unnest(?::BIGINT[], ?::TEXT[]) AS arrived (hash, calls) ORDER BY hash
    ON CONFLICT (hash) DO UPDATE SET received_at = excluded.received_at, calls = CASE WHEN known.calls @> excluded.calls
      THEN known.calls ELSE (excluded.calls || known.calls)[1:${2 * MAX_CALLS_WITH_ONE_ID}] END
    RETURNING hash, calls)
  SELECT * FROM exchanged WHERE cardinality(calls) > 1`;
const EXPIRE = `DELETE FROM recent_calls WHERE ctid = ANY(ARRAY(
  SELECT ctid FROM recent_calls WHERE received_at < ? OR received_at > ? LIMIT ? FOR UPDATE SKIP LOCKED))`;
const EXPIRED_AT_ONCE = 10_000;

const toText = ({ key, reporter, start, end }: Call): string => `${key}/${reporter}/${start}/${end}`;

function toCall(hash: number, text: string): Call {
  const [key = '', reporter, start, end] = text.split('/');
  return { hash, key, reporter: Number(reporter), start: Number(start), end: Number(end) };
}

export async function exchangeCalls(sql: Sql, calls: readonly Call[], now: number): Promise<Call[]> {
  if (calls.length === 0) return [];
  const byHash = new Map<number, string[]>();
  for (const call of calls.toReversed()) append(byHash, call.hash, toText(call));
  const rows = await sql.all<{ hash: number; calls: string[] }>(EXCHANGE, [
    Math.floor(now),
    [...byHash.keys()],
    [...byHash.values()].map((texts) => texts.slice(0, MAX_CALLS_WITH_ONE_ID).join(' ')),
  ]);
  return rows.flatMap((row) => row.calls.reverse().map((text) => toCall(row.hash, text)));
}

/** Deletes a batch. False once there is nothing more. */
export const expireCalls = async (sql: Sql, before: number, after: number): Promise<boolean> =>
  (await sql.run(EXPIRE, [before, after, EXPIRED_AT_ONCE])) === EXPIRED_AT_ONCE;
