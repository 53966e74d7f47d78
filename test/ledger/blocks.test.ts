// The embedded store's files, read as a user's own tool would read them.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { encodeParquet } from '../../src/ledger/blocks/parquet.js';
import { Table } from '../../src/ledger/blocks/table.js';
import { actionColumns, runColumns } from '../../src/ledger/columns.js';
import { contentsOf, NOON, newTrace, scratchDirectory, startLedger } from '../support/ledger.js';
import { DAY, HOUR, MINUTE, smallRun } from './suite.js';

const duckDb = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
const connection = await duckDb.connect();
afterAll(() => duckDb.closeSync());

async function select(text, directory = '.') {
  const rows = (await connection.runAndReadAll(text.replaceAll("'data/", `'${directory}/`))).getRowObjectsJS();
  const plain = (value) => (typeof value === 'bigint' ? Number(value) : value);
  return rows.map((row) => Object.fromEntries(Object.entries(row).map(([key, value]) => [key, plain(value)])));
}

const blocksIn = (directory) => readdirSync(join(directory, 'blocks/observations'));

/** A day's runs go into a block of their own. */
async function fillDays(days, runOf) {
  const started = await startLedger({ labels: { tenant: 'tenant.id' } });
  const runs = [];
  for (let day = 0; day < days; day++) {
    const own = Array.from({ length: 6 }, (_, index) => runOf(NOON + day * DAY + index * HOUR, index));
    await started.send(own.flat());
    runs.push(...own);
    started.clock.now += DAY;
    await started.ledger.expire();
  }
  expect(blocksIn(started.directory)).toHaveLength(days);
  return { ...started, runs };
}

test('DuckDB reads back any rows that are written as Parquet', async () => {
  const path = join(scratchDirectory(), 'rows');
  const maybe = (values) => fc.oneof(fc.constant(undefined), values, values);
  const text = fc.oneof(fc.string({ unit: 'grapheme' }), fc.string({ minLength: 50, maxLength: 80 }));
  const row = fc.record({
    revision: fc.nat(3),
    integer: maybe(fc.maxSafeInteger()),
    narrow: maybe(fc.integer({ min: -3, max: 9 })),
    constant: maybe(fc.constant(2 ** 40)),
    real: maybe(fc.double({ noNaN: true })),
    text: maybe(text),
    name: maybe(fc.oneof(fc.constantFrom('a', 'b'), text)),
  });
  const schema = ['revision', 'integer', 'narrow', 'constant', 'real', 'text', 'name', 'never'].map((name) => ({
    name,
    type: { revision: 'integer', narrow: 'integer', constant: 'integer', never: 'name' }[name] ?? name,
    of: (values) => values[name],
  }));
  const many = Array.from({ length: 70_000 }, (_, index) => ({
    revision: 1,
    name: `n${index}`,
    integer: index,
    narrow: index % 5000,
  }));
  let files = 0;
  const readsBack = fc.asyncProperty(
    fc.array(row, { maxLength: 400, size: 'max' }),
    fc.array(row),
    fc.boolean(),
    async (first, second, isRaw) => {
      const table = new Table(schema).append(first);
      table.retain(table.select((revision) => revision !== 0));
      table.append([...second, { revision: 1 }]);
      writeFileSync(
        path + ++files,
        await encodeParquet(
          table.select((revision) => revision !== 2),
          { isRaw: () => isRaw },
        ),
      );
      const kept = [...first.filter(({ revision }) => revision !== 0), ...second, { revision: 1 }].filter(
        ({ revision }) => revision !== 2,
      );
      const expected = kept.map((values) => Object.fromEntries(schema.map(({ name }) => [name, values[name] ?? null])));
      expect(await select(`FROM read_parquet('${path + files}')`)).toEqual(expected);
    },
  );
  await fc.assert(readsBack, { seed: 4, numRuns: 25, examples: [[many, [], false]] });
});

