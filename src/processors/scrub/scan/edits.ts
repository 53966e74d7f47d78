import type { Finding } from '../findings.js';

/** Puts ASCII `text` in the place of the bytes from `start` to `end`. */
export interface Edit {
  start: number;
  end: number;
  readonly text: string;
  readonly finding: Finding;
  /** The edit cannot change how the text around it reads, so the result needs no second scan. */
  isFinal: boolean;
}

export const NO_EDITS: readonly Edit[] = [];

/** Sorts edits and folds each into any that it overlaps. The wider wins, and of two equals the later. */
export function mergeEdits(edits: Edit[]): readonly Edit[] {
  if (edits.every((edit, index) => index === 0 || edit.start > (edits[index - 1] as Edit).end)) return edits;
  const merged: Edit[] = [];
  for (const edit of edits.reverse().sort((left, right) => left.start - right.start || right.end - left.end)) {
    const last = merged.at(-1);
    if (last === undefined || edit.start >= last.end) merged.push(edit);
    else if (edit.end > last.end) {
      last.end = edit.end;
      last.isFinal = false;
    }
  }
  return merged;
}

export function shifted({ start, end, text, finding, isFinal }: Edit, by: number): Edit {
  return { start: start + by, end: end + by, text, finding, isFinal };
}

/** `edits` are in order and do not overlap. */
export function applyEdits(text: string, edits: readonly Edit[]): string {
  let result = '';
  let from = 0;
  for (const edit of edits) {
    result += text.slice(from, edit.start) + edit.text;
    from = edit.end;
  }
  return result + text.slice(from);
}
