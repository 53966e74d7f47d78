// The promise that stored data opens whole in every later release.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { startBackend } from '../support/backend.js';
import { startTestCollector, temporaryDirectory } from '../support/collector.js';
import { RETRIED_EVENT, storedSettings } from './settings.js';

const STORED = join(import.meta.dirname, '../fixtures/stored');

/** The one answer that differs on purpose: a dated release now counts under the name that was asked for. */
const underRequestedNames = (text) => text.replaceAll('"claude-sonnet-4-5-20250929"', '"claude-sonnet-4-5"');

it.each(readdirSync(STORED))('opens a data directory of %s whole', async (format) => {
  const expected = readFileSync(join(STORED, format, 'expected.json'), 'utf8');
  const { madeAt, answers } = JSON.parse(format === 'format-1' ? underRequestedNames(expected) : expected);
  const directory = temporaryDirectory();
  cpSync(join(STORED, format, 'data'), directory, { recursive: true });
  const backend = await startBackend();
  onTestFinished(() => backend.close());
  const collector = await startTestCollector(storedSettings(directory, backend.httpUrl), { now: () => madeAt });

  for (const [path, answer] of Object.entries(answers)) expect(await collector.api(path), path).toMatchObject(answer);
  expect(JSON.stringify(answers)).toContain('CANARY_REPLY');
  // The backlog: a recording of twelve spans, a state change and an event.
  await expect.poll(() => backend.spans().length).toBe(14);

  const retry = await fetch(`${collector.http}/events`, { method: 'POST', body: JSON.stringify(RETRIED_EVENT) });
  expect(await retry.json()).toMatchObject({ paused: true, total_cost_24h: 2.5 });
});