test('the manual names every column, and its queries give what the API gives', async () => {
  const { ledger, send, directory } = await fillDays(2, (time, index) => {
    const run = smallRun({ time, tool: `tool${index % 2}`, failed: index === 0 });
    run.root.attributes['tenant.id'] = `t${index % 3}`;
    if (index === 1) run[1].status = { code: 2 };
    return run;
  });
  await send(smallRun({ time: NOON + 2 * DAY }));
  await send(smallRun({ time: NOON + 2 * DAY }).slice(0, 1));
  const [byTenant, summary] = [await ledger.breakdown({ by: ['label.tenant'] }), await ledger.summary()];
  await ledger.close();

  const manual = readFileSync(join(import.meta.dirname, '../../docs/parquet.md'), 'utf8');
  for (const { name } of [...actionColumns([]), ...runColumns([])]) expect(manual).toContain(`\`${name}\``);
  const queries = [...manual.matchAll(/```sql\n(.*?)```/gs)].map(([, text]) => text);
  const [costs, tools, dearest] = await Promise.all(queries.map((text) => select(text, directory)));
  for (const { key, cost_usd } of byTenant.groups) {
    const own = costs.filter(({ tenant }) => (tenant ?? 'unknown') === key['label.tenant']);
    expect(own.reduce((sum, row) => sum + row.usd, 0)).toBeCloseTo(cost_usd, 10);
  }
  expect(Object.fromEntries(tools.map(({ tool, calls }) => [tool, calls]))).toEqual(summary.tool_calls);
  expect(dearest).toMatchObject([{ tool: 'tool1', runs: 2 }]);
});

test('a late span supersedes the rows in a block, for the API at once and for other tools soon', async () => {
  const { ledger, send, directory, runs, clock } = await fillDays(3, (time) => smallRun({ time }));
  await send([runs[0].trace.model(7, 1, { parent: runs[0].root }), ...runs[7]]);
  const expected = { runs: 18, model_calls: 19, input_tokens: 1807 };
  expect(await ledger.summary()).toMatchObject(expected);
  await ledger.close();

  const restarted = await startLedger({ storage: { directory }, clock });
  expect(await restarted.ledger.summary()).toMatchObject(expected);
  for (const _ of ['busy', 'quiet']) await restarted.ledger.expire();
  const inFiles = `SELECT (SELECT COUNT(*) FROM 'data/blocks/runs/*.parquet') AS runs, COUNT(model) AS model_calls,
    SUM(input_tokens) AS input_tokens FROM read_parquet('data/blocks/actions/*.parquet', union_by_name = true)`;
  expect(await select(inFiles, directory)).toEqual([expected]);
});

test('totals are the same from roll-ups as from the actions', async () => {
  const { ledger, send, directory, runs } = await fillDays(4, (time, index) =>
    smallRun({
      time,
      agent: `agent${index % 2}`,
      ms: 90 * index + 1,
      failed: index === 2,
      model: index === 3 ? 'unlisted' : undefined,
    }),
  );
  const answers = () =>
    Promise.all(
      [{}, { agent: 'agent1' }, { since: NOON + DAY + HOUR, until: NOON + 4 * DAY }].flatMap((filter) => [
        ledger.summary(filter),
        ledger.report(filter),
        ledger.series({ ...filter, stepMs: 2 * HOUR, by: 'model' }),
        ledger.series({ ...filter, stepMs: HOUR / 2 }),
        ledger.breakdown({ ...filter, by: ['agent', 'tool'] }),
      ]),
    );
  const first = await answers();
  await expect
    .poll(() => readdirSync(join(directory, 'blocks/scratch')).filter((name) => name.startsWith('roll-up')))
    .toHaveLength(4);
  expect(await answers()).toEqual(first);
  await send([runs[0].trace.tool('late', { parent: runs[0].root })]);
  expect((await ledger.summary()).tool_calls).toEqual({ search: 24, late: 1 });
});

