// The index from session, user and invocation ids to runs.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { hashText } from '../actions/hash.js';
import type { Sql } from './sql.js';

const SLICE = 2000;

/** The further name of the runs that move a session, which are few among its runs. */
export const movesOf = (sessionId: string): string => `\0${sessionId}`;

/**
 * The numbers of the runs, or else of the reports, that may bear one of the names, in slices, the latest to arrive
 * first. Some may be gone.
 */
export async function* seqsNamed(sql: Sql, names: readonly string[]): AsyncGenerator<number[]> {
  const hashes = [...new Set(names.map((name) => hashText(name)))];
  // Most names have a few runs, but a sender may give one to every run.
  for (let before = Number.MAX_SAFE_INTEGER; ; await nextTurn()) {
    const entries = await sql.lookUp('names', hashes, { before, limit: SLICE });
    if (entries.length > 0) yield [...new Set(entries.map(({ seq }) => seq))];
    const last = entries[SLICE - 1];
    if (!last) return;
    before = last.seq;
  }
}
