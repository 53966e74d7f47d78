// A trace is assembled whole with each commit that adds to it, so one that never ends would slow everything down.
// Past a size, it goes on in a further volume, which is a dossier of its own. The sender's time says which volume a
// report belongs to, so a resend still meets its first copy.
import { append } from '../actions/multimap.js';
import type { Trace } from '../actions/report.js';
import { ALL_ENTRIES, type Sql } from './sql.js';

export const VOLUME_REPORTS = 50_000;
export const VOLUME_COLUMNS = ['trace', 'ends_at'];

/** For those of the traces that have full volumes, when each of these ends, in order. */
export async function volumeEnds(sql: Sql, hashes: readonly number[]): Promise<Map<number, number[]>> {
  const ends = new Map<number, number[]>();
  if ((await sql.all('SELECT 1 FROM volumes LIMIT 1')).length === 0) return ends;
  const rows = await sql.all<{ trace: number; ends_at: number }>(
    'SELECT trace, ends_at FROM volumes WHERE trace IN (?) ORDER BY ends_at',
    [hashes],
  );
  for (const { trace, ends_at } of rows) append(ends, trace, ends_at);
  return ends;
}

/** The hashes under which the volumes of these traces are stored. */
export async function volumeHashes(sql: Sql, hashes: readonly number[]): Promise<number[]> {
  const ends = await volumeEnds(sql, hashes);
  return hashes.flatMap((hash) => [hash, ...(ends.get(hash) ?? []).map((_, index) => hash + index + 1)]);
}

/** Forgets the volumes of the traces of which nothing is left. */
export async function pruneVolumes(sql: Sql): Promise<void> {
  for (const { trace } of await sql.all<{ trace: number }>('SELECT DISTINCT trace FROM volumes')) {
    const entries = await sql.lookUp('traces', await volumeHashes(sql, [trace]), ALL_ENTRIES);
    const left = await sql.all('SELECT 1 FROM pieces WHERE seq IN (?) LIMIT 1', [entries.map(({ seq }) => seq)]);
    if (left.length === 0) await sql.run('DELETE FROM volumes WHERE trace = ?', [trace]);
  }
}

/** The hash that the trace's id has. */
export const ownHash = ({ hash, volume }: Trace): number => hash - volume;

export const inVolume = (trace: Trace, volume: number): Trace => ({
  id: trace.id,
  hash: ownHash(trace) + volume,
  volume,
});
