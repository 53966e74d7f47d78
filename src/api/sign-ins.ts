// The browsers that are signed in. They are kept in the ledger's database, so that every collector of a cluster knows
// of a sign-in and of its end.
import { randomBytes } from 'node:crypto';
import { createTables } from '../ledger/create-tables.js';
import type { Database } from '../ledger/sql.js';
import { digestOf } from '../net/tokens.js';

export const SIGN_IN_MS = 12 * 3_600_000;
const SECRET_BYTES = 32;
/** Past this, a token's oldest sign-ins end. */
const MAX_FOR_A_TOKEN = 1000;

export const createSignInTable = (database: Database): Promise<void> =>
  createTables(database, [
    'CREATE TABLE IF NOT EXISTS sign_ins (secret TEXT PRIMARY KEY, token TEXT NOT NULL, ends_at BIGINT NOT NULL)',
  ]);

/** The table holds digests only. */
export interface SignIns {
  /** Gives the secret for the cookie. */
  begin(token: string): Promise<string>;
  /** The digest of the token that it stands for. */
  find(secret: string): Promise<string | undefined>;
  end(secret: string): Promise<void>;
}

export async function openSignIns(database: Database, now: () => number): Promise<SignIns> {
  await createSignInTable(database);
  return {
    async begin(token) {
      const secret = randomBytes(SECRET_BYTES).toString('hex');
      await database.run(
        `DELETE FROM sign_ins WHERE ends_at <= ? OR secret IN (
          SELECT secret FROM sign_ins WHERE token = ? ORDER BY ends_at DESC LIMIT ${MAX_FOR_A_TOKEN} OFFSET ${MAX_FOR_A_TOKEN})`,
        [Math.floor(now()), digestOf(token)],
      );
      const row = [digestOf(secret), digestOf(token), Math.floor(now() + SIGN_IN_MS)];
      await database.insert('sign_ins', ['secret', 'token', 'ends_at'], [row]);
      return secret;
    },
    async find(secret) {
      const text = 'SELECT token FROM sign_ins WHERE secret = ? AND ends_at > ?';
      return (await database.all<{ token: string }>(text, [digestOf(secret), Math.floor(now())]))[0]?.token;
    },
    async end(secret) {
      await database.run('DELETE FROM sign_ins WHERE secret = ?', [digestOf(secret)]);
      await database.sync();
    },
  };
}
