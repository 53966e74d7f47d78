// Capture on demand on PostgreSQL.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { captureSuite, clientOf } from '../captures/suite.js';
import { startTestCollector } from '../support/collector.js';
import { type Postgres, startPostgres } from './postgres.js';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

const newStorage = async () => ({ postgres: await postgres.createDatabase() });

captureSuite(newStorage);

test('what one collector starts, another tells its agents and can end', async () => {
  const storage = await newStorage();
  const [one, other] = [await startTestCollector({ storage }), await startTestCollector({ storage })].map(clientOf);
  await one.post('captures', { session: 's-1' });

  expect(await other.poll('service=shop')).toMatchObject([{ scope: 'session' }]);
  expect(await other.post('captures/end', { session: 's-1' })).toEqual({ ended: true });
  expect(await one.poll('service=shop')).toEqual([]);
});
