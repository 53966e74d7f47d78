import { afterAll, beforeAll } from 'vitest';
import { triageSuite } from '../api/triage.js';
import { type Postgres, startPostgres } from './postgres.js';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

triageSuite(async () => ({ postgres: await postgres.createDatabase() }));
