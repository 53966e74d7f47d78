// Ids as hex text.
import { SPAN_ID_BYTES, TRACE_ID_BYTES } from '../../otlp/fields.js';

/** Sixteen hex digits without a call into Node, which would cost more than all else that is read of a span. */
const HEX = Buffer.from('0123456789abcdef');
const high = (byte: number): number => HEX[(byte >>> 4) & 15] as number;
const low = (byte: number): number => HEX[byte & 15] as number;

function hexId(a: number, b: number): string {
  if ((a | b) === 0) return '';
  // biome-ignore format: one row for each word
  return String.fromCharCode(
    high(a >>> 24), low(a >>> 24), high(a >>> 16), low(a >>> 16), high(a >>> 8), low(a >>> 8), high(a), low(a),
    high(b >>> 24), low(b >>> 24), high(b >>> 16), low(b >>> 16), high(b >>> 8), low(b >>> 8), high(b), low(b),
  );
}

export const spanIdAt = (view: DataView, at: number): string =>
  hexId(view.getInt32(at), view.getInt32(at + SPAN_ID_BYTES / 2));

/** Most spans have the parent of the span before them. */
const lastParent = { a: 0, b: 0, id: '' };

export function parentIdAt(view: DataView, at: number): string {
  const a = view.getInt32(at);
  const b = view.getInt32(at + SPAN_ID_BYTES / 2);
  if (a !== lastParent.a || b !== lastParent.b) {
    lastParent.a = a;
    lastParent.b = b;
    lastParent.id = hexId(a, b);
  }
  return lastParent.id;
}

export const traceIdAt = (view: DataView, at: number): string =>
  Buffer.from(view.buffer, view.byteOffset + at, TRACE_ID_BYTES).toString('hex');
