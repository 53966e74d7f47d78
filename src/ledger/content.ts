// Content lies apart from the actions, on shelves: one for each few minutes of arrival, dropped whole when it expires.
import type { Sql } from './sql.js';

export interface Place {
  /** The `seq` of the piece that began the shelf, so that no shelf's number is ever used again. */
  readonly shelf: number;
  readonly at: number;
}

/** The content of one piece. */
export interface Parcel extends Place {
  readonly records: readonly Buffer[];
}

/** Where the bytes are. Which shelves there are, and how full, is in the table `shelves`. */
export interface Shelves {
  /** The parcels follow each other on one shelf. Resolves once they are safe. */
  put(sql: Sql, parcels: readonly Parcel[]): Promise<void>;
  /** Undefined when it is gone. `offset` counts from the parcel's beginning. */
  read(sql: Sql, parcel: Place, offset: number, size: number): Promise<Buffer | undefined>;
  erase(sql: Sql, parcel: Place, size: number): Promise<void>;
  drop(sql: Sql, shelf: number): Promise<void>;
  /** Takes away what was put for a commit that then failed: no piece leads to it, so erasure would miss it. */
  trim?(sql: Sql): Promise<void>;
}

const MAX_SHELF_MS = 300_000;

export const shelfSpanMs = (retentionMs: number): number => Math.ceil(Math.min(MAX_SHELF_MS, retentionMs / 4));

export const sizeOf = (records: readonly Buffer[]): number => records.reduce((size, { length }) => size + length, 0);

export interface Shelf {
  readonly shelf: number;
  /** All on it was received in the span before this time. */
  readonly ends_at: number;
  readonly size: number;
}

export const allShelves = (sql: Sql): Promise<Shelf[]> =>
  sql.all<Shelf>('SELECT * FROM shelves ORDER BY ends_at, shelf');

export async function dropShelf(sql: Sql, shelves: Shelves, shelf: number): Promise<void> {
  await shelves.drop(sql, shelf);
  await sql.run('DELETE FROM shelves WHERE shelf = ?', [shelf]);
}

/** Stores the records of each piece, and says where. */
export async function shelve(
  sql: Sql,
  shelves: Shelves,
  pieces: readonly { readonly seq: number; readonly receivedAt: number; readonly records: readonly Buffer[] }[],
  limits: { readonly retentionMs: number; readonly shelfBytes: number },
): Promise<Parcel[]> {
  const span = shelfSpanMs(limits.retentionMs);
  const filling = new Map<number, { shelf: number; size: number; parcels: Parcel[] }>();
  const parcels: Parcel[] = [];
  for (const { seq, receivedAt, records } of pieces) {
    const endsAt = Math.ceil(receivedAt / span) * span;
    let state = filling.get(endsAt);
    if (!state) {
      const [row] = await sql.all<Shelf>('SELECT * FROM shelves WHERE ends_at = ? AND size < ? LIMIT 1', [
        endsAt,
        limits.shelfBytes,
      ]);
      state = { shelf: row?.shelf ?? seq, size: row?.size ?? 0, parcels: [] };
      filling.set(endsAt, state);
    }
    const parcel = { shelf: state.shelf, at: state.size, records };
    state.size += sizeOf(records);
    state.parcels.push(parcel);
    parcels.push(parcel);
  }
  for (const state of filling.values()) await shelves.put(sql, state.parcels);
  await sql.insert(
    'shelves',
    ['shelf', 'ends_at', 'size'],
    [...filling].map(([endsAt, { shelf, size }]) => [shelf, endsAt, size]),
    'ON CONFLICT (shelf) DO UPDATE SET size = excluded.size',
  );
  return parcels;
}
