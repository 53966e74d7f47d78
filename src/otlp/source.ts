/** Bytes with a view on them, for reading and writing them several at a time. */
export interface Source {
  readonly bytes: Buffer;
  readonly view: DataView;
}

const WORD_BYTES = 4;
/** Up to here a loop beats a native copy, which needs an object for the part that it copies. */
const LOOPED_COPY_BYTES = 128;

/** For a buffer whose owner keeps the result. */
export const sourceOf = (bytes: Buffer): Source => ({
  bytes,
  view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
});

let newer = sourceOf(Buffer.alloc(0));
let older = newer;

/** For a caller's buffer. Walkers stay on one for thousands of calls, with a glance at another, so two are kept. */
export function sourceFor(bytes: Buffer): Source {
  if (bytes === newer.bytes) return newer;
  if (bytes === older.bytes) return older;
  older = newer;
  newer = sourceOf(bytes);
  return newer;
}

export const viewOf = (bytes: Buffer): DataView => sourceFor(bytes).view;

export const partOf = (view: DataView, start: number, end: number): Uint8Array =>
  new Uint8Array(view.buffer, view.byteOffset + start, end - start);

/** Returns where the copy ends in `target`. */
export function copyBytes(source: DataView, start: number, end: number, target: Source, at: number): number {
  if (end - start > LOOPED_COPY_BYTES) {
    target.bytes.set(partOf(source, start, end), at);
    return at + end - start;
  }
  const { view } = target;
  let from = start;
  let to = at;
  for (; from + 2 * WORD_BYTES <= end; from += 2 * WORD_BYTES, to += 2 * WORD_BYTES) {
    view.setInt32(to, source.getInt32(from, true), true);
    view.setInt32(to + WORD_BYTES, source.getInt32(from + WORD_BYTES, true), true);
  }
  for (; from < end; from++, to++) view.setUint8(to, source.getUint8(from));
  return to;
}
