import { copyBytes, type Source } from '../../otlp/source.js';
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

function areInOrder(edits: readonly Edit[]): boolean {
  let reached = -1;
  for (const { start, end } of edits) {
    if (start <= reached) return false;
    reached = end;
  }
  return true;
}

/** Sorts edits and folds each into any that it overlaps. The wider wins, and of two equals the later. */
export function mergeEdits(edits: Edit[]): Edit[] {
  if (areInOrder(edits)) return edits;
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

/** Copies of the edits from `first` on, each moved `by` so many bytes. */
export function shifted(edits: readonly Edit[], by: number, first = 0): Edit[] {
  const copies = edits.slice(first);
  for (let index = 0; index < copies.length; index++) {
    const { start, end, text, finding, settled } = copies[index] as Edit;
    copies[index] = { start: start + by, end: end + by, text, finding, settled };
  }
  return copies;
}

export function editedSize(size: number, edits: readonly Edit[]): number {
  let result = size;
  for (const edit of edits) result += edit.text.length - (edit.end - edit.start);
  return result;
}

/** Writes the edited text to `target`, from `at` on. `edits` are in order and do not overlap. */
export function applyEdits(
  source: Source,
  start: number,
  end: number,
  edits: readonly Edit[],
  target: Source,
  at: number,
): void {
  const { bytes } = target;
  let from = start;
  let to = at;
  for (const edit of edits) {
    to = copyBytes(source.view, from, edit.start, target, to);
    const { text } = edit;
    for (let index = 0; index < text.length; index++) bytes[to++] = text.charCodeAt(index);
    from = edit.end;
  }
  copyBytes(source.view, from, end, target, to);
}
