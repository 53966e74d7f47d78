import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { CAPTURE, DAY, smallRun } from '../ledger/suite.js';
import { directoryOfFormat1, expectAnswersOfFormat1, FOR_EVER, startOn } from '../stored/upgrade.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { runCommand, startCommand } from '../support/command.js';
import { contentsOf, newTrace, startLedger } from '../support/ledger.js';
import { type Postgres, startPostgres } from './postgres.js';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

async function newTarget(directory) {
  const storage = { directory, postgres: await postgres.createDatabase(), retention: FOR_EVER };
  const config = join(directory, 'collector.yaml');
  writeFileSync(config, JSON.stringify({ storage }));
  const args = ['migrate', '--config', config];
  return { storage, args, migrate: (...flags) => runCommand([...args, ...flags]) };
}

const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });

test('an embedded ledger is moved whole, and only into an empty one', async () => {
  const recordings = captureNames.flatMap((name) => loadCapture(name).requests);
  const embedded = await startLedger({ capture: CAPTURE, storage: { retention: FOR_EVER } });
  const { directory } = embedded;
  const erased = smallRun({ user: 'olga' });
  const open = newTrace();
  const root = open.agent('slow');
  await embedded.commit(...recordings);
  await embedded.send([open.model(5, 1, { parent: root })]);
  // What came before goes into a block.
  embedded.clock.now += 2 * DAY;
  await embedded.send([...erased, ...Array.from({ length: 600 }, () => smallRun()).flat()]);
  await embedded.ledger.erase({ users: ['olga'] });
  await embedded.send([open.model(7, 1, { parent: root })]);
  const expected = await contentsOf(embedded.ledger);
  const { entries } = await embedded.ledger.feed({ after: 0 });
  const cursor = await embedded.ledger.cursor('test');
  await embedded.ledger.close();

  const first = await newTarget(directory);
  expect((await first.migrate('--keep')).stdout).toContain(`Copied ${expected.runs.length} runs`);
  expect(await first.migrate()).toMatchObject(refusal('already holds actions'));
  expect(readdirSync(join(directory, 'blocks/observations'))).not.toEqual([]);

  const { storage, migrate } = await newTarget(directory);
  expect(await migrate()).toMatchObject({ code: 0 });
  expect(readdirSync(directory)).toEqual(['collector.yaml']);
  expect(await migrate()).toMatchObject(refusal('there is no embedded ledger'));

  const { ledger, commit, send } = await startLedger({ storage, capture: CAPTURE, clock: embedded.clock });
  expect(await contentsOf(ledger)).toEqual(expected);
  expect((await ledger.feed({ after: 0 })).entries).toEqual(entries);
  expect(await ledger.cursor('test')).toBe(cursor);
  expect([await commit(...recordings), await send(erased)]).toEqual([[], []]);
  await send([root]);
  expect(await ledger.summary({ agent: 'slow' })).toMatchObject({ runs: 1, input_tokens: 12 });
});

test('a ledger of format 1 is moved too, and after a kill no collector starts until that is finished', async () => {
  const { storage, args, migrate } = await newTarget(directoryOfFormat1());
  await (await startLedger({ storage })).ledger.close();
  // The last transaction copies this table, and so waits here.
  const client = new pg.Client(storage.postgres);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query('BEGIN; LOCK TABLE erased');
  const command = startCommand(args);
  await expect.poll(async () => (await client.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount).toBe(1);
  command.child.kill('SIGKILL');
  await command.ended;
  await client.query('ROLLBACK');

  await expect(startLedger({ storage })).rejects.toThrow('has not finished');
  expect(await migrate()).toMatchObject({ code: 0, stdout: expect.stringContaining('and 1 alert') });
  await expectAnswersOfFormat1(await startOn(storage));
});
