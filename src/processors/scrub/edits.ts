import type { Finding } from './findings.js';

/** Puts ASCII `text` in the place of the bytes from `start` to `end`. */
export interface Edit {
  start: number;
  end: number;
  text: string;
  readonly finding: Finding;
  /** The edit cannot change how the text around it reads, so the result needs no second look. */
  settled: boolean;
}

/** Sorts edits and folds each into any that it overlaps. The wider wins, and of two equals the later. */
export function mergeEdits(edits: Edit[]): Edit[] {
  if (edits.length < 2) return edits;
  const merged: Edit[] = [];
  for (const edit of edits.reverse().sort((left, right) => left.start - right.start || right.end - left.end)) {
    const last = merged.at(-1);
    if (last === undefined || edit.start >= last.end) merged.push(edit);
    else if (edit.end > last.end) {
      last.end = edit.end;
      last.settled = false;
    }
  }
  return merged;
}

export const shiftEdits = (edits: readonly Edit[], by: number): Edit[] =>
  edits.map(({ start, end, text, finding, settled }) => ({ start: start + by, end: end + by, text, finding, settled }));

/** `edits` are in order and do not overlap. The result is written to `spare` if it fits. */
export function applyEdits(bytes: Buffer, start: number, end: number, edits: readonly Edit[], spare?: Buffer): Buffer {
  let size = end - start;
  for (const edit of edits) size += edit.text.length - (edit.end - edit.start);
  const result = spare !== undefined && size <= spare.length ? spare.subarray(0, size) : Buffer.allocUnsafe(size);
  let from = start;
  let to = 0;
  for (const edit of edits) {
    to += bytes.copy(result, to, from, edit.start);
    for (let index = 0; index < edit.text.length; index++) result[to++] = edit.text.charCodeAt(index);
    from = edit.end;
  }
  bytes.copy(result, to, from, end);
  return result;
}
