// The index from session, user and invocation ids to runs. Such ids are random, so one large index would cost a page
// write for each. This one starts afresh every so often, and a query looks into each generation.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { hashText } from '../actions/hash.js';
import { allPeriods, firstSeqOf } from './periods.js';
import type { Sql } from './sql.js';

const GENERATION_SPAN = 2 ** 18;
export const SLICE = 2000;

export const NAME_COLUMNS = ['generation', 'hash', 'seq'];
export const generationOf = (seq: number): number => Math.floor(seq / GENERATION_SPAN);
export const nameRow = (name: string, seq: number): number[] => [generationOf(seq), hashText(name), seq];

/** The further name of the runs that move a session, which are few among its runs. */
export const movesOf = (sessionId: string): string => `\0${sessionId}`;

async function allGenerations(sql: Sql): Promise<number[]> {
  return (await allPeriods(sql)).flatMap(({ period, next_seq }) => {
    const first = generationOf(firstSeqOf(period));
    return Array.from({ length: generationOf(next_seq) - first + 1 }, (_, index) => first + index);
  });
}

/**
 * The numbers of the runs, or else of the reports, that may bear one of the names, in slices, the latest to arrive
 * first. Some may be gone.
 */
export async function* seqsNamed(sql: Sql, names: readonly string[]): AsyncGenerator<number[]> {
  const hashes = names.map((name) => hashText(name));
  const read = (generations: number[], limit: number) =>
    sql.all<{ seq: number }>('SELECT seq FROM names WHERE generation IN (?) AND hash IN (?) LIMIT ?', [
      generations,
      hashes,
      limit,
    ]);
  const generations = await allGenerations(sql);
  const all = await read(generations, SLICE + 1);
  // Most names have a few runs, but a sender may give one to every run.
  for (const generation of all.length > SLICE ? generations.toReversed() : [undefined]) {
    const rows = generation === undefined ? all : await read([generation], Number.MAX_SAFE_INTEGER);
    const seqs = [...new Set(rows.map(({ seq }) => seq))].sort((left, right) => right - left);
    for (let at = 0; at < seqs.length; at += SLICE) {
      yield seqs.slice(at, at + SLICE);
      if (generation !== undefined) await nextTurn();
    }
  }
}
