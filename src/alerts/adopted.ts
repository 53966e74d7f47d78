// What each collector was last configured with, so that a start knows what is new as a reload does. Collectors that
// share a database change one after the other, and each makes up for what it left out until then.
import type { Sql } from '../ledger/sql.js';

export const ADOPTED_TABLE = `CREATE TABLE IF NOT EXISTS adopted (
  instance TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (instance, kind, id))`;

type Kind = 'destination' | 'window';

export async function lastAdopted(sql: Sql, instance: string, kind: Kind): Promise<Set<string>> {
  const text = 'SELECT id FROM adopted WHERE instance = ? AND kind = ?';
  return new Set((await sql.tuples<[string]>(text, [instance, kind])).flat());
}

export async function noteAdopted(sql: Sql, instance: string, kind: Kind, ids: readonly string[]): Promise<void> {
  await sql.run('DELETE FROM adopted WHERE instance = ? AND kind = ? AND NOT (id IN (?))', [instance, kind, ids]);
  const rows = ids.map((id) => [instance, kind, id]);
  await sql.insert('adopted', ['instance', 'kind', 'id'], rows, 'ON CONFLICT DO NOTHING');
}
