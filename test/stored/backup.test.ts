import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryDirectory } from '../support/collector.js';
import { commandOn, RUNS_A_DAY, recordIn, recordOf, recordThreeDays, runsAt, startOn } from './recorded.js';

test.each(['runs', 'is stopped'])('a collector starts on the backup of one that %s, with all it had', async (state) => {
  const directory = await recordThreeDays();
  const collector = await startOn(directory);
  const before = await recordOf(collector);
  if (state === 'is stopped') await collector.close();
  const target = join(temporaryDirectory(), 'backup');
  expect(await commandOn(directory, 'backup', target)).toMatchObject({ code: 0, stderr: '' });

  expect(statSync(join(target, 'ledger.db')).mode & 0o077).toBe(0);
  expect(statSync(join(target, 'hash.key')).nlink).toBe(1);
  expect(await recordIn(target)).toEqual(before);
  expect(readdirSync(directory, { recursive: true }).filter((name) => /^snapshots.|request/.test(name))).toEqual([]);
});

test('a backup under traffic has, once each, all that was acknowledged before it', async () => {
  const collector = await startOn(await recordThreeDays());
  const target = temporaryDirectory();
  let [sent, isDone] = [3 * RUNS_A_DAY + 5, false];
  await collector.send(runsAt(Date.now(), 5));
  const before = sent;
  const backup = commandOn(collector.directory, 'backup', target).finally(() => (isDone = true));
  for (; !isDone; sent++) await collector.send(runsAt(Date.now(), 1));
  expect((await backup).code).toBe(0);

  const restored = await startOn(target);
  await expect.poll(restored.scrape).toMatch(/^agentcol_ledger_backlog_bytes 0$/m);
  const { runs, input_tokens } = await restored.api('summary');
  expect(runs).toBeGreaterThan(before);
  expect(runs).toBeLessThanOrEqual(sent);
  expect(input_tokens).toBe(100 * runs);
});

test('an event that is sent again after a restore counts once', async () => {
  const body = JSON.stringify({ agent_id: 'a', event_type: 'llm_call', input_tokens: 7, metadata: { event_id: 'e' } });
  const send = ({ http }) => fetch(`${http}/events`, { method: 'POST', body });
  const [collector, target] = [await startOn(temporaryDirectory()), temporaryDirectory()];
  await send(collector);
  await commandOn(collector.directory, 'backup', target);
  const restored = await startOn(target);
  expect((await send(restored)).status).toBe(200);
  expect((await restored.api('summary')).input_tokens).toBe(7);
});

test('a backup overwrites nothing, and does not go into the data directory', async () => {
  const { directory } = await startOn(temporaryDirectory());
  const target = temporaryDirectory();
  writeFileSync(join(target, 'notes.txt'), '');
  expect((await commandOn(directory, 'backup', target)).stderr).toMatch(/is not empty/);
  expect((await commandOn(directory, 'backup', join(directory, 'copy'))).stderr).toMatch(/lies in the data directory/);
  expect((await commandOn(target, 'backup', temporaryDirectory())).stderr).toMatch(/no collector has used/);
});
