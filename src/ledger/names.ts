// The index from session, user and invocation ids to runs.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { hashText } from '../otlp/hash.js';
import type { IndexName, Sql } from './sql.js';

const SLICE = 2000;

/** A look-up may pass over all that one generation has of a name, so each takes in more than the last. */
const MAX_LOOK_UP = 64 * SLICE;

/**
 * The numbers of the runs, or else of the reports, that may bear one of the names, in slices, the latest to arrive
 * first. Some may be gone.
 */
export async function* seqsNamed(
  sql: Sql,
  names: readonly string[],
  index: IndexName = 'names',
): AsyncGenerator<number[]> {
  const hashes = [...new Set(names.map((name) => hashText(name)))];
  // Most names have a few runs, but a sender may give one to every run.
  let before = Number.MAX_SAFE_INTEGER;
  for (let limit = SLICE; ; limit = Math.min(4 * limit, MAX_LOOK_UP)) {
    const entries = await sql.lookUp(index, hashes, { before, limit });
    const seqs = [...new Set(entries.map(({ seq }) => seq))];
    for (let at = 0; at < seqs.length; at += SLICE) {
      yield seqs.slice(at, at + SLICE);
      if (entries.length >= SLICE) await nextTurn();
    }
    const last = entries[limit - 1];
    if (!last) return;
    before = last.seq;
  }
}
