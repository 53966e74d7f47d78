import { randomBytes } from 'node:crypto';
import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { NOON, newTrace, scratchDirectory, startLedger } from '../support/ledger.js';
import { CAPTURE, DAY, ledgerSuite, MINUTE, smallRun } from './suite.js';

ledgerSuite(async () => ({}));

const pathsIn = (directory) => readdirSync(directory, { recursive: true }).map((name) => join(directory, name));
const filesIn = (directory) => pathsIn(directory).filter((path) => statSync(path).isFile());
const bytesIn = (directory) => filesIn(directory).reduce((sum, path) => sum + statSync(path).size, 0);
const holding = (directory, text) => filesIn(directory).filter((path) => readFileSync(path).includes(text));

test('expired content is in no file within ten minutes', async () => {
  const { ledger, send, clock, directory } = await startLedger({ capture: CAPTURE });
  await send(smallRun());
  expect(holding(directory, 'question of')).toHaveLength(1);
  clock.now += DAY + 9 * MINUTE;
  await ledger.expire();
  expect(holding(directory, 'question of')).toEqual([]);
  expect((await ledger.summary()).runs).toBe(1);
});

test('an erased user is in no file, however their rows were moved about', async () => {
  const { ledger, send, directory } = await startLedger({ capture: CAPTURE });
  const users = Array.from({ length: 12 }, (_, index) => `person-${index}-x`);
  const runs = Array.from({ length: 1200 }, (_, index) =>
    smallRun({ user: users[index % 12], session: `of-${users[index % 12]}` }),
  );
  for (let at = 0; at < runs.length; at += 50) {
    await send(runs.slice(at, at + 50).flatMap((run) => run.slice(1)));
    await send(runs.slice(Math.max(0, at - 25), at + 25).map((run) => run[0]));
  }
  for (const user of users) {
    expect(holding(directory, user)).not.toEqual([]);
    await ledger.erase({ users: [user] });
    expect(holding(directory, user)).toEqual([]);
    expect(await ledger.database.all('PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);
  }
});

test('no deleted row stays behind the end of a long one that took its pages', async () => {
  const { ledger, directory } = await startLedger();
  const { database } = ledger;
  await database.run('CREATE TABLE notes (note BLOB)');
  await database.insert('notes', ['note'], [[Buffer.alloc(400_000, 'deleted-')]]);
  await database.transaction(async (sql) => {
    await sql.run('DELETE FROM notes');
    // Of these sizes, some leave a part of their last page unused.
    for (let size = 15_000; size < 17_000; size += 250)
      await sql.insert('notes', ['note'], [[Buffer.alloc(size, 'k')]]);
  });
  const kept = await database.all('SELECT note FROM notes');
  await ledger.erase({ users: ['ann'] });
  expect(holding(directory, 'deleted-')).toEqual([]);
  expect(JSON.stringify(await database.all('SELECT note FROM notes'))).toBe(JSON.stringify(kept));
});

test('content of a commit that a crash cut short does not stay', async () => {
  const first = await startLedger({ capture: CAPTURE });
  await first.send(smallRun());
  await first.ledger.close();
  appendFileSync(holding(first.directory, 'question of')[0], 'never committed');
  writeFileSync(join(first.directory, 'content', '99'), 'never committed');
  await startLedger({ storage: { directory: first.directory } });
  expect(holding(first.directory, 'never committed')).toEqual([]);
  expect(holding(first.directory, 'question of')).toHaveLength(1);
});

test("a run's history is stored once, not with every call", async () => {
  const { send, directory } = await startLedger({ capture: CAPTURE });
  const trace = newTrace();
  const history = (turns) => JSON.stringify(Array.from({ length: turns }, (_, turn) => `turn ${turn} `.repeat(200)));
  const call = (turns) => trace.model(1, 1, { at: turns, attributes: { 'gen_ai.input.messages': history(turns) } });
  await send(Array.from({ length: 20 }, (_, turn) => call(turn + 1)));
  const [segment] = filesIn(join(directory, 'content'));
  expect(statSync(segment).size).toBeLessThan(1.5 * history(20).length);
});

test('the disk cap drops the oldest content first, and then the oldest actions', async () => {
  const cap = 1_000_000;
  const { ledger, send, directory } = await startLedger({ capture: CAPTURE, storage: { max_size: cap } });
  const runs = Array.from({ length: 40 }, (_, index) => smallRun({ time: NOON + index }));
  for (const run of runs) {
    run[0].attributes['gen_ai.input.messages'] = 'word '.repeat(10_000);
    await send(run);
  }
  await ledger.expire();
  const absence = async ({ id }) => (await ledger.run(id)).actions[1].content_absent;
  expect([await absence(runs[0]), await absence(runs.at(-1))]).toEqual(['expired', undefined]);

  let last;
  for (let batch = 0; batch < 120; batch++) {
    last = Array.from({ length: 50 }, () => smallRun({ session: randomBytes(20).toString('hex') }));
    await send(last.flat());
  }
  await ledger.expire();
  expect(await ledger.run(runs[0].id)).toBeUndefined();
  expect(await ledger.run(last[0].id)).toBeDefined();
  expect(bytesIn(directory)).toBeLessThanOrEqual(cap);
});

test("the disk cap counts SQLite's log and the head's files", async () => {
  const cap = 400_000;
  const { ledger, send, directory } = await startLedger({ storage: { max_size: cap } });
  for (let batch = 0; batch < 60; batch++) {
    const runs = Array.from({ length: 20 }, () => smallRun({ session: randomBytes(20).toString('hex') }));
    await send(runs.flat());
    // The second finds the ledger quiet, and writes the head's files.
    await ledger.expire();
    await ledger.expire();
    expect(await ledger.run(runs[0].id)).toBeDefined();
    expect((await ledger.summary({ session: 'nobody' })).runs).toBe(0);
    expect(bytesIn(directory)).toBeLessThanOrEqual(cap);
  }
  expect((await ledger.summary()).runs).toBeLessThan(60 * 20);
});

test('a long log is moved into the ledger while it is open', async () => {
  const { ledger, directory } = await startLedger();
  const name = 'x'.repeat(1 << 20);
  for (let index = 0; index < 36; index++) {
    await ledger.database.transaction((sql) => sql.insert('cursors', ['source', 'position'], [[name + index, 0]]));
  }
  await expect.poll(() => statSync(join(directory, 'ledger.db')).size).toBeGreaterThan(30 << 20);
});

test('the files are private, and one collector has them at a time', async () => {
  const directory = join(scratchDirectory(), 'data');
  const { send } = await startLedger({ capture: CAPTURE, storage: { directory } });
  await send(smallRun());
  for (const path of [directory, ...pathsIn(directory)]) expect(statSync(path).mode & 0o077, path).toBe(0);
  await expect(startLedger({ storage: { directory } })).rejects.toThrow('another collector is using it');
});

test('a file that is no ledger is named', async () => {
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'ledger.db'), 'some other file, long enough to have a header');
  await expect(startLedger({ storage: { directory } })).rejects.toThrow(/ledger\.db: .*file is not a database/);
});

