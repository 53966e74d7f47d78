// A dossier is all that is stored of one trace, or of a few traces that report the same call. It is what is assembled.
import { type AssembledRun, assemble } from '../actions/assemble.js';
import { append } from '../actions/multimap.js';
import type { Pricer } from '../actions/price.js';
import { billFor } from './bills.js';
import { type Piece, type PieceRow, readPieces, reportsOf, toPiece } from './pieces.js';
import { ALL_ENTRIES, type Sql } from './sql.js';

export interface Dossier {
  /** Oldest first. */
  readonly pieces: readonly Piece[];
  readonly runs: readonly AssembledRun[];
}

/** A stored piece: its row, or what was made of that if it is kept in memory. */
interface Found {
  readonly seq: number;
  readonly trace: number;
  readonly held: PieceRow | Piece;
}

/** A dossier that is found but not yet opened, which takes little memory. Oldest first. */
export type Folder = readonly Found[];

/** Smaller dossiers are read again more quickly than they are worth keeping. */
export const MIN_CACHED_REPORTS = 200;
const MAX_CACHED_REPORTS = 60_000;

export const assemblePieces = (pieces: readonly Piece[], price: Pricer, newBills: number[] = []): AssembledRun[] =>
  assemble(reportsOf(pieces), billFor(pieces, price, newBills));

export const pieceOf = ({ held }: Found): Piece => ('reports' in held ? held : toPiece(held));

const sizeOf = ({ pieces }: Dossier): number => pieces.reduce((size, piece) => size + piece.reports.length, 0);

/** All that can be reached from `first`. */
export function familyOf(first: number, linked: ReadonlyMap<number, readonly number[]>): Set<number> {
  const family = new Set([first]);
  for (const member of family) for (const next of linked.get(member) ?? []) family.add(next);
  return family;
}

/** Reads dossiers, and keeps the large ones that were used last, since a long run comes back with every commit. */
export class Dossiers {
  /** By the first piece's number. Pieces never change, so an entry holds while the database lists the same ones. */
  private readonly cache = new Map<number, Dossier>();
  private readonly cachedPieces = new Map<number, Piece>();
  private cachedReports = 0;

  constructor(private readonly price: Pricer) {}

  /** By the hash of each trace that is stored, and of the traces that it is linked with. */
  async find(sql: Sql, hashes: readonly number[]): Promise<Map<number, Folder>> {
    const folders = new Map<number, Found[]>();
    const linked = new Map<number, number[]>();
    const asked = new Set(hashes);
    for (let wanted = [...asked]; wanted.length > 0; ) {
      const entries = (await sql.lookUp('traces', wanted, ALL_ENTRIES)).reverse();
      const pieces = await this.fetch(sql, entries);
      wanted = [];
      for (const { hash, seq } of entries) {
        const piece = pieces.get(seq);
        if (piece?.trace === hash) append(folders, hash, piece);
        else if (piece) {
          append(linked, hash, piece.trace);
          append(linked, piece.trace, hash);
          if (asked.size < asked.add(piece.trace).size) wanted.push(piece.trace);
        }
      }
    }
    const joined = new Set<number>();
    for (const hash of linked.keys()) {
      if (joined.has(hash)) continue;
      const family = [...familyOf(hash, linked)];
      const folder = family.flatMap((member) => folders.get(member) ?? []).sort((left, right) => left.seq - right.seq);
      for (const member of family) {
        joined.add(member);
        if (folder.length > 0) folders.set(member, folder);
      }
    }
    return folders;
  }

  open(folder: Folder): Dossier {
    const cached = this.cache.get((folder[0] as Found).seq);
    if (cached?.pieces.length === folder.length && cached.pieces.at(-1)?.seq === folder.at(-1)?.seq) return cached;
    const pieces = folder.map(pieceOf);
    const dossier = { pieces, runs: assemblePieces(pieces, this.price) };
    this.keep(dossier);
    return dossier;
  }

  /** Finds and opens. Traces of one dossier share it. */
  async load(sql: Sql, hashes: readonly number[]): Promise<Map<number, Dossier>> {
    const folders = await this.find(sql, hashes);
    const dossiers = new Map([...new Set(folders.values())].map((folder) => [folder, this.open(folder)]));
    return new Map([...folders].map(([hash, folder]) => [hash, dossiers.get(folder) as Dossier]));
  }

  /** Only for what is committed. */
  keep(dossier: Dossier): void {
    const size = sizeOf(dossier);
    if (size < MIN_CACHED_REPORTS) return;
    const key = (dossier.pieces[0] as Piece).seq;
    this.forget(key);
    for (const oldest of this.cache.keys()) if (this.cachedReports + size > MAX_CACHED_REPORTS) this.forget(oldest);
    this.cache.set(key, dossier);
    for (const piece of dossier.pieces) this.cachedPieces.set(piece.seq, piece);
    this.cachedReports += size;
  }

  clear(): void {
    for (const key of this.cache.keys()) this.forget(key);
  }

  /** Those of the pieces that are still there. */
  private async fetch(sql: Sql, entries: readonly { seq: number }[]): Promise<Map<number, Found>> {
    const kept = new Map<number, Piece>();
    const missing: number[] = [];
    for (const { seq } of entries) {
      const piece = this.cachedPieces.get(seq);
      if (piece) kept.set(seq, piece);
      else missing.push(seq);
    }
    const found = new Map<number, Found>();
    for (const row of missing.length > 0 ? await readPieces(sql, missing) : []) {
      found.set(row[0], { seq: row[0], trace: row[1], held: row });
    }
    if (kept.size === 0) return found;
    const text = 'SELECT seq, trace FROM pieces WHERE seq IN (?)';
    for (const [seq, trace] of await sql.tuples<[number, number]>(text, [[...kept.keys()]])) {
      found.set(seq, { seq, trace, held: kept.get(seq) as Piece });
    }
    return found;
  }

  private forget(key: number): void {
    const dossier = this.cache.get(key);
    if (!dossier) return;
    this.cachedReports -= sizeOf(dossier);
    this.cache.delete(key);
    for (const { seq } of dossier.pieces) this.cachedPieces.delete(seq);
  }
}
