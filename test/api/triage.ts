// Finding what needs a person, and signing it off, through a whole collector. Both stores run it.
import { expect, test } from 'vitest';
import { SHAPES } from '../../src/api/shapes.js';
import { foundOnDisk, startTestCollector } from '../support/collector.js';
import { runCommand } from '../support/command.js';
import { BLOCKED, escalation, FAILS, makeRun, model, reaching, sendRuns, tool } from '../support/runs.js';

const [HOUR, DAY] = [3_600_000, 86_400_000];
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const idsOf = (items) => items.map(({ id }) => id);

export function triageSuite(newStorage) {
  async function start(settings = {}) {
    const all = { labels: { tenant: 'tenant.id' }, storage: await newStorage(), ...settings };
    const collector = await startTestCollector(all);
    return {
      ...collector,
      restart: () =>
        collector
          .close()
          .then(() => startTestCollector({ ...all, storage: { ...all.storage, directory: collector.directory } })),
      async post(path, body) {
        const headers = { 'content-type': 'application/json' };
        const response = await fetch(`${collector.ui}/api/${path}`, {
          method: 'POST',
          headers,
          body: JSON.stringify(body),
        });
        return { status: response.status, ...(await response.json()) };
      },
      async everyPage(list, query) {
        const items = [];
        for (let cursor = ''; cursor !== null; ) {
          const page = await collector.api(`${list}?${query}&cursor=${cursor}`);
          items.push(...page[list]);
          cursor = page.next;
        }
        return items;
      },
    };
  }

  test('runs are found by a tool that failed or was blocked, and clean ones without them', async () => {
    const collector = await start();
    const [clean, failed, blocked, other] = [
      makeRun([tool('refund')]),
      makeRun([tool('refund', {}, FAILS)]),
      makeRun([tool('refund', {}, BLOCKED)]),
      makeRun([tool('refund'), tool('search', {}, FAILS), tool('delete', {}, BLOCKED)], { tenant: 'acme' }),
    ];
    await sendRuns(collector, [clean, failed, blocked, other]);
    for (const [query, runs] of Object.entries({
      'tool=refund': [clean, failed, blocked, other],
      'tool=delete': [other],
      'tool_failed=true': [failed, other],
      'tool=refund&tool_failed=true': [failed],
      'tool=refund&tool_failed=false': [clean, blocked, other],
      'blocked=true': [blocked, other],
      'tool=refund&blocked=true': [blocked],
      'outcome=ok&tool_failed=false&blocked=false': [clean],
    })) {
      expect(idsOf((await collector.api(`runs?${query}`)).runs).sort(), query).toEqual(idsOf(runs).sort());
      expect((await collector.api(`summary?${query}`)).runs, query).toBe(runs.length);
    }
    expect(SHAPES.names.parse(await collector.api('names')).names).toMatchObject({
      service: ['shop'],
      tool: ['delete', 'refund', 'search'],
      'label.tenant': ['acme'],
    });
    const { groups } = await collector.api('breakdown?by=tool&sort=tool_errors&then_by=blocked');
    expect(groups.map(({ key }) => key.tool)).toEqual(['refund', 'search', 'delete']);
  });

  test("the last hour ends now, and a series follows the midnights of the reader's zone", async () => {
    const collector = await start();
    const hours = times(72, (index) => Date.now() - (index + 1.5) * HOUR);
    await sendRuns(
      collector,
      [...hours, Date.now() - 5000, Date.now() + 9 * HOUR].map((time) => makeRun([model()], { time })),
    );
    expect((await collector.api('summary?since=1h')).runs).toBe(1);
    expect((await collector.api('runs?since=1h')).runs).toHaveLength(1);
    expect((await collector.api('summary')).runs).toBe(74);
    for (const timeZone of ['America/Los_Angeles', 'Asia/Kolkata']) {
      const dateOf = new Intl.DateTimeFormat('en', { timeZone }).format;
      const { points } = await collector.api(`series?since=30d&until=1h&step=1d&time_zone=${timeZone}`);
      const expected = {};
      for (const date of hours.map((time) => dateOf(time))) expected[date] = (expected[date] ?? 0) + 1;
      expect(Object.fromEntries(points.map(({ time, runs }) => [dateOf(time), runs]))).toEqual(expected);
      expect(points.filter(({ time }) => dateOf(time - 1) === dateOf(time))).toEqual([]);
    }
    expect((await collector.api('series?time_zone=Mars')).error).toContain('time_zone: write the name');
  });

  test('waiting sessions come longest first, and a grouped stall alert lists those that still are', async () => {
    const collector = await start();
    const waits = times(620, (index) => ({
      session: `s-${index}`,
      time: Date.now() - 4 * DAY - ((index * 37) % 620) * HOUR,
      service: index % 2 ? 'hr' : 'it',
      tenant: index % 5 ? 'acme' : 'globex',
      step: index % 3 ? 'signing' : 'shipping',
    })).sort((left, right) => left.time - right.time);
    await sendRuns(
      collector,
      waits.map((wait) => reaching(wait.step, wait)),
    );
    const sessionsOf = (list) => list.map(({ session }) => session);
    expect(idsOf(await collector.everyPage('sessions', 'sort=waiting_since&limit=250'))).toEqual(sessionsOf(waits));
    expect(idsOf(await collector.everyPage('sessions', 'step=shipping&service=hr&label.tenant=acme'))).toEqual(
      sessionsOf(
        waits.filter(({ step, service, tenant }) => step === 'shipping' && service === 'hr' && tenant === 'acme'),
      ),
    );
    expect((await collector.api('sessions?step=shipping&waiting=false')).error).toContain('sessions that wait');
    expect(
      SHAPES.steps.parse(await collector.api('steps')).steps.reduce((sum, { sessions }) => sum + sessions, 0),
    ).toBe(620);

    // The stalls are looked for at the start.
    const again = await collector.restart();
    const stalls = async () => (await again.api('alerts?name=SessionStalled')).alerts;
    await expect
      .poll(async () => (await stalls()).reduce((sum, { count }) => sum + count, 0), { timeout: 20_000 })
      .toBe(620);
    const group = (await stalls()).toSorted((left, right) => right.count - left.count)[0];
    expect(group.links.alert).toBe(`${again.ui}/alerts/${group.id}`);
    expect(idsOf((await again.api('alerts?label.tenant=globex')).alerts)).toContain(group.id);
    const before = (await again.api(`alerts/${group.id}`)).stalled.sessions.map(({ session_id }) => session_id);
    expect([before.length, before[0]]).toEqual([group.count, group.session_id]);
    await sendRuns(again, [reaching('completed', { session: group.session_id })]);
    expect((await again.api(`alerts/${group.id}`)).stalled.sessions.map(({ session_id }) => session_id)).toEqual(
      before.slice(1),
    );
  }, 120_000);

  test('alerts are counted, sorted by severity, filtered by label, and acknowledged for good', async () => {
    const collector = await start({
      alerts: {
        burst: 100,
        builtin: { Escalation: { severity: 'critical' }, GuardrailBlocked: { severity: 'warning' } },
      },
    });
    await sendRuns(
      collector,
      times(6, () => makeRun([escalation()], { tenant: 'acme' })),
    );
    await sendRuns(
      collector,
      times(55, () => makeRun([tool('refund', {}, BLOCKED)])),
    );
    const sorted = await collector.everyPage('alerts', 'sort=severity&limit=4');
    expect(sorted.map(({ severity }) => severity)).toEqual([
      ...times(6, () => 'critical'),
      ...times(55, () => 'warning'),
    ]);
    expect(new Set(idsOf(sorted)).size).toBe(61);
    expect(await collector.api('alerts/counts?label.tenant=acme')).toEqual({ critical: 6, warning: 0, info: 0 });
    expect(await collector.api('alerts/counts?label.tenant=unknown')).toEqual({ critical: 0, warning: 55, info: 0 });
    expect((await collector.api('alerts?label.tennant=acme')).error).toContain('no such label');

    const path = `alerts/${sorted[0].id}/acknowledge`;
    const signature = { name: 'Ada', note: 'On it' };
    expect(await collector.post(path, signature)).toMatchObject({ status: 200, acknowledged: signature });
    expect(await collector.post(path, signature)).toMatchObject({ status: 200 });
    expect(await collector.post(path, { name: 'Bo' })).toEqual({
      status: 400,
      error: 'Ada has already acknowledged this alert',
    });
    for (const id of ['1', 'x', '9'.repeat(30)])
      expect((await collector.post(`alerts/${id}/acknowledge`, {})).status).toBe(404);
    const again = await collector.restart();
    expect(await again.api('alerts/counts?status=firing&acknowledged=false')).toEqual({
      critical: 5,
      warning: 55,
      info: 0,
    });
    expect((await again.api('alerts?acknowledged=true')).alerts).toMatchObject([
      { status: 'firing', acknowledged: signature },
    ]);
  });

  test('an escalation is open until it is closed with a name, and its note is redacted and erased', async () => {
    const collector = await start();
    const runs = times(7, (index) =>
      makeRun([escalation(), escalation('angry')], { user: `u-${index}`, time: Date.now() - (index + 1) * HOUR }),
    );
    const [going] = runs;
    const calm = makeRun([model()]);
    await sendRuns(collector, [{ ...going, spans: going.spans.slice(0, 1) }, ...runs.slice(1), calm]);
    const close = (id, body) => collector.post(`escalations/${id}/close`, body);
    expect(await close(going.id, { name: ' ' })).toEqual({ status: 400, error: 'name: say who you are' });
    expect(await close(calm.id, { name: 'Ada' })).toEqual({ status: 400, error: 'this run did not escalate' });
    expect((await close('nothing', { name: 'Ada' })).status).toBe(404);

    const { closed } = await close(runs[3].invocation, {
      name: 'Ada',
      note: 'NOTE_CANARY: refunded 4111 1111 1111 1111',
    });
    expect(closed.note).toMatch(/^NOTE_CANARY: refunded \D+$/);
    expect((await close(runs[3].id, { name: 'Bo' })).error).toBe('Ada has already closed this escalation');
    await close(going.id, { name: 'Bo' });
    expect((await collector.api(`alerts?run=${going.id}`)).alerts).toMatchObject([{ acknowledged: { name: 'Bo' } }]);
    expect(idsOf(await collector.everyPage('escalations', 'status=open&limit=2'))).toEqual(
      idsOf([1, 2, 4, 5, 6].map((index) => runs[index])),
    );
    expect(await collector.everyPage('escalations', 'status=closed&limit=1')).toMatchObject([
      { id: going.id },
      { id: runs[3].id, closed },
    ]);

    await sendRuns(collector, [{ ...going, spans: going.spans.slice(1) }]);
    expect((await collector.api('escalations?status=open')).escalations[0].id).toBe(going.id);
    await collector.post('erase', { user: 'u-3' });
    expect((await collector.api('escalations?status=closed')).escalations).toEqual([]);
    expect(foundOnDisk(collector.directory, ['NOTE_CANARY'])).toEqual([]);
  });

  test('the commands list, acknowledge and close', async () => {
    const collector = await start();
    const [run, failed] = [makeRun([escalation()]), makeRun([model()], { ending: FAILS })];
    await sendRuns(collector, [run, failed]);
    const command = (...args) => runCommand([...args, '--url', collector.ui]);
    expect((await command('close', run.id, '--name', 'Ada', '--note', 'Called back')).code).toBe(0);
    expect((await command('escalations')).stdout).toMatch(/high_value_refund +Ada, .*: Called back/);
    const [alert, ...others] = JSON.parse((await command('alerts', '--open', '--json')).stdout).alerts;
    expect([alert.name, others]).toEqual(['AgentError', []]);
    expect((await command('acknowledge', alert.id, '--name', 'Bo')).stdout).toContain('is acknowledged');
    expect((await collector.api(`alerts/${alert.id}`)).acknowledged.name).toBe('Bo');
    expect(await command('acknowledge', '1')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('`agentcol alerts`'),
    });
  }, 120_000);
}