test('a call that two traces report counts once, with a restart between them', async () => {
  const report = (scope) => [[newTrace().model(7, 1, { attributes: { 'gen_ai.response.id': 'one' } })], { scope }];
  const { ledger, send, directory } = await startLedger();
  await send(...report('framework'));
  await ledger.close();
  const restarted = await startLedger({ storage: { directory } });
  await restarted.send(...report('client'));
  expect(await restarted.ledger.summary()).toMatchObject({ model_calls: 1, input_tokens: 7 });
});

test('erasure finds the second user or session that a span or a resource names', async () => {
  const { ledger, send } = await startLedger();
  const attributes = { 'user.id': 'u', 'enduser.id': 'ann', 'gen_ai.conversation.id': 's', 'session.id': 'browser' };
  for (const subjects of [{ users: ['ann'] }, { sessions: ['browser'] }]) {
    await send([newTrace().agent('a', { attributes })]);
    await send([newTrace().agent('a')], { resource: attributes });
    expect(await ledger.erase(subjects)).toMatchObject({ runs: 2 });
  }
});

test('a time or a cursor beyond 64 bits is answered', async () => {
  const { ledger, send } = await startLedger();
  await send(smallRun());
  expect((await ledger.runs({ until: 1e20, cursor: '1e300~YQ' })).runs).toHaveLength(1);
  expect((await ledger.summary({ since: 1e20 })).runs).toBe(0);
});
