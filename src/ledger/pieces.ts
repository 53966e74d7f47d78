// The table `pieces`: the reports that one commit brought for one trace. They are the record; all else is derived.
import { readReports } from '../actions/digest/read.js';
import type { Report } from '../actions/report.js';
import { viewOf } from '../otlp/source.js';
import type { Place } from './content.js';
import { NUMBER_BYTES, unpackNumbers, writeNumbers } from './numbers.js';
import type { Sql } from './sql.js';

export interface Piece {
  /** That of its first report. */
  readonly seq: number;
  readonly receivedAt: number;
  readonly digest: Buffer;
  readonly reports: readonly Report[];
  /** The prices that its commit set, as triples of a report's `seq`, the usage that was priced, and USD or NaN. */
  readonly bills: readonly number[];
  readonly parcel: Place | undefined;
}

/** `bytes` holds how many numbers of bills there are, the parcel's place or zeros, the bills, and the digest. */
export type PieceRow = readonly [seq: number, trace: number, receivedAt: number, bytes: Buffer];

const COLUMNS = ['seq', 'trace', 'received_at', 'bytes'];
const PARCEL_AT = 4;
const BILLS_AT = PARCEL_AT + 3 * NUMBER_BYTES;
const NO_PARCEL = [0, 0, 0];
/** The rows of a commit are made in memory that is used again, unless they are larger. */
const SCRATCH_BYTES = 1 << 20;

const sizeOf = ({ bills, digest }: Piece): number => BILLS_AT + bills.length * NUMBER_BYTES + digest.length;

export const traceOf = ({ reports }: Piece): Report['trace'] => (reports[0] as Report).trace;

/** Its calls must not overlap. */
export function createPieceSaver(): (sql: Sql, pieces: readonly Piece[]) => Promise<void> {
  const scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  return (sql, pieces) => {
    const size = pieces.reduce((sum, piece) => sum + sizeOf(piece), 0);
    const bytes = size > SCRATCH_BYTES ? Buffer.allocUnsafeSlow(size) : scratch;
    const view = viewOf(bytes);
    let end = 0;
    const rows = pieces.map((piece): PieceRow => {
      const { parcel, bills, digest } = piece;
      const start = end;
      end += sizeOf(piece);
      view.setUint32(start, bills.length, true);
      writeNumbers(view, start + PARCEL_AT, parcel ? [parcel.shelf, parcel.at, parcel.size] : NO_PARCEL);
      writeNumbers(view, start + BILLS_AT, bills);
      bytes.set(digest, end - digest.length);
      return [piece.seq, traceOf(piece).hash, Math.floor(piece.receivedAt), bytes.subarray(start, end)];
    });
    return sql.insert('pieces', COLUMNS, rows);
  };
}

export const readPieces = (sql: Sql, seqs: readonly number[]): Promise<PieceRow[]> =>
  sql.tuples(`SELECT ${COLUMNS.join()} FROM pieces WHERE seq IN (?)`, [seqs]);

export function parcelIn(bytes: Buffer): Place | undefined {
  const [shelf = 0, at = 0, size = 0] = unpackNumbers(bytes, PARCEL_AT, BILLS_AT);
  return size > 0 ? { shelf, at, size } : undefined;
}

export function toPiece([seq, trace, receivedAt, bytes]: PieceRow): Piece {
  const digestAt = BILLS_AT + viewOf(bytes).getUint32(0, true) * NUMBER_BYTES;
  const reports = readReports(bytes, digestAt, bytes.length, trace);
  for (let index = 0; index < reports.length; index++) (reports[index] as Report).seq = seq + index;
  const bills = unpackNumbers(bytes, BILLS_AT, digestAt);
  return { seq, receivedAt, digest: bytes.subarray(digestAt), reports, bills, parcel: parcelIn(bytes) };
}

export function reportsOf(pieces: readonly Piece[]): readonly Report[] {
  if (pieces.length === 1) return (pieces[0] as Piece).reports;
  const reports: Report[] = [];
  for (const piece of pieces) for (const report of piece.reports) reports.push(report);
  return reports;
}
