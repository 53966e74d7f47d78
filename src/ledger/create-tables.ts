import type { Database } from './sql.js';

/** Runs `CREATE … IF NOT EXISTS` statements, safely while other collectors start or commit. */
export async function createTables(database: Database, statements: readonly string[]): Promise<void> {
  // PostgreSQL locks a table even for an index that exists. A transaction that holds two such locks can deadlock.
  for (const statement of statements) {
    await database.transaction(async (sql) => {
      await sql.lock(['schema:']);
      await sql.run(statement);
    });
  }
}
