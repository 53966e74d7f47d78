import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { startTestCollector } from '../support/collector.js';
import { runCommand } from '../support/command.js';
import { captureSuite, clientOf } from './suite.js';

captureSuite(async () => ({}));

test('only an admin starts and ends a capture, and the audit log says who', async () => {
  const tokens = [
    { name: 'ops', token: 'a'.repeat(32), roles: ['admin'] },
    { name: 'reader', token: 'b'.repeat(32), roles: ['view_content'] },
  ];
  const collector = await startTestCollector({ access: { tokens } });
  const as = (token, ...args) => runCommand(['capture', ...args, '--url', collector.ui, '--token', token]);
  const [admin, reader] = tokens.map(({ token }) => token);

  expect(await as(reader, '--user', 'ann')).toMatchObject({ code: 1, stderr: expect.stringContaining('admin') });
  expect((await as(admin, '--user', 'ann', '--for', '5m')).stdout).toMatch(/^The user ann is captured until 20/);
  expect((await as(reader)).stdout).toMatch(/^user +ann .* ops$/m);
  expect((await as(reader, '--user', 'ann', '--end')).code).toBe(1);
  expect((await as(admin, '--end')).stderr).toContain('say whose content');
  expect((await as(admin, '--user', 'ann', '--end')).stdout).toBe('The user ann is no longer captured.\n');
  expect((await as(admin)).stdout).toContain('No capture is on');

  expect(collector.logged.filter(({ audit }) => audit)).toMatchObject([
    { msg: 'a capture was started', caller: 'ops', scope: 'user', id: 'ann', until: expect.any(String) },
    { msg: 'a capture was ended', caller: 'ops', scope: 'user', id: 'ann' },
  ]);
}, 60_000);

test.each([
  [{ user: 'ann', for: 'soon' }, 'from 1s to 7d'],
  [{ user: 'ann', for: '0' }, 'from 1s to 7d'],
  [{ user: 'ann', for: '8d' }, 'from 1s to 7d'],
  [{ user: 'ann', for: 60 }, 'from 1s to 7d'],
  [{ for: '1h' }, 'give one of'],
  [{ user: 'ann', session: 's' }, 'give one of'],
  [{ 'label.unknown': 'x' }, 'label.unknown'],
])('%o is refused', async (body, remedy) => {
  const { post, list } = clientOf(await startTestCollector());
  expect(await post('captures', body)).toEqual({ error: expect.stringContaining(remedy) });
  expect(await list()).toEqual([]);
});

test('agents are asked for no more than max allows, also after a reload', async () => {
  const services = { payments: { max: 'NO_CONTENT' }, shop: { max: 'EVENT_ONLY' } };
  const collector = await startTestCollector({ processors: { capture: { services } } });
  const { post, poll } = clientOf(collector);
  await post('captures', { user: 'ann' });

  expect(await poll('service=shop')).toMatchObject([{ id: hash('sha256', 'ann'), mode: 'EVENT_ONLY' }]);
  expect(await poll('service=payments')).toEqual([]);
  expect((await post('captures', { user: 'bob', service: 'payments' })).error).toContain('raise its max');
  await collector.reload({ processors: { capture: { max: 'NO_CONTENT' } } });
  expect(await poll('service=shop')).toEqual([]);
  expect((await post('captures', { user: 'bob' })).error).toContain('raise its max');
});
