// Thrift's compact protocol, as far as Parquet's headers need it.

/** A number is an i32 and a bigint an i64. A struct has its fields by their ids, which may lie at most 15 apart. */
export type Value = number | bigint | string | Buffer | readonly Value[] | Struct;
export type Struct = { readonly [id: number]: Value | undefined };

const TYPE = { i32: 5, i64: 6, binary: 8, list: 9, struct: 12 } as const;
const LONG_LIST = 15;
const STOP = 0;

function typeOf(value: Value | undefined): number {
  if (typeof value === 'number') return TYPE.i32;
  if (typeof value === 'bigint') return TYPE.i64;
  if (typeof value === 'string' || Buffer.isBuffer(value)) return TYPE.binary;
  return Array.isArray(value) ? TYPE.list : TYPE.struct;
}

export function pushVarint(out: number[], value: number): void {
  let rest = value;
  for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) out.push((rest % 0x80) | 0x80);
  out.push(rest);
}

function push(out: number[], value: Value): void {
  // No number here is negative, so its zigzag form is its double.
  if (typeof value === 'number' || typeof value === 'bigint') pushVarint(out, 2 * Number(value));
  else if (typeof value === 'string' || Buffer.isBuffer(value)) {
    pushVarint(out, Buffer.byteLength(value));
    out.push(...Buffer.from(value));
  } else if (Array.isArray(value)) {
    out.push((Math.min(value.length, LONG_LIST) << 4) | typeOf(value[0]));
    if (value.length >= LONG_LIST) pushVarint(out, value.length);
    for (const item of value) push(out, item);
  } else pushStruct(out, value as Struct);
}

function pushStruct(out: number[], struct: Struct): void {
  let lastId = 0;
  for (const [id, value] of Object.entries(struct)) {
    if (value === undefined) continue;
    out.push(((Number(id) - lastId) << 4) | typeOf(value));
    push(out, value);
    lastId = Number(id);
  }
  out.push(STOP);
}

export function encodeStruct(struct: Struct): Buffer {
  const out: number[] = [];
  pushStruct(out, struct);
  return Buffer.from(out);
}
