// A column's values as the bodies of Parquet pages. A table in memory is nearly in this form already.
import { NULL_CODE, type Numbers, type Texts } from './table.js';
import { pushVarint } from './thrift.js';

const LENGTH_BYTES = 4;
const NUMBER_BYTES = 8;
const WORD_RANGE = 2 ** 32;
/** Values are bit-packed in groups of eight. */
const GROUP = 8;
const MAX_ASCII = 0x7f;
/** Up to here a loop beats a call into Node. */
const MAX_LOOPED_TEXT = 40;

export interface Pages {
  readonly dictionary?: { readonly count: number; readonly body: Buffer };
  readonly data: Buffer;
  readonly nulls: number;
}

function varint(value: number): number[] {
  const bytes: number[] = [];
  pushVarint(bytes, value);
  return bytes;
}

const packedRunOf = (count: number): number[] => varint(2 * Math.ceil(count / GROUP) + 1);

/** Which rows have a value. `present` has a bit for each row. */
function levelsOf(present: Buffer, rows: number, values: number): Buffer {
  const isUniform = values === 0 || values === rows;
  const runs = isUniform
    ? Buffer.from([...varint(2 * rows), Number(values > 0)])
    : Buffer.concat([Buffer.from(packedRunOf(rows)), present]);
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32LE(runs.length);
  return Buffer.concat([length, runs]);
}

export function numberPages({ values, type }: Numbers, rows: Uint32Array): Pages {
  const present = Buffer.alloc(Math.ceil(rows.length / GROUP));
  let count = 0;
  for (let index = 0; index < rows.length; index++) {
    if (Number.isNaN(values[rows[index] as number])) continue;
    (present[index >> 3] as number) |= 1 << (index & 7);
    count++;
  }
  const levels = levelsOf(present, rows.length, count);
  const data = Buffer.allocUnsafeSlow(levels.length + count * NUMBER_BYTES);
  const view = new DataView(data.buffer);
  const isReal = type === 'real';
  for (let index = 0, at = levels.copy(data); at < data.length; index++) {
    const value = values[rows[index] as number] as number;
    if (Number.isNaN(value)) continue;
    if (isReal) view.setFloat64(at, value, true);
    else {
      view.setInt32(at, value, true);
      view.setInt32(at + NUMBER_BYTES / 2, Math.floor(value / WORD_RANGE), true);
    }
    at += NUMBER_BYTES;
  }
  return { data, nulls: rows.length - count };
}

/** Returns how many bytes it took. */
function putText(bytes: Buffer, at: number, text: string): number {
  if (text.length > MAX_LOOPED_TEXT) return bytes.write(text, at);
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > MAX_ASCII) return bytes.write(text, at);
    bytes[at + index] = code;
  }
  return text.length;
}

/** Each text behind its length, and all behind `prefix`. */
function plainTexts(texts: readonly string[], prefix: Buffer): Buffer {
  // A UTF-16 unit takes up to three bytes. Memory that is never written costs nothing.
  const bytes = Buffer.allocUnsafeSlow(
    texts.reduce((size, text) => size + LENGTH_BYTES + 3 * text.length, prefix.length),
  );
  const view = new DataView(bytes.buffer);
  let at = prefix.copy(bytes);
  for (const text of texts) {
    const size = putText(bytes, at + LENGTH_BYTES, text);
    view.setUint32(at, size, true);
    at += LENGTH_BYTES + size;
  }
  return bytes.subarray(0, at);
}

/** In whole bytes, which compress better than bits. */
function packedCodes(codes: Uint32Array, distinct: number, levels: Buffer): Buffer {
  const width = Math.max(1, Math.ceil(Math.log2(distinct) / 8));
  const prefix = Buffer.concat([levels, Buffer.from([8 * width, ...packedRunOf(codes.length)])]);
  const bytes = Buffer.alloc(prefix.length + GROUP * Math.ceil(codes.length / GROUP) * width);
  for (let index = 0, at = prefix.copy(bytes); index < codes.length; index++) {
    for (let byte = 0; byte < width; byte++) bytes[at++] = (codes[index] as number) >>> (8 * byte);
  }
  return bytes;
}

/** Only the texts of these rows are written, so none of an erased or superseded row is. */
export function textPages({ codes, texts, type }: Texts, rows: Uint32Array): Pages {
  const present = Buffer.alloc(Math.ceil(rows.length / GROUP));
  const isNamed = type === 'name' && texts.length > 1;
  /** For each code, its place in `used` plus one. */
  const places = new Uint32Array(isNamed ? texts.length : 0);
  const written = new Uint32Array(isNamed ? rows.length : 0);
  const used: string[] = [];
  let count = 0;
  for (let index = 0; index < rows.length && texts.length > 1; index++) {
    const code = codes[rows[index] as number] as number;
    if (code === NULL_CODE) continue;
    (present[index >> 3] as number) |= 1 << (index & 7);
    if (isNamed) {
      places[code] ||= used.push(texts[code] as string);
      written[count] = (places[code] as number) - 1;
    } else used.push(texts[code] as string);
    count++;
  }
  const levels = levelsOf(present, rows.length, count);
  const nulls = rows.length - count;
  if (!isNamed || count === 0) return { data: plainTexts(used, levels), nulls };
  const dictionary = { count: used.length, body: plainTexts(used, Buffer.alloc(0)) };
  return { dictionary, data: packedCodes(written.subarray(0, count), used.length, levels), nulls };
}
