import { describe, expect, test } from 'vitest';
import { alertsSchema } from '../../src/config/alerts.js';
import { NOON, newTrace, scratchDirectory } from '../support/ledger.js';
import {
  attachAlerts,
  DAY,
  escalation,
  FAILED,
  HOUR,
  MINUTE,
  nothing,
  SECOND,
  spend,
  startAlerting,
  startReceiver,
} from './rig.js';

const total = (alerts) => alerts.reduce((sum, { count }) => sum + count, 0);

async function startWith(kind, destination = {}, settings = {}) {
  const receiver = await startReceiver();
  return { receiver, ...(await startAlerting({ ...settings, notify: [{ [kind]: receiver.url, ...destination }] })) };
}

describe('the formats', () => {
  test('a webhook gets the alert as the API lists it, once, and so does the log', async () => {
    const { receiver, run, listed, pass, logged } = await startWith('webhook', { headers: { 'X-Team': 'ops' } });
    await run(escalation);
    await expect.poll(() => receiver.taken).toEqual(await listed());
    await pass(HOUR);
    expect(receiver.requests).toMatchObject([
      { body: { name: 'Escalation' }, headers: { 'x-team': 'ops', 'content-type': 'application/json' } },
    ]);
    expect(logged).toMatchObject([
      { alert: 'Escalation', msg: 'Alert Escalation firing: helper escalated (high_value_refund).' },
    ]);
    expect(await listed()).toMatchObject([{ status: 'resolved' }]);
  });

  test('Slack gets what a sender named as inert text', async () => {
    const { receiver, run, pass } = await startWith('slack');
    const { trace } = await run(escalation, { agent: '<!channel>&<http://x.test|go>\n*now*' });
    await pass(0);
    const [{ text, blocks }] = receiver.taken;
    expect(text).toContain('&lt;!channel&gt;&amp;&lt;http://x.test|go&gt; *now* escalated');
    expect(blocks[0].text.type).toBe('plain_text');
    expect(blocks[1].elements[1].text).toContain(`<http://jaeger.test/trace/${trace.traceId}|Trace>`);
    expect(JSON.stringify(receiver.taken)).not.toContain('<!channel');
  });

  test('Slack gets no text beyond its limit', async () => {
    const rules = [{ name: '&'.repeat(128), when: "action.kind == 'agent'", summary: '&'.repeat(500) }];
    const { receiver, run, pass } = await startWith('slack', {}, { rules });
    await run(() => [], { session: '語'.repeat(256) });
    await pass(0);
    const [section, { elements }] = receiver.taken[0].blocks;
    expect(section.text.text).toMatch(/&amp;$/);
    expect([section.text, ...elements].map(({ text }) => text.length <= 3000)).toEqual([true, true, true, true]);
  });

  test('Alertmanager gets both timestamps, repeats while the alert fires, and its end', async () => {
    const { receiver, run, pass } = await startWith('alertmanager', {}, { resolve_after: '150s' });
    await run(escalation);
    for (const wait of [0, MINUTE, MINUTE, 30 * SECOND, HOUR]) await pass(wait);
    const after = (seconds) => new Date(NOON + seconds * SECOND).toISOString();
    const sent = receiver.taken.flat();
    expect(receiver.requests[0].path).toBe('/api/v2/alerts');
    expect(sent.map(({ startsAt, endsAt }) => [startsAt, endsAt])).toEqual(
      [300, 360, 420, 150].map((end) => [after(0), after(end)]),
    );
    expect(new Set(sent.map(({ labels }) => JSON.stringify(labels))).size).toBe(1);
    expect(sent[0]).toMatchObject({
      labels: { alertname: 'Escalation', severity: 'warning', service: 'shop', agent: 'helper' },
      generatorURL: expect.stringContaining('/runs/'),
    });
  });

  test('min_severity keeps lesser alerts away, and an item without a URL is skipped', async () => {
    const receiver = await startReceiver();
    const { run, pass } = await startAlerting({ notify: [{ webhook: receiver.url, min_severity: 'critical' }, {}] });
    await run(escalation, FAILED);
    await pass(0);
    expect(receiver.taken.map(({ name }) => name)).toEqual(['AgentError']);
  });
});

