// Retention survives a wrong clock.
import { pino } from 'pino';
import { afterEach, expect, test, vi } from 'vitest';
import { createClock } from '../src/clock.js';
import { DAY, runsAt } from './stored/recorded.js';
import { startTestCollector } from './support/collector.js';
import { NOON, newTrace, startLedger } from './support/ledger.js';

const MINUTE = 60_000;
const YEAR = 365 * DAY;

afterEach(() => vi.restoreAllMocks());

function startClock() {
  const time = { wall: NOON, awake: 0, sinceBoot: 5000 };
  const logged = [];
  const sources = Object.fromEntries(Object.keys(time).map((name) => [name, () => time[name]]));
  const now = createClock(pino({}, { write: (line) => logged.push(JSON.parse(line).msg) }), sources);
  function pass(ms, names = Object.keys(time)) {
    for (const name of names) time[name] += ms;
  }
  return { now, pass, logged };
}

test.each([YEAR, -YEAR])('a jump of %d ms is followed only once it has lasted', (jump) => {
  const { now, pass, logged } = startClock();
  pass(jump, ['wall']);
  expect(now()).toBe(NOON);
  pass(14 * MINUTE);
  expect(now()).toBe(NOON + 14 * MINUTE);
  pass(MINUTE);
  expect(now()).toBe(NOON + jump + 15 * MINUTE);
  expect(logged).toEqual([expect.stringMatching(/clock jumped from 2026-11-10/), expect.stringMatching(/follows/)]);
});

test('a small correction and a night of sleep are followed at once', () => {
  const { now, pass, logged } = startClock();
  pass(-3000, ['wall']);
  expect(now()).toBe(NOON - 3000);
  pass(DAY, ['wall', 'sinceBoot']);
  expect(now()).toBe(NOON - 3000 + DAY);
  expect(logged).toEqual([]);
});

test.each([YEAR, -YEAR])('a running collector keeps its runs and their dates through a jump of %d ms', async (jump) => {
  // So short a retention of content has the ledger apply retention often.
  const collector = await startTestCollector({ storage: { retention: { content: '200ms' } } });
  const right = Date.now;
  await collector.send(runsAt(right(), 3));
  const wrong = vi.spyOn(Date, 'now').mockImplementation(() => right() + jump);
  await collector.send(runsAt(right(), 2));
  await new Promise((resolve) => setTimeout(resolve, 500));
  wrong.mockRestore();
  await new Promise((resolve) => setTimeout(resolve, 200));

  expect((await collector.api('summary')).runs).toBe(5);
  expect(collector.logged.map(({ msg }) => msg)).toContainEqual(expect.stringMatching(/clock jumped/));
});

async function recordOneRun(started) {
  await started.send([newTrace(started.clock.now).agent('support')]);
  await started.ledger.expire();
}
const runsOf = async ({ ledger }) => (await ledger.summary()).runs;

test('a start a year ahead deletes nothing at once, and a true stop of a year is caught up', async () => {
  const first = await startLedger();
  await recordOneRun(first);
  await first.ledger.close();
  const clock = { now: NOON + YEAR };
  const later = await startLedger({
    storage: { directory: first.directory },
    clock,
    uptime: () => clock.now - NOON - YEAR,
  });
  const runFor = async (ms) => {
    clock.now += ms;
    await later.ledger.expire();
  };
  await runFor(14 * MINUTE);
  expect(await runsOf(later)).toBe(1);
  await runFor(2 * DAY);
  expect(await runsOf(later)).toBe(0);
});

test('a start a year behind does not hold up expiry afterwards', async () => {
  const first = await startLedger();
  await recordOneRun(first);
  await first.ledger.close();
  const clock = { now: NOON - YEAR };
  const later = await startLedger({ storage: { directory: first.directory }, clock, uptime: () => 0 });
  await later.ledger.expire();
  for (clock.now = NOON; clock.now < NOON + 92 * DAY; clock.now += DAY) await later.ledger.expire();
  expect(await runsOf(later)).toBe(0);
});

test('what a wrong clock dated a year ahead expires with what came next, and holds nothing up', async () => {
  const started = await startLedger({ clock: { now: NOON + YEAR } });
  await recordOneRun(started);
  started.clock.now = NOON;
  await started.ledger.expire();
  await recordOneRun(started);
  started.clock.now += 2 * DAY;
  await started.ledger.expire();
  expect(await runsOf(started)).toBe(2);
  started.clock.now += 90 * DAY;
  await started.ledger.expire();
  expect(await runsOf(started)).toBe(0);
});

test('the status and an alert say when the size cap decides how far back the record goes', async () => {
  const collector = await startTestCollector({ storage: { max_size: '1MiB', retention: { content: '200ms' } } });
  expect((await collector.api('status')).ledger).toEqual({});
  const startedAt = Date.now();
  await expect
    .poll(async () => {
      await collector.send(runsAt(Date.now(), 300));
      return (await collector.api('status')).ledger.capped_at;
    })
    .toBeGreaterThan(startedAt);
  await expect
    .poll(async () => (await collector.api('alerts')).alerts.map(({ name }) => name))
    .toEqual(['LedgerAtSizeCap']);
});
