// A column's values as an array in PostgreSQL's binary format, so that neither side turns numbers into text.
import type { Column, ColumnType } from '../columns.js';
import { toText } from './sql.js';

const ELEMENT_OIDS: Readonly<Record<ColumnType, number>> = { name: 25, text: 25, integer: 20, real: 701 };
const HEADER_BYTES = 20;
const NULL = -1;
const MAX_UTF8_BYTES = 3;

type Value = string | number | undefined;

const mostBytes = (value: Value): number => 4 + (typeof value === 'string' ? MAX_UTF8_BYTES * value.length : 8);

function putInteger(view: DataView, at: number, value: number): void {
  view.setInt32(at, Math.floor(value / 2 ** 32));
  view.setUint32(at + 4, Math.floor(value));
}

/** Undefined when no row has a value. */
export function toArray<Row>({ type, of }: Column<Row>, rows: readonly Row[]): Buffer | undefined {
  const values = rows.map(of);
  if (values.every((value) => value === undefined)) return undefined;
  const bytes = Buffer.allocUnsafe(values.reduce((size: number, value) => size + mostBytes(value), HEADER_BYTES));
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  // One dimension, which may hold NULLs; the elements' type; their count; and the first index.
  for (const [index, word] of [1, 1, ELEMENT_OIDS[type], values.length, 1].entries()) view.setInt32(4 * index, word);
  let at = HEADER_BYTES;
  for (const value of values) {
    let size = 8;
    if (value === undefined) size = NULL;
    else if (typeof value === 'string') size = bytes.write(toText(value), at + 4);
    else if (type === 'integer') putInteger(view, at + 4, value);
    else view.setFloat64(at + 4, value);
    view.setInt32(at, size);
    at += 4 + Math.max(size, 0);
  }
  return bytes.subarray(0, at);
}