describe('an outage', () => {
  test('is outlasted, restart included, and the secret URL is neither logged nor stored', async () => {
    const receiver = await startReceiver();
    receiver.status = 503;
    const settings = { notify: [{ webhook: `${receiver.url.replace('//', '//me:pw@')}/T000/secret-path` }] };
    const place = { directory: scratchDirectory(), clock: { now: NOON } };
    const before = await startAlerting(settings, place);
    await before.run(escalation);
    for (const wait of [0, MINUTE, HOUR]) await before.pass(wait);
    expect(receiver.requests).toHaveLength(3);
    expect(receiver.requests[0].headers.authorization).toBe(`Basic ${btoa('me:pw')}`);
    const kept = JSON.stringify([
      before.logged,
      (await before.metrics()).text,
      await before.ledger.database.all('SELECT * FROM alert_deliveries'),
    ]);
    expect(kept).toContain('it answered 503');
    expect(kept).not.toMatch(/secret-path|me:pw/);
    await before.stop();
    receiver.status = 200;
    const after = await startAlerting(settings, place);
    await after.pass(DAY);
    await after.pass(DAY);
    expect(receiver.taken).toMatchObject([{ name: 'Escalation', status: 'firing' }]);
  });

  test.each(['reload', 'restart'])('that a new URL ends at a %s loses nothing, and repeats nothing', async (how) => {
    const [old, next, kept, critical] = await Promise.all(Array.from({ length: 4 }, startReceiver));
    const settingsWith = (...notify) => ({ budgets: [{ usd: 1 }], notify: [{ webhook: kept.url }, ...notify] });
    const place = { directory: scratchDirectory(), clock: { now: NOON } };
    let rig = await startAlerting(settingsWith({ webhook: old.url }), place);
    await rig.run(spend(100));
    await rig.pass(0);
    old.status = 404;
    await rig.run(escalation);
    await rig.pass(0);

    const changed = settingsWith({ webhook: next.url }, { webhook: critical.url, min_severity: 'critical' });
    if (how === 'reload') await rig.alerts.reload(alertsSchema.parse(changed));
    else rig = await rig.stop().then(() => startAlerting(changed, place));
    await rig.pass(0);
    await rig.alerts.resume({ scope: 'agent', id: 'helper' });
    await rig.pass(MINUTE);
    const told = ({ taken }) => taken.map(({ name, status }) => `${name} ${status}`);
    expect(told(next)).toEqual(['BudgetExceeded firing', 'Escalation firing', 'BudgetExceeded resolved']);
    expect(told(kept)).toEqual(told(next));
    expect(told(critical)).toEqual(['BudgetExceeded firing', 'BudgetExceeded resolved']);
  });

  test('still tells that a condition fired before it tells that it ended', async () => {
    const { receiver, run, pass, alerts } = await startWith('webhook', {}, { budgets: [{ usd: 1 }] });
    receiver.status = 500;
    await run(spend(100));
    await pass(0);
    await alerts.resume({ scope: 'agent', id: 'helper' });
    receiver.status = 200;
    await pass(MINUTE);
    expect(receiver.taken.map(({ status }) => status)).toEqual(['firing', 'resolved']);
  });

  test('of Alertmanager that outlasts an alert still lets it be seen', async () => {
    const { receiver, run, pass, clock } = await startWith('alertmanager');
    receiver.status = 502;
    await run(escalation);
    await pass(0);
    receiver.status = 200;
    await pass(HOUR);
    await pass(SECOND);
    expect(receiver.taken.flat().map(({ endsAt }) => Date.parse(endsAt) > clock.now)).toEqual([true]);
  });

  test('honours Retry-After, and drops only a message that is refused as such', async () => {
    const { receiver, run, pass, metrics } = await startWith('webhook');
    Object.assign(receiver, { status: 429, headers: { 'retry-after': '120' } });
    await run(escalation);
    await pass(0);
    await pass(MINUTE);
    expect(receiver.requests).toHaveLength(1);
    receiver.status = 400;
    await pass(MINUTE);
    await pass(HOUR);
    expect(receiver.requests).toHaveLength(2);
    expect((await metrics()).sum('agentcol_alert_deliveries_total', { result: 'dropped' })).toBe(1);
  });

  test('of one destination, which hangs, holds up neither another nor the shutdown', async () => {
    const [hanging, well] = [await startReceiver(), await startReceiver()];
    hanging.status = 0;
    const { run, stop } = await startAlerting({
      notify: [{ webhook: hanging.url, timeout: '1h' }, { webhook: well.url }],
    });
    await run(escalation);
    await run(escalation);
    await expect.poll(() => [hanging.requests.length, well.taken.length]).toEqual([1, 2]);
    await stop();
  });

  test('of the collector that held the lease lets another send, and only then', async () => {
    const receiver = await startReceiver();
    const settings = { notify: [{ webhook: receiver.url, timeout: '1h' }] };
    const stuck = await startAlerting(settings);
    const other = await attachAlerts({ ...stuck, ledger: { ...stuck.ledger, onReview() {} } }, settings);
    receiver.status = 0;
    await stuck.run(escalation);
    await expect.poll(() => receiver.requests.length).toBe(1);
    receiver.status = 200;
    await other.pass(MINUTE);
    expect(receiver.taken).toEqual([]);
    await other.pass(HOUR);
    expect(receiver.taken).toHaveLength(1);
  });
});

