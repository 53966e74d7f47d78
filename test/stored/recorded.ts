// A collector with a few days of runs in its data directory, and the commands that work on that.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { startTestCollector, temporaryDirectory } from '../support/collector.js';
import { runCommand } from '../support/command.js';
import { newTrace } from '../support/ledger.js';
import { traces } from '../support/otlp.js';

export const DAY = 86_400_000;
export const RUNS_A_DAY = 20;
const settings = { processors: { capture: { default: 'SPAN_AND_EVENT' } }, storage: { retention: { content: '30d' } } };

export const startOn = (directory, now = undefined) =>
  startTestCollector({ ...settings, storage: { ...settings.storage, directory } }, { now });

export function runsAt(time, count) {
  const spans = Array.from({ length: count }, (_, index) => {
    const { agent, model, tool } = newTrace(time);
    const root = agent('support', { attributes: { 'user.id': `user-${index}` } });
    const attributes = { 'gen_ai.tool.call.arguments': '{"order":"lamp"}' };
    return [model(100, 10, { parent: root }), tool('look_up', { parent: root, at: 20, attributes }), root];
  });
  return { body: traces(spans.flat()) };
}

/** Two days lie in a block each, and the third in the head. `afterDay` is called with the collector stopped. */
export async function recordThreeDays(afterDay = (_day, _directory) => {}) {
  const directory = temporaryDirectory();
  for (const day of [0, 1, 2]) {
    const now = Date.now() - (2 - day) * (DAY + 1000);
    const collector = await startOn(directory, () => now);
    await collector.api('summary');
    await collector.send(runsAt(now, RUNS_A_DAY));
    if (day === 2) await post(collector, 'pause', { agent: 'support' });
    await expect.poll(async () => (await collector.api('summary')).runs).toBe((day + 1) * RUNS_A_DAY);
    await collector.close();
    afterDay(day, directory);
  }
  return directory;
}

export const post = (collector, path, body) =>
  fetch(`${collector.ui}/api/${path}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });

export function commandOn(directory, ...args) {
  const file = join(temporaryDirectory(), 'collector.yaml');
  writeFileSync(file, JSON.stringify({ ...settings, storage: { ...settings.storage, directory } }));
  return runCommand([...args, '--config', file]);
}

/** All that the API says of the runs, with their content, and of the pauses. */
export async function recordOf(collector) {
  const { runs } = await collector.api('runs?limit=1000');
  const details = await Promise.all(runs.map(({ id }) => collector.api(`runs/${id}`)));
  const { pauses } = await collector.api('budgets');
  const { cost_usd, ...summary } = await collector.api('summary');
  return { details: details.toSorted((a, b) => a.id.localeCompare(b.id)), pauses, summary, cost: cost_usd.toFixed(9) };
}

export async function recordIn(directory) {
  const collector = await startOn(directory);
  return recordOf(collector).finally(collector.close);
}
