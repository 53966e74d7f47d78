import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { temporaryDirectory } from '../support/collector.js';
import { startCommand } from '../support/command.js';

const DAY = 86_400_000;

async function startDemo(scratch) {
  const command = startCommand(['demo'], { env: { TMPDIR: scratch } });
  await expect.poll(() => command.stdout + command.stderr, { timeout: 50_000 }).toMatch(/^Open http/m);
  const [, ui] = /^Open (\S+)/m.exec(command.stdout);
  const api = async (path) => (await fetch(`${ui}/api${path}`)).json();
  /** What the view at the printed address asks the API. */
  function sight(words, more = {}) {
    const { pathname, searchParams } = new URL(new RegExp(`${words}.*(${ui}\\S+)`).exec(command.stdout)[1]);
    const query = new URLSearchParams({ ...Object.fromEntries(searchParams), ...more });
    return api(`${pathname.replace('/explore', '/breakdown')}?${query}`);
  }
  return { command, ui, api, sight };
}

test('every link that the demo prints shows what it promises, and Ctrl-C leaves nothing behind', async () => {
  const scratch = temporaryDirectory();
  const { command, ui, api, sight } = await startDemo(scratch);

  expect(await (await fetch(ui)).text()).toContain('<title>agentcol</title>');
  await expect.poll(() => sight('An escalation')).toMatchObject({ escalation_reasons: ['high_value_refund'] });
  expect((await sight('An escalation')).actions.flatMap(({ content }) => content)).toEqual([]);
  expect((await sight('A blocked call')).actions).toContainEqual(
    expect.objectContaining({ tool: 'delete_file', outcome: 'blocked' }),
  );

  const captured = JSON.stringify(await sight('with content'));
  expect(captured).toContain('ORD-1003 arrived broken');
  expect(captured).toContain('[REDACTED:email]');
  expect(captured).not.toContain('@example.com');

  const session = await sight('A session');
  expect(session).toMatchObject({ run_count: 3, current_step: 'completed' });
  expect(session.last_active - session.time).toBeGreaterThan(20 * DAY);

  const { changes, appeared } = await sight('A release', { by: 'version' });
  const worse = changes.filter(({ verdict }) => verdict === 'worse').map(({ measure }) => measure);
  expect(worse).toEqual(expect.arrayContaining(['error_rate', 'tokens_per_run']));
  expect(changes.filter(({ measure }) => measure === 'score').map(({ a, b }) => b < a)).toEqual([true, true]);
  expect(appeared).toMatchObject([{ path: ['track_shipment'], differs: true }]);
  expect((await sight('The tenant')).groups[0].key).toEqual({ 'label.tenant': 'globex', 'label.version': '1.4.0' });
  expect((await sight('What keeps failing')).patterns).toMatchObject([
    { path: ['track_shipment'], error_type: 'TimeoutError', is_new: true },
    { path: [], error_type: 'RateLimitError', is_new: false },
  ]);

  await expect.poll(() => sight('A loop')).toMatchObject({ in_progress: true });
  await expect.poll(async () => (await api('/alerts?name=ToolLoop')).alerts.length, { timeout: 40_000 }).toBe(1);

  command.child.kill('SIGINT');
  expect(await command.ended).toBe(0);
  expect(command.stderr.replace(/.*content was read.*\n/g, '')).toBe('');
  expect(readdirSync(scratch)).toEqual([]);
});

test('two demos run side by side, since neither takes a fixed port, and each ends with its terminal', async () => {
  const demos = await Promise.all([startDemo(temporaryDirectory()), startDemo(temporaryDirectory())]);
  for (const { api } of demos) await expect.poll(async () => (await api('/summary')).runs).toBeGreaterThan(100);
  for (const { command } of demos) command.child.kill('SIGHUP');
  expect(await Promise.all(demos.map(({ command }) => command.ended))).toEqual([0, 0]);
});