describe('a storm', () => {
  const failures = (count, nameOf = () => 'helper') =>
    Array.from({ length: count }, (_, index) => newTrace().agent(nameOf(index), FAILED));

  test('of 10,000 failures is a few messages with a count', async () => {
    const { receiver, send, pass, listed } = await startWith('webhook');
    for (let batch = 0; batch < 10; batch++) await send(failures(1000));
    await pass(5 * SECOND);
    expect(receiver.taken.map(({ count }) => count)).toEqual([1, 1, 1, 1, 1, 9995]);
    expect(receiver.taken.at(-1)).toMatchObject({
      agent: 'helper',
      summary: '9995 occurrences. The first: helper failed.',
    });
    expect(total(await listed())).toBe(10_000);
  });

  test('across many agents is bounded too', async () => {
    const { receiver, send, pass } = await startWith('webhook');
    await send(failures(500, (index) => `agent-${index}`));
    await pass(5 * SECOND);
    expect([receiver.taken.length, total(receiver.taken), receiver.taken.at(-1).agent]).toEqual([11, 500, undefined]);
  });

  test('that goes on is one message a minute, hides no other alert, and ends', async () => {
    const { receiver, send, run, pass } = await startWith('webhook');
    for (let step = 0; step < 60; step++) {
      await send(failures(10));
      await pass(10 * SECOND);
    }
    expect(receiver.taken.length).toBeLessThanOrEqual(5 + 1 + 10);
    await run(escalation, { agent: 'bystander', ...FAILED });
    await pass(0);
    expect(receiver.taken.slice(-2).map(({ agent, count }) => [agent, count])).toEqual([
      ['bystander', 1],
      ['bystander', 1],
    ]);
    await pass(3 * MINUTE);
    await run(nothing, FAILED);
    await pass(0);
    expect(total(receiver.taken)).toBe(603);
  });
});

test('alerts are paged, filtered, and expire with the actions', async () => {
  const { ledger, run, alerts, names, pass } = await startAlerting();
  const { trace } = await run(escalation, { agent: 'a', session: 's1' });
  await run(escalation, { agent: 'b', ...FAILED });
  const first = await alerts.list({ limit: 2 });
  expect(first.alerts.map(({ agent }) => agent)).toEqual(['b', 'b']);
  expect(await alerts.list({ limit: 2, cursor: first.next })).toMatchObject({ alerts: [{ agent: 'a' }], next: null });
  for (const query of [{ run: trace.traceId }, { session: 's1' }, { agent: 'a' }])
    expect(await names(query)).toEqual(['Escalation']);
  expect(await names({ severity: 'critical' })).toEqual(['AgentError']);
  await expect(alerts.list({ cursor: 'x' })).rejects.toThrow('cursor');
  await pass(91 * DAY);
  await ledger.expire();
  await alerts.check();
  expect(await names()).toEqual([]);
});
