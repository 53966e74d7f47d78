// Content lies apart from the actions, on shelves: one for each few minutes of arrival, dropped whole when it expires.
import { append } from '../actions/multimap.js';
import type { Writer } from '../otlp/wire.js';
import { type ContentRecord, packParcel } from './parcel.js';
import type { Sql } from './sql.js';

/** Where a parcel lies. */
export interface Place {
  /** The `seq` of the piece that began the shelf, so that no shelf's number is ever used again. */
  readonly shelf: number;
  readonly at: number;
  readonly size: number;
}

/** Where the bytes are. Which shelves there are, and how full, is in the table `shelves`. */
export interface Shelves {
  /** The parcels follow each other, on one shelf as in `bytes`. Resolves once they are safe. */
  put(sql: Sql, places: readonly Place[], bytes: Buffer): Promise<void>;
  /** Undefined when it is gone. */
  read(sql: Sql, place: Place): Promise<Buffer | undefined>;
  erase(sql: Sql, place: Place): Promise<void>;
  drop(sql: Sql, shelf: number): Promise<void>;
  /** Takes away what was put for a commit that then failed: no piece leads to it, so erasure would miss it. */
  trim?(sql: Sql): Promise<void>;
}

const MAX_SHELF_MS = 300_000;
const SHELF_WITH_ROOM = 'SELECT * FROM shelves WHERE ends_at = ? AND size < ? LIMIT 1';
const GROW_SHELF = 'ON CONFLICT (shelf) DO UPDATE SET size = excluded.size';

export const shelfSpanMs = (retentionMs: number): number => Math.ceil(Math.min(MAX_SHELF_MS, retentionMs / 4));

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

export interface Unshelved {
  readonly seq: number;
  readonly receivedAt: number;
  readonly reports: readonly ContentRecord[];
  parcel: Place | undefined;
}

/** Stores the content of each piece, and sets its `parcel`. `out` is scratch space. */
export async function shelve(
  sql: Sql,
  shelves: Shelves,
  pieces: readonly Unshelved[],
  limits: { readonly retentionMs: number; readonly shelfBytes: number },
  out: Writer,
): Promise<void> {
  const span = shelfSpanMs(limits.retentionMs);
  const byEnd = new Map<number, Unshelved[]>();
  for (const piece of pieces) append(byEnd, Math.ceil(piece.receivedAt / span) * span, piece);
  for (const [endsAt, together] of byEnd) {
    const [row] = await sql.all<Shelf>(SHELF_WITH_ROOM, [endsAt, limits.shelfBytes]);
    const { shelf, size } = row ?? { shelf: (together[0] as Unshelved).seq, size: 0 };
    out.length = 0;
    const places = together.map((piece) => {
      const start = out.length;
      packParcel(out, piece.reports);
      piece.parcel = { shelf, at: size + start, size: out.length - start };
      return piece.parcel;
    });
    await shelves.put(sql, places, out.finish());
    await sql.insert('shelves', ['shelf', 'ends_at', 'size'], [[shelf, endsAt, size + out.length]], GROW_SHELF);
  }
}