test('erasure rewrites the blocks, and leaves the other users whole', async () => {
  const { ledger, directory, runs } = await fillDays(3, (time, index) =>
    smallRun({ time, user: `person-${index}`, session: `s${index}` }),
  );
  const isKept = ({ user_id }) => !['person-1', 'person-4'].includes(user_id);
  const { details } = await contentsOf(ledger);
  expect(await ledger.erase({ users: ['person-1', 'person-4'] })).toMatchObject({ runs: 6, actions: 18 });
  expect((await contentsOf(ledger)).details).toEqual(details.filter(isKept));
  expect(await ledger.run(runs[1].id)).toBeUndefined();
  for (const table of ['runs', 'actions']) {
    const users = await select(`SELECT DISTINCT user_id FROM 'data/blocks/${table}/*.parquet' ORDER BY 1`, directory);
    expect(users.map(({ user_id }) => user_id)).toEqual(['person-0', 'person-2', 'person-3', 'person-5']);
  }
  // The observations are compressed, so only a second erasure can tell that they are gone.
  await ledger.database.run('DELETE FROM erased');
  expect(await ledger.erase({ users: ['person-1'] })).toEqual({ runs: 0, actions: 0, traceIds: [] });
});

test('a label that is declared later is unknown in the blocks before it', async () => {
  const { ledger, directory, clock } = await fillDays(1, (time) => smallRun({ time }));
  await ledger.close();
  const later = await startLedger({ storage: { directory }, clock, labels: { plan: 'plan' } });
  await later.send(smallRun(), { resource: { 'service.name': 'shop', plan: 'gold' } });
  const { groups } = await later.ledger.breakdown({ by: ['label.plan'] });
  expect(groups.map(({ key, runs }) => [key['label.plan'], runs])).toEqual([
    ['unknown', 6],
    ['gold', 1],
  ]);
});

/** A run that is added to for longer than actions are kept, so that the block with its first calls has gone. */
async function outlastRetention() {
  const started = await startLedger({ storage: { retention: { actions: '1h' } } });
  const trace = newTrace();
  const root = trace.agent('a', { ms: 2 * HOUR });
  for (let call = 0; call < 9; call++) {
    await started.send([trace.model(1, 1, { parent: root, at: call * 10 * MINUTE, attributes: { 'user.id': 'ann' } })]);
    started.clock.now += 10 * MINUTE;
    await started.ledger.expire();
  }
  return { ...started, root };
}

test('a run whose beginning has expired is counted once', async () => {
  const { ledger, send, root } = await outlastRetention();
  await send([root]);
  expect(await ledger.summary()).toMatchObject({ runs: 1, model_calls: 5 });
});

test('a run whose beginning has expired is erased whole', async () => {
  const { ledger } = await outlastRetention();
  await ledger.erase({ users: ['ann'] });
  expect(await ledger.summary()).toMatchObject({ runs: 0, model_calls: 0 });
});

test('an erasure that is cut short is finished after the next start', async () => {
  const { ledger, send, directory, clock, runs } = await fillDays(1, (time, index) =>
    smallRun({ time, user: `person-${index % 2}` }),
  );
  await send(smallRun({ user: 'person-1' }));
  mkdirSync(join(directory, 'blocks/observations/00000001.bin.tmp'));
  await expect(ledger.erase({ users: ['person-1'] })).rejects.toThrow();
  await ledger.close();

  const restarted = await startLedger({ storage: { directory }, clock });
  expect((await restarted.ledger.summary()).runs).toBe(3);
  expect(await restarted.ledger.run(runs[1].id)).toBeUndefined();
  await restarted.ledger.expire();
  for (const name of ['ledger.db', 'ledger.db-wal'])
    expect(readFileSync(join(directory, name)).includes('person-1')).toBe(false);
  await restarted.ledger.close();
  expect(await (await startLedger({ storage: { directory }, clock })).ledger.run(runs[1].id)).toBeUndefined();
});

