// A ledger that the last release of format 1 wrote, in a data directory and in PostgreSQL, and what that release answered.
// It has a run a day for 40 days, content, an erased user, two traces whose ids have one hash, a waiting session, a run
// linked through an HTTP span, a trace in two parts, calls reported in two traces, open runs, an alert and two pauses.
// The `later` requests resend, complete and duplicate some of it, under other prices than it was recorded with.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { foundOnDisk, startTestCollector, temporaryDirectory } from '../support/collector.js';
import { startCommand } from '../support/command.js';
import { startLedger } from '../support/ledger.js';
import { traces } from '../support/otlp.js';

const FIXTURE = join(import.meta.dirname, '../fixtures/upgrade');
const DAY = 86_400_000;
const ANY_PORT = { endpoint: '127.0.0.1:0' };
/** The built command has the real clock, by which the fixture must not expire. */
export const FOR_EVER = { actions: '36500d', content: '36500d' };

export const readFixture = (name) => gunzipSync(readFileSync(join(FIXTURE, `${name}.gz`)));
const { now, settings, lastSeq, before, later, after } = JSON.parse(readFixture('expected.json').toString());

export function directoryOfFormat1() {
  const directory = temporaryDirectory();
  cpSync(join(FIXTURE, 'data'), directory, { recursive: true });
  writeFileSync(join(directory, 'ledger.db'), readFixture('data/ledger.db'));
  rmSync(join(directory, 'ledger.db.gz'));
  return directory;
}

/**
 * Runs that began at the same moment come in another order now, sums may differ in their last digit, and a run that is
 * still going is no longer said to have answered.
 */
const comparable = (answer) =>
  JSON.parse(JSON.stringify(answer), (key, value) => {
    if (key === 'runs' && Array.isArray(value)) return value.toSorted((left, right) => left.id.localeCompare(right.id));
    if (value?.in_progress && value.sentence === 'Answered without using a tool')
      return { ...value, sentence: 'Has only asked the model so far' };
    return typeof value === 'number' && value < 1e6 ? Number(value.toFixed(9)) : value;
  });

export const startOn = (storage) => startTestCollector({ ...settings, storage }, { now: () => now });

export async function expectAnswersOfFormat1(collector) {
  for (const [path, answer] of Object.entries(before))
    expect(comparable(await collector.api(path)), path).toMatchObject(comparable(answer));
  expect(await collector.scrape()).not.toMatch(/^agent_\w+_total/m);

  for (const [spans, options] of later) await collector.send({ body: traces(spans, options) });
  for (const [path, answer] of Object.entries(after)) {
    await expect
      .poll(async () => comparable(await collector.api(path)), { message: path })
      .toMatchObject(comparable(answer));
  }
  const { actions } = await collector.api(`actions?after=${lastSeq}&kind=model_call`);
  expect(actions.map((action) => action.input_tokens)).toEqual([1_000_000]);
}

const tablesOf = async ({ database }) =>
  (
    await database.tuples(
      database.dialect === 'sqlite'
        ? 'SELECT name FROM sqlite_schema'
        : "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace",
      [],
    )
  )
    .flat()
    .sort();

/** The daily runs arrived 60 to 21 days before `now`, and are kept for 90. */
async function expectRetentionFromArrival({ ledger, clock }) {
  clock.now = now + 50.5 * DAY;
  await ledger.expire();
  expect((await ledger.summary({ agent: 'daily' })).runs).toBe(19);
}

/** `oldStorage` and `newStorage` give the block `storage` of a ledger of format 1, and of an empty one. */
export function upgradeSuite(oldStorage, newStorage) {
  test('answers as before the upgrade, and goes on as that release did', async () => {
    const collector = await startOn(await oldStorage());
    expect(collector.logged.map(({ msg }) => msg)).toContainEqual(expect.stringMatching(/100%, (\d+) of \1 /));
    await expectAnswersOfFormat1(collector);
  });

  test('leaves nothing of the old tables, and erases and expires what they held', async () => {
    const { ledger, directory, clock } = await startLedger({ storage: await oldStorage(), clock: { now } });
    const empty = await newStorage();
    await (await startOn(empty)).close();
    const fresh = await tablesOf((await startLedger({ storage: empty })).ledger);
    expect((await tablesOf(ledger)).filter((name) => !fresh.includes(name) && !/^content_until/.test(name))).toEqual(
      [],
    );

    // The second has a trace whose id has the same hash as that of user-other.
    expect(await ledger.erase({ users: ['user-kept', 'user-colliding'] })).toMatchObject({ runs: 2 });
    expect((await ledger.runs({ user: 'user-other' })).runs).toHaveLength(1);
    expect(foundOnDisk(directory, ['user-kept', 'user-colliding', 'CANARY_', 'format1_'])).toEqual([]);
    expect((await ledger.erase({ users: ['user-erased'] })).traceIds).toHaveLength(1);

    await expectRetentionFromArrival({ ledger, clock });
  });

  test('loses and doubles nothing when it is killed again and again', async () => {
    const storage = { directory: temporaryDirectory(), ...(await oldStorage()), retention: FOR_EVER };
    const config = join(temporaryDirectory(), 'collector.yaml');
    const listeners = { receivers: { otlp: { protocols: { http: ANY_PORT, grpc: ANY_PORT } } }, ui: ANY_PORT };
    writeFileSync(config, JSON.stringify({ ...settings, ...listeners, exporters: { prometheus: ANY_PORT }, storage }));
    const shares = [];
    // Each start logs its progress after its first transaction.
    for (const [line, delayMs] of [
      [/from format 1/, 0],
      [/(\d+) of \d+ trace/, 0],
      [/(\d+) of \d+ trace/, 20],
      [/removing the tables/, 0],
    ]) {
      const command = startCommand(['run', '--config', config]);
      const output = () => command.stdout + command.stderr;
      const killOnLine = () => line.test(output()) && setTimeout(() => command.child.kill('SIGKILL'), delayMs);
      for (const stream of [command.child.stdout, command.child.stderr]) stream.on('data', killOnLine);
      await command.ended;
      expect(output()).toMatch(line);
      shares.push(Number(line.exec(output())[1]));
    }
    expect(shares[2]).toBeGreaterThan(shares[1]);
    const collector = await startOn(storage);
    await expectAnswersOfFormat1(collector);
    await collector.close();
    await expectRetentionFromArrival(await startLedger({ storage: { ...storage, retention: {} }, clock: { now } }));
  }, 300_000);
}
