// The index from session, user and invocation ids to runs. Such ids are random, so one large index would cost a page
// write for each. This one starts afresh every so often, and a query looks into each generation.
import { hashText } from '../actions/hash.js';
import { allPeriods, firstSeqOf } from './periods.js';
import type { Sql } from './sql.js';

const GENERATION_SPAN = 2 ** 18;

export const NAME_COLUMNS = ['generation', 'hash', 'seq'];
export const generationOf = (seq: number): number => Math.floor(seq / GENERATION_SPAN);
export const nameRow = (name: string, seq: number): number[] => [generationOf(seq), hashText(name), seq];

export async function allGenerations(sql: Sql): Promise<number[]> {
  return (await allPeriods(sql)).flatMap(({ period, next_seq }) => {
    const first = generationOf(firstSeqOf(period));
    return Array.from({ length: generationOf(next_seq) - first + 1 }, (_, index) => first + index);
  });
}

/** The numbers of the runs, or else of the reports, that may bear one of the names. Some may be gone. */
export async function seqsNamed(sql: Sql, names: readonly string[]): Promise<number[]> {
  const rows = await sql.all<{ seq: number }>('SELECT seq FROM names WHERE generation IN (?) AND hash IN (?)', [
    await allGenerations(sql),
    names.map((name) => hashText(name)),
  ]);
  return rows.map(({ seq }) => seq);
}