test('erasure marks each trace only in its own blocks', async () => {
  const { ledger, directory } = await fillDays(3, (time) => smallRun({ time, user: 'ann' }));
  ledger.onForget(async ({ traceIds }, sql) => {
    if (traceIds.length > 0) expect(await sql.all('SELECT COUNT(*) AS marks FROM superseded')).toEqual([{ marks: 18 }]);
  });
  expect(await ledger.erase({ users: ['ann'] })).toMatchObject({ runs: 18 });
  expect(readdirSync(join(directory, 'blocks/actions'))).toEqual([]);
});

test('a block that cannot be written or rewritten leaves no files', async () => {
  const { ledger, send, directory, clock } = await startLedger();
  const obstructed = async (name, work) => {
    const path = join(directory, 'blocks/actions', name);
    mkdirSync(join(path, 'obstacle'), { recursive: true });
    await expect(work()).rejects.toThrow();
    rmSync(path, { recursive: true });
  };
  await send([...smallRun({ user: 'ann' }), ...smallRun({ user: 'bob' })]);
  clock.now += DAY;
  await obstructed('00000001-1.parquet', () => ledger.expire());
  expect([blocksIn(directory), readdirSync(join(directory, 'blocks/runs'))]).toEqual([[], []]);

  await ledger.expire();
  await obstructed('00000001-2.parquet', () => ledger.erase({ users: ['ann'] }));
  expect(readdirSync(join(directory, 'blocks/runs'))).toEqual(['00000001-1.parquet']);
  expect((await ledger.runs()).runs).toMatchObject([{ user_id: 'bob' }]);
});

test('erasure goes by the rows where a late span has kept them for longer than the spans that name the user', async () => {
  const { ledger, send, clock } = await startLedger({ storage: { retention: { actions: '1h' } } });
  const run = smallRun({ user: 'ann', session: 'hire' });
  const { trace, root } = run;
  const step = trace.action('state_change', { 'agentcol.state.tracked.current_step': 'X' }, { parent: root });
  await send([...run, step, trace.tool('ask', { parent: root, attributes: { 'user.id': 'bob' } })]);
  clock.now += 50 * MINUTE;
  await send([trace.tool('late', { parent: root })]);
  clock.now += 20 * MINUTE;
  await ledger.expire();
  expect(await ledger.waitingSessions()).toHaveLength(1);
  await ledger.erase({ users: ['bob'] });
  expect((await ledger.runs()).runs).toEqual([]);
  expect(await ledger.waitingSessions()).toEqual([]);
  expect(await ledger.database.all('SELECT * FROM session_moves')).toEqual([]);
});

test('a grouping of the head and the blocks that does not fit in memory is answered', async () => {
  const { ledger, send } = await fillDays(2, (time) => smallRun({ time }));
  await send(smallRun({ time: NOON + 2 * DAY }));
  const counts = await ledger.read(['runs'], async ({ reader }) =>
    reader.all(`SELECT COUNT(*) AS count FROM (
      SELECT DISTINCT run_id, unnest(range(250000)) FROM ${await reader.runs()} r) found`),
  );
  expect(counts).toEqual([{ count: 13 * 250_000 }]);
});

test('queries that fit in memory only one at a time are all answered', async () => {
  const { ledger } = await startLedger();
  const text = "SELECT length(string_agg(repeat(sha256(range::TEXT), 2), '')) AS size FROM range(180000)";
  const answers = await ledger.read([], ({ reader }) => Promise.all([1, 2, 3, 4].map(() => reader.all(text))));
  expect(answers).toEqual(Array(4).fill([{ size: 180_000 * 128 }]));
});

test('a query that cannot be spilled to disk says what to do', async () => {
  const { ledger } = await startLedger();
  const text = "SELECT length(string_agg(repeat('x', 1000) || range % 10, '')) FROM range(200000)";
  await expect(ledger.read([], ({ reader }) => reader.all(text))).rejects.toThrow('give a shorter time range');
});
