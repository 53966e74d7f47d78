import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectAnswersOfFormat1, readFixture, startOn, upgradeSuite } from '../stored/upgrade.js';
import { type Postgres, postgresPrograms, startPostgres } from './postgres.js';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

async function databaseOfFormat1() {
  const url = await postgres.createDatabase();
  const psql = join(await postgresPrograms(), 'psql');
  execFileSync(psql, ['--no-psqlrc', '-q1v', 'ON_ERROR_STOP=1', '-f', '-', url], {
    input: readFixture('postgres.sql'),
  });
  return { postgres: url };
}

upgradeSuite(databaseOfFormat1, async () => ({ postgres: await postgres.createDatabase() }));

test('of collectors that start at once, one upgrades and the others wait for it', async () => {
  const storage = await databaseOfFormat1();
  const collectors = await Promise.all([1, 2, 3].map(() => startOn(storage)));
  const count = (pattern) => collectors.filter(({ logged }) => logged.some(({ msg }) => pattern.test(msg))).length;
  expect([count(/^upgrading the ledger/), count(/^waiting for another collector/)]).toEqual([1, 2]);
  await expectAnswersOfFormat1(collectors[2]);
});
