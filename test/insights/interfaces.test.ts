// Comparisons and patterns through the API and the built command.
import { expect, test } from 'vitest';
import { startTestCollector } from '../support/collector.js';
import { runCommand } from '../support/command.js';
import { traces } from '../support/otlp.js';
import { post } from '../support/receivers.js';
import { DAY, ofVersion, runsOf } from './runs.js';

async function withTwoReleases() {
  const collector = await startTestCollector();
  const plan = (time, user, failing) => (index) => ({
    time,
    tools: ['find', 'pay\u001b[2J'],
    error: index < failing && 'Declined',
    attributes: { 'user.id': user },
  });
  const [before, after] = [
    runsOf(60, plan(Date.now() - 3 * DAY, 'ann@example.com', 0)),
    runsOf(60, plan(Date.now() - 60_000, 'bob@example.com', 30)),
  ];
  await collector.send({ body: traces(before.flat(), ofVersion('1.3')) });
  await collector.send({ body: traces(after.flat(), ofVersion('1.4')) });
  await expect.poll(async () => (await collector.api('summary')).runs, { timeout: 20_000 }).toBe(120);
  return { ...collector, before, after, failed: after[0].id };
}

test('the API judges a score by its configured direction', async () => {
  const { send, api } = await startTestCollector({ scores: { lower_is_better: ['Risk'] } });
  for (const [version, score] of [
    ['1', 0],
    ['2', 1],
  ]) {
    const runs = runsOf(30, () => ({ time: Date.now() - 60_000, scores: { risk: score, tone: score } }));
    await send({ body: traces(runs.flat(), ofVersion(version)) });
  }
  await expect.poll(async () => (await api('summary')).runs, { timeout: 20_000 }).toBe(60);
  expect((await api('compare?by=version&a=1&b=2')).changes.filter(({ differs }) => differs)).toMatchObject([
    { name: 'risk', verdict: 'worse' },
    { name: 'tone', verdict: 'better' },
  ]);
});

test('the API compares and groups, and says what is wrong with a question', async () => {
  const { api, ui, failed } = await withTwoReleases();
  for (const sides of [
    'label.version&a=1.3&b=1.4',
    'version&a=1.3&b=1.4',
    'time&a=7d..1d&b=1d..',
    'user&a=ann@example.com&b=bob@example.com',
  ]) {
    expect((await api(`compare?by=${sides}`)).changes[0]).toMatchObject({
      measure: 'error_rate',
      a: 0,
      b: 0.5,
      verdict: 'worse',
    });
  }
  const { patterns } = await api('patterns?new=true');
  expect(patterns).toMatchObject([{ outcome: 'error', error_type: 'Declined', runs: 30, share: 0.25, is_new: true }]);
  expect((await api(`patterns?like=${failed}`)).patterns).toEqual(patterns);
  expect((await api(`runs?like=${failed}`)).runs).toEqual((await api('runs?outcome=error')).runs);
  expect((await api(`summary?pattern=${patterns[0].id}`)).run_errors).toBe(30);
  expect(Object.keys((await api('openapi.json')).paths)).toEqual(
    expect.arrayContaining(['/api/compare', '/api/patterns']),
  );

  for (const [path, message] of [
    ['compare?by=version&a=1.3', 'b: name both sides'],
    ['compare?by=version&a=1&b=1', 'name two different values'],
    ['compare?by=colour&a=1&b=2', 'colour is no dimension'],
    ['compare?by=label.colour&a=1&b=2', 'no such label'],
    ['compare?by=outcome&a=ok&b=bad', 'bad is no outcome'],
    ['compare?by=time&a=7d&b=1d..', 'a: write a stretch of time'],
    ['compare?by=time&a=7d..&b=1d..7d', 'b: write the earlier time first'],
    ['patterns?like=nothing', 'no run is recorded'],
    ['runs?pattern=1', 'pattern: give the `id`'],
  ]) {
    const response = await fetch(`${ui}/api/${path}`);
    expect([response.status, (await response.json()).error]).toEqual([400, expect.stringContaining(message)]);
  }
}, 60_000);

test('the commands print the same', async () => {
  const { ui, failed } = await withTwoReleases();
  async function output(...args: string[]) {
    const { code, stdout, stderr } = await runCommand([...args, '--url', ui]);
    expect([code, stderr, stdout.includes('\u001b')]).toEqual([0, '', false]);
    return stdout;
  }
  const compared = await output('compare', '--by', 'version', '1.3', '1.4', '--all');
  expect(compared).toMatch(/^From version 1.3 to 1.4, the error rate rose from 0% to 50%, which is worse.\n/);
  expect(compared).toMatch(/^error_rate +0% +50% +\+[\d.]+% to \+[\d.]+% +worse$/m);
  expect(await output('patterns', '--new')).toMatch(
    /^30 runs \(25%\) {2}error Declined {2}\$[\d.]+ {2}NEW\n {2}find → pay/,
  );
  expect(JSON.parse(await output('runs', '--like', failed, '--json')).runs).toHaveLength(30);
}, 60_000);

test('feedback is compared as a score', async () => {
  const { api, http, before, after } = await withTwoReleases();
  const scores = [...before.map(({ id }) => [id, 5]), ...after.map(({ id }) => [id, 2])];
  const body = JSON.stringify(scores.map(([run_id, score]) => ({ run_id, name: 'stars', score })));
  expect((await post(`${http}/feedback`, body)).status).toBe(200);
  await expect
    .poll(async () => (await api('compare?by=version&a=1.3&b=1.4')).changes, { timeout: 30_000 })
    .toContainEqual(expect.objectContaining({ measure: 'score', name: 'stars', a: 5, b: 2, verdict: 'worse' }));
}, 60_000);
