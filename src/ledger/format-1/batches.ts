// Reads the pieces of format 1 by whole traces, in the order in which the traces were last added to.
import { append } from '../../actions/multimap.js';
import { connected } from '../head/families.js';
import type { Sql } from '../sql.js';
import type { PieceRow } from './pieces.js';

const PIECES_AT_ONCE = 2000;
const BYTES_AT_ONCE = 1 << 20;

/** The last piece of each trace, with the number of the trace's entries in the index. */
const LAST_PIECES = `SELECT seq, trace, (SELECT COUNT(*) FROM format1_traces WHERE hash = p.trace) AS entries
  FROM format1_pieces p WHERE seq > ? AND seq <= ? AND (
    SELECT t.seq FROM format1_traces t WHERE t.hash = p.trace AND t.seq > p.seq
    AND (SELECT trace FROM format1_pieces WHERE seq = t.seq) = p.trace LIMIT 1) IS NULL
  ORDER BY seq`;
const END_OF_WINDOW = `SELECT MAX(seq) AS seq
  FROM (SELECT seq FROM format1_pieces WHERE seq > ? ORDER BY seq LIMIT ${PIECES_AT_ONCE}) AS next_pieces`;
const ENTRIES = `SELECT hash, p.seq, trace, received_at, LENGTH(bytes) AS size
  FROM format1_traces t CROSS JOIN format1_pieces p WHERE p.seq = t.seq AND hash IN (?)`;

type LastPiece = [seq: number, trace: number, entries: number];
/** An entry whose piece is of another trace says that the two were assembled together. */
type Entry = [hash: number, seq: number, trace: number, receivedAt: number, size: number];

/** Pieces that were assembled together. */
interface Group {
  /** In order. */
  readonly seqs: readonly number[];
  readonly receivedAt: number;
  readonly size: number;
}

async function groupsOf(sql: Sql, hashes: readonly number[]): Promise<Group[]> {
  const pieces = new Map<number, Entry[]>();
  const neighbours = new Map<number, number[]>();
  const asked = new Set(hashes);
  for (let wanted = hashes; wanted.length > 0; ) {
    const further: number[] = [];
    for (const entry of await sql.tuples<Entry>(ENTRIES, [wanted])) {
      const [hash, , trace] = entry;
      if (hash === trace) append(pieces, hash, entry);
      else {
        append(neighbours, hash, trace);
        append(neighbours, trace, hash);
        if (asked.size < asked.add(trace).size) further.push(trace);
      }
    }
    wanted = further;
  }
  return connected(hashes, neighbours).map((traces) => {
    const entries = traces.flatMap((trace) => pieces.get(trace) ?? []);
    return {
      seqs: entries.map(([, seq]) => seq).sort((left, right) => left - right),
      receivedAt: entries.reduce((latest, [, , , receivedAt]) => Math.max(latest, receivedAt), 0),
      size: entries.reduce((sum, [, , , , size]) => sum + size, 0),
    };
  });
}

/** Takes items from the front, at least one, for as long as they `fit` with the first and weigh less than `most`. */
function take<Item>(
  items: Item[],
  most: number,
  weightOf: (item: Item) => number,
  fit: (first: Item, item: Item) => boolean = () => true,
): Item[] {
  let count = 0;
  for (let weight = 0; count < items.length && weight < most && fit(items[0] as Item, items[count] as Item); )
    weight += weightOf(items[count++] as Item);
  return items.splice(0, count);
}

export interface Batch {
  readonly receivedAt: number;
  /** Each has the pieces that were assembled together, oldest first. */
  readonly groups: readonly (readonly PieceRow[])[];
}

async function read(sql: Sql, groups: readonly Group[]): Promise<Batch> {
  const text = 'SELECT seq, trace, received_at, bytes FROM format1_pieces WHERE seq IN (?)';
  const rows = await sql.tuples<PieceRow>(text, [groups.flatMap(({ seqs }) => seqs)]);
  const bySeq = new Map(rows.map((row) => [row[0], row]));
  return {
    receivedAt: (groups[0] as Group).receivedAt,
    groups: groups.map(({ seqs }) => seqs.map((seq) => bySeq.get(seq) as PieceRow)),
  };
}

/** The caller deletes the pieces of a batch before it asks for the next. Those of one batch arrived within `spanMs`. */
export async function* batchesOf(sql: Sql, spanMs: number): AsyncGenerator<Batch> {
  // A trace waits for the last of those that it is linked with. If retention has taken the link back, it is left over.
  for (const takesLeftovers of [false, true]) {
    for (let after = 0; ; ) {
      const [window] = await sql.all<{ seq: number | null }>(END_OF_WINDOW, [after]);
      if (!window?.seq) break;
      const lastPieces = await sql.tuples<LastPiece>(LAST_PIECES, [after, window.seq]);
      after = window.seq;
      while (lastPieces.length > 0) {
        const some = take(lastPieces, PIECES_AT_ONCE, ([, , entries]) => entries);
        const [upTo] = some.at(-1) as LastPiece;
        const groups = (
          await groupsOf(
            sql,
            some.map(([, trace]) => trace),
          )
        )
          .filter(({ seqs }) => seqs.length > 0 && (takesLeftovers || (seqs.at(-1) as number) <= upTo))
          .sort((left, right) => left.receivedAt - right.receivedAt);
        const areClose = (first: Group, group: Group) => group.receivedAt - first.receivedAt <= spanMs;
        while (groups.length > 0)
          yield await read(
            sql,
            take(groups, BYTES_AT_ONCE, ({ size }) => size, areClose),
          );
      }
    }
  }
}
