// Data that has gone or is damaged is noticed, named with its remedy, and saved as far as can be.
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { temporaryDirectory } from '../support/collector.js';
import { commandOn, RUNS_A_DAY, recordIn, recordThreeDays, runsAt, startOn } from './recorded.js';

const firstFile = (directory, folder) =>
  join(directory, 'blocks', folder, readdirSync(join(directory, 'blocks', folder))[0]);

function overwrite(path, at, length) {
  const bytes = readFileSync(path);
  writeFileSync(path, bytes.fill(0x55, at ?? bytes.length >> 1, (at ?? bytes.length >> 1) + length));
}

function damageTable(directory, table) {
  const path = join(directory, 'ledger.db');
  const database = new Sqlite(path);
  const { rootpage } = database.prepare('SELECT rootpage FROM sqlite_schema WHERE name = ?').get(table);
  const size = database.pragma('page_size', { simple: true });
  database.close();
  overwrite(path, (rootpage - 1) * size, size);
}

async function repair(directory) {
  const { code, stdout, stderr } = await commandOn(directory, 'repair');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return stdout;
}

test.each([
  ['deleted', (path) => rmSync(path), /empty, though its blocks are there/],
  ['emptied', (path) => writeFileSync(path, ''), /empty, though its blocks are there/],
  ['unreadable in its format', (path) => damageTable(dirname(path), 'format'), /is damaged/],
  ['overwritten', (path) => overwrite(path, 0, 4096), /is damaged/],
])('a database that was %s stops the start, and repair saves the blocks', async (_, harm, problem) => {
  const directory = await recordThreeDays();
  const before = await recordIn(directory);
  harm(join(directory, 'ledger.db'));
  await expect(startOn(directory)).rejects.toThrow(problem);
  await expect(startOn(directory)).rejects.toThrow(/agentcol repair/);

  expect(await repair(directory)).toMatch(
    /Lost the database: alerts, spend, pauses|^The ledger needs repair: it is damaged/,
  );
  const { details } = await recordIn(directory);
  expect(details.length).toBeGreaterThanOrEqual(2 * RUNS_A_DAY);
  expect(before.details).toEqual(expect.arrayContaining(details));
});

test('a ledger without blocks that was deleted stops the start', async () => {
  const collector = await startOn(temporaryDirectory());
  await collector.send(runsAt(Date.now(), 1));
  await expect.poll(async () => (await collector.api('summary')).runs).toBe(1);
  await collector.close();
  rmSync(join(collector.directory, 'ledger.db'));
  await expect(startOn(collector.directory)).rejects.toThrow(/has recorded telemetry before.*agentcol repair/);
  expect(await repair(collector.directory)).toMatch(/check your budgets and pauses/);
  await startOn(collector.directory);
});

test('an older database stops the start, deletes no newer block, and is joined with them once', async () => {
  const older = join(temporaryDirectory(), 'ledger.db');
  const directory = await recordThreeDays((day, data) => day === 0 && copyFileSync(join(data, 'ledger.db'), older));
  const before = await recordIn(directory);
  copyFileSync(older, join(directory, 'ledger.db'));
  await expect(startOn(directory)).rejects.toThrow(/older than the queue/);

  await repair(directory);
  const { details, summary } = await recordIn(directory);
  expect(details.length).toBeGreaterThanOrEqual(2 * RUNS_A_DAY);
  expect(summary.input_tokens).toBe(100 * details.length);
  expect(before.details).toEqual(expect.arrayContaining(details));
});

test.each([
  ['a changed Parquet file', (directory) => overwrite(firstFile(directory, 'actions'), undefined, 3), /has changed/],
  ['a missing Parquet file', (directory) => rmSync(firstFile(directory, 'runs')), /is missing/],
  ['a damaged page', (directory) => damageTable(directory, 'trace_parts'), /the table trace_parts/],
])('%s turns /readyz red, and repair loses nothing', async (_, harm, problem) => {
  const directory = await recordThreeDays();
  const before = await recordIn(directory);
  harm(directory);
  const collector = await startOn(directory);
  await expect.poll(async () => (await fetch(`${collector.ui}/readyz`)).status).toBe(503);
  expect((await collector.api('status')).ledger.problem).toMatch(problem);
  expect((await commandOn(directory, 'repair')).stderr).toMatch(/in use by another collector/);
  await collector.close();

  expect(await repair(directory)).toContain(`Saved ${3 * RUNS_A_DAY} runs.`);
  expect(await recordIn(directory)).toEqual(before);
  expect(await repair(directory)).toBe('Nothing needs repair.\n');
});

test('a query that meets damage names it and the remedy', async () => {
  const directory = await recordThreeDays();
  const collector = await startOn(directory);
  await collector.api('summary');
  rmSync(firstFile(directory, 'actions'));
  const answer = await fetch(`${collector.ui}/api/breakdown?by=provider`);
  expect(answer.status).toBe(503);
  expect((await answer.json()).error).toMatch(/is missing.*agentcol repair/);
});

test('a damaged frame loses its own runs and no others', async () => {
  const directory = await recordThreeDays();
  const before = await recordIn(directory);
  overwrite(firstFile(directory, 'observations'), undefined, 1);
  expect(await repair(directory)).toContain('Lost 1 piece of telemetry');

  const collector = await startOn(directory);
  await collector.send(runsAt(Date.now(), 1));
  await expect.poll(async () => (await collector.api('summary')).runs).toBe(2 * RUNS_A_DAY + 1);
  expect((await collector.api('budgets')).pauses).toEqual(before.pauses);
});

test('repair says when a whole block is lost', async () => {
  const directory = await recordThreeDays();
  rmSync(firstFile(directory, 'observations'));
  expect(await repair(directory)).toContain('Lost 1 piece of telemetry');
});

test('a missing hash key is not replaced silently', async () => {
  const directory = await recordThreeDays();
  rmSync(join(directory, 'hash.key'));
  await expect(startOn(directory)).rejects.toThrow(/hash\.key is missing.*Restore the file.*agentcol repair/);
  expect(await repair(directory)).toMatch(/^Made a new hash\.key/);
  expect((await recordIn(directory)).summary.runs).toBe(3 * RUNS_A_DAY);
});
