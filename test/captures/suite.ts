// What both stores must do for capture on demand.
import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { startTestCollector } from '../support/collector.js';

export function clientOf({ ui, http, api }) {
  const headers = { 'content-type': 'application/json' };
  return {
    post: async (path, body) =>
      (await fetch(`${ui}/api/${path}`, { method: 'POST', headers, body: JSON.stringify(body) })).json(),
    list: async () => (await api('captures')).captures,
    poll: async (query) => (await (await fetch(`${http}/budget?${query}`)).json()).captures ?? [],
  };
}

export function captureSuite(newStorage) {
  test('a capture outlasts a restart, is replaced by a later one, and ends on time', async () => {
    let time = Date.now();
    const storage = await newStorage();
    const first = await startTestCollector({ storage }, { now: () => time });
    await clientOf(first).post('captures', { user: 'ann' });
    await clientOf(first).post('captures', { user: 'ann', for: '10m' });
    await first.close();
    const again = { storage: { ...storage, directory: first.directory } };
    const { list, poll, post } = clientOf(await startTestCollector(again, { now: () => time }));

    expect(await list()).toMatchObject([{ scope: 'user', id: 'ann', since: time, until: time + 600_000 }]);
    time += 599_999;
    expect(await poll('service=shop')).toEqual([
      { scope: 'user', id: hash('sha256', 'ann'), mode: 'SPAN_AND_EVENT', remaining_ms: 1 },
    ]);
    time += 1;
    expect(await post('captures/end', { user: 'ann' })).toEqual({ ended: false });
    expect(await poll('service=shop')).toEqual([]);
    expect(await list()).toEqual([]);
  });

  test('a capture in one service is told to no other, and ends there alone', async () => {
    const { post, poll } = clientOf(await startTestCollector({ storage: await newStorage() }));
    await post('captures', { agent: 'helper', service: 'shop' });

    expect(await poll('service=shop')).toMatchObject([{ scope: 'agent', id: 'helper' }]);
    expect(await poll('service=bank')).toEqual([]);
    expect(await post('captures/end', { agent: 'helper', service: 'bank' })).toEqual({ ended: false });
    expect(await post('captures/end', { agent: 'helper' })).toEqual({ ended: true });
    expect(await poll('service=shop')).toEqual([]);
  });

  test.each(['ann@example.com', 'why is my rash so red today'])(
    'the id %j is not stored, and its owner can ask about it',
    async (user) => {
      const { post, poll, list } = clientOf(await startTestCollector({ storage: await newStorage() }));
      await post('captures', { user });

      expect(JSON.stringify(await list())).not.toContain(user);
      expect(await poll('')).toMatchObject([{ redacted: true }]);
      expect(await poll(new URLSearchParams({ user, list: 'false' }))).toHaveLength(1);
      expect(await poll('user=bob@example.com&list=false')).toEqual([]);
      await post('erase', { user });
      expect(await list()).toEqual([]);
    },
  );

  test('there are at most a hundred captures at once', async () => {
    const { post, list } = clientOf(await startTestCollector({ storage: await newStorage() }));
    const users = Array.from({ length: 101 }, (_, index) => `user-${index}`);
    const answers = await Promise.all(users.map((user) => post('captures', { user })));

    expect(answers.filter(({ error }) => error)).toEqual([{ error: expect.stringContaining('end one') }]);
    expect(await list()).toHaveLength(100);
  }, 60_000);
}
