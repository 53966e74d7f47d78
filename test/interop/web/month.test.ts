// Every view on a busy month: its figures against sums of what was sent, and its looks.
import { describe, expect, test } from 'vitest';
import { DAY, HOUR, LONG_NAME, LONG_SESSION, RUNS, SETTINGS, sendMonth, sum, WAITS } from './month.js';
import { PHONE, panel, rowsIn, shareStage, tile } from './stage.js';

const open = shareStage(SETTINGS, sendMonth);
const LOS_ANGELES = 'America/Los_Angeles';
const numberIn = (text) => Number(/[\d.]+/.exec(text.replaceAll(',', ''))?.[0] ?? 0);
const within = (ms) => RUNS.filter(({ time }) => time > Date.now() - ms);
const usd = (runs) => `$${sum(runs, (run) => run.cost).toFixed(2)}`;
const hasRows = (page, selector, count) => expect.poll(async () => (await rowsIn(page, selector)).length).toBe(count);

describe('the overview', () => {
  test('leads with the costliest agent and the failing tool, sorts, and sums what it does not list', async () => {
    const { page, sees } = await open();
    await page.goto('/?range=30d&service=shop');
    await sees(`${usd(RUNS)} + unpriced`, tile('Cost'));
    await sees(`${sum(RUNS, (run) => run.model === 'home-made')} calls without a known price`, tile('Cost'));
    await sees(`with ${sum(RUNS, (run) => !run.isBlocked)} tool calls`, tile('Runs'));
    await sees(`${sum(RUNS, (run) => run.fails)} failed`, tile('Error rate'));
    await sees('6 escalated', tile('Escalation rate'));

    await hasRows(page, panel('Agents'), 11);
    const agents = await rowsIn(page, panel('Agents'));
    expect([agents[0][0], agents[0].at(-1), agents[10][0]]).toEqual(['quiet_spender', '$11.20', '5 other agents']);
    expect(sum(agents, (row) => numberIn(row[2]))).toBe(RUNS.length + 10);
    expect(sum(agents, (row) => numberIn(row[3]))).toBe(sum(RUNS, (run) => run.fails));
    expect(sum(agents, (row) => numberIn(row.at(-1)))).toBeCloseTo(
      sum(RUNS, (run) => run.cost),
      1,
    );
    await hasRows(page, panel('Top tools'), 11);
    const tools = await rowsIn(page, panel('Top tools'));
    expect(tools[0]).toEqual(['broken_tool', '42', '–', '42 (100%)']);
    expect([1, 2].map((column) => sum(tools, (row) => numberIn(row[column])))).toEqual([RUNS.length - 55, 55]);
    await hasRows(page, panel('Models'), 3);
    expect((await rowsIn(page, panel('Models'))).map((row) => [row[0], numberIn(row[1]), row.at(-1)])).toEqual(
      ['large', 'small', 'home-made'].map((name) => {
        const own = RUNS.filter((run) => run.model === name);
        return [name, own.length, name === 'home-made' ? 'unpriced' : usd(own)];
      }),
    );

    await page.getByRole('link', { name: '5 other agents' }).click();
    await hasRows(page, panel('Agents'), 15);
    await page.locator(panel('Top tools')).getByRole('link', { name: 'Blocked' }).click();
    await expect.poll(async () => (await rowsIn(page, panel('Top tools')))[0]?.[0]).toBe('delete_order');
    await page.getByRole('link', { name: 'delete_order', exact: true }).click();
    await hasRows(page, 'main', 50);
    await sees('Call blocked', 'tbody');
  });

  test('shows six critical alerts under 55 newer warnings, and counts them all', async () => {
    const { page, sees } = await open();
    await page.goto('/');
    await sees('55 more open alerts: 55 warning', panel('Open alerts'));
    expect(await page.locator('.alerts .badge').allInnerTexts()).toEqual(new Array(6).fill('Critical'));
    await sees('61', '.tally');
  });

  test("counts a sub-agent's invocations, no run of the future, and says what it leaves out", async () => {
    const { page, sees } = await open();
    const figure = (name) => expect.poll(() => page.locator(`${tile(name)} .trend-figure`).allInnerTexts());
    await page.goto('/?agent=specialist');
    await figure('Runs').toEqual(['10']);
    await page.goto('/?range=1h');
    await figure('Runs').toEqual([String(within(HOUR).length)]);
    await page.getByRole('link', { name: '24h' }).click();
    await figure('Runs').toEqual([String(within(DAY).length + 1)]);
    await sees('1 partial run left out', tile('Error rate'));
    await sees('+ unknown', tile('Tokens'));
    await sees('leave out 1 partial run', panel('Agents'));
    await page.getByLabel('Tenant').selectOption('globex');
    await figure('Runs').toEqual([String(sum(within(DAY), (run) => run.tenant === 'globex'))]);
  });

  test('puts runs on the day that they had in Los Angeles, in a chart that stays under the pointer', async () => {
    const { page, sees } = await open({ timezoneId: LOS_ANGELES });
    const dayOf = new Intl.DateTimeFormat('en', { timeZone: LOS_ANGELES, month: 'short', day: 'numeric' }).format;
    await page.goto('/?range=30d&service=shop');
    const chart = await page.locator(`${tile('Runs')} .u-over`).elementHandle();
    await expect.poll(async () => (await chart.boundingBox()).width).toBeGreaterThan(100);
    const { width } = await chart.boundingBox();
    for (const share of [0.3, 0.6, 0.99]) {
      await chart.hover({ position: { x: width * share, y: 20 } });
      await expect
        .poll(async () => {
          const [day, , runs] = (await page.locator('.chart-tip').innerText()).split('\n');
          return numberIn(runs) - sum(RUNS, (run) => dayOf(run.time) === day);
        })
        .toBe(0);
    }
    await page.getByRole('link', { name: 'By agent' }).click();
    await sees('quiet_spender', '.legend');
    expect(await chart.evaluate((element) => element.isConnected)).toBe(true);
  });
});

describe('the lists', () => {
  test('each status finds the runs with its badge', async () => {
    const { page } = await open();
    const badges = () => expect.poll(async () => [...new Set(await page.locator('tbody .badges').allTextContents())]);
    await page.goto('/runs?agent=agent_1');
    for (const status of ['Done', 'Tool failed', 'Failed']) {
      await page.getByLabel('Status').selectOption({ label: status });
      await badges().toEqual([status]);
    }
    await page.goto('/runs?outcome=tool_failed');
    await hasRows(page, 'main', 42);
    await page.goto('/runs');
    await page.getByRole('link', { name: 'Cost' }).click();
    await expect.poll(async () => (await rowsIn(page, 'main'))[0]?.[4]).toBe('$5.60');
  });

  test("every list takes a label, and dates of the reader's zone", async () => {
    const { page, sees } = await open({ timezoneId: LOS_ANGELES });
    const dateOf = new Intl.DateTimeFormat('sv', { timeZone: LOS_ANGELES }).format;
    const [from, to] = [12, 10].map((days) => dateOf(Date.now() - days * DAY));
    const matching = RUNS.filter(
      ({ time, tenant }) => tenant === 'globex' && dateOf(time) >= from && dateOf(time) <= to,
    );
    async function chooseDates() {
      await page.getByLabel('From').fill(from);
      await page.getByLabel('To', { exact: true }).fill(to);
    }
    await page.goto('/runs?label.tenant=globex');
    await page.getByLabel('Time').selectOption('Between dates');
    await chooseDates();
    await hasRows(page, 'main', matching.length);
    await page.reload();
    expect(await page.getByLabel('To', { exact: true }).inputValue()).toBe(to);
    await page.goto('/?label.tenant=globex');
    await chooseDates();
    await sees(`${matching.length}\n`, `${tile('Runs')}`);

    for (const [path, rows, count] of [
      ['/sessions', 'tbody tr', 1],
      ['/alerts', '.alerts li', 50],
      ['/escalations', '.alerts li', 6],
    ]) {
      await page.goto(path);
      await page.getByLabel('Tenant').selectOption('globex');
      await sees('matches', '.empty');
      await page.getByLabel('Tenant').selectOption('acme');
      await expect.poll(() => page.locator(rows).count()).toBe(count);
      await page.getByLabel('Time').selectOption('Between dates');
      await chooseDates();
      await sees('matches', '.empty');
    }
  });

  test('the longest wait comes first, and its timeline says how long it is', async () => {
    const { page, sees } = await open();
    const longestFirst = (waits) => waits.toSorted((a, b) => a.time - b.time).map(({ session }) => session);
    const listed = () => expect.poll(() => page.locator('tbody td.main .small').allInnerTexts());
    await page.goto('/sessions?waiting=true');
    await listed().toEqual(longestFirst(WAITS).slice(0, 50));
    expect((await rowsIn(page, 'main'))[0][2]).toMatch(/^40 days/);
    await page.getByLabel('Service').selectOption('hr');
    await page.getByLabel('Step').selectOption('awaiting_laptop');
    await listed().toEqual(
      longestFirst(WAITS.filter(({ service, step }) => service === 'hr' && step === 'awaiting_laptop')),
    );
    await page.locator('tbody a').first().click();
    await sees('waiting 40 days', '.timeline');
    await sees('asleep 9 days', '.timeline');
  });

  test('Back and the breadcrumb return to the filters and the place, and an open card is in the address', async () => {
    const { page, sees } = await open();
    const scroll = () => page.evaluate(() => Math.round(scrollY));
    await page.goto('/runs?agent=agent_2');
    const link = page.locator('tbody a').nth(40);
    await link.scrollIntoViewIfNeeded();
    const place = await scroll();
    expect(place).toBeGreaterThan(500);
    for (const leave of [() => page.goBack(), () => page.locator('.heading-under').click()]) {
      await link.click();
      await page.locator('.kind-tool_call .card-toggle').click();
      expect(new URL(page.url()).hash).toMatch(/^#\w+/);
      await leave();
      await expect.poll(scroll).toBe(place);
      expect(new URL(page.url()).search).toBe('?agent=agent_2');
    }
    await link.click();
    await page.locator('.kind-tool_call .card-toggle').click();
    await page.reload();
    await sees('Tool call', '.card.target .card-body');
    await page.locator('.kind-tool_call .card-toggle').click();
    expect(new URL(page.url()).hash).toBe('');
  });
});

describe('a session', () => {
  test('has costs that add up to its total', async () => {
    const { page, sees } = await open();
    await page.goto('/sessions/chat');
    await sees('Cost so far');
    const costs = await page.locator('.entry-end > :last-child').allInnerTexts();
    const total = numberIn(await page.locator('.figures div:has(dt:text("Cost")) dd').innerText());
    expect(sum(costs, numberIn)).toBeCloseTo(total, 9);
    expect(total).toBeCloseTo(
      sum(RUNS, (run) => run.session === 'chat' && run.cost),
      5,
    );
  });

  test('keeps its beginning, and cuts no label of its timeline', async () => {
    const { page, sees } = await open();
    await page.goto(`/sessions/${LONG_SESSION.id}`);
    await sees('Stage of the work 0', '.path');
    await sees(
      new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' }).format(LONG_SESSION.time),
      '.timeline-ticks',
    );
    await sees('1\n2\n3', '.timeline-steps');
    await page.getByRole('button', { name: '29 more steps' }).click();
    await expect.poll(() => page.locator('.path a').count()).toBe(LONG_SESSION.steps + 1);
    await page.getByRole('link', { name: '40 earlier runs' }).click();
    await hasRows(page, 'main', 40);
  });
});

describe('the looks', () => {
  /** The texts that do not fit in their box. */
  const cutIn = (page) =>
    page.locator('.badge, h1, td *, .legend *, .timeline-steps *, .path *').evaluateAll((all) =>
      all
        .filter((one) => one.clientWidth > 0 && one.scrollWidth > one.clientWidth + 1)
        .map((one) => one.textContent)
        .filter(Boolean),
    );
  /** Panels hide what overflows them. */
  const overflowIn = (page) =>
    page
      .locator('html, .panel')
      .evaluateAll((all) =>
        all.filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.textContent.slice(0, 40)),
      );

  test.each([
    ['desk', {}],
    ['phone', PHONE],
  ])('with a wide font nothing is cut or overflows on a %s', async (_, screen) => {
    const { page } = await open(screen);
    for (const [path, ready] of [
      ['/?by=agent&range=30d&agent_limit=100', `${panel('Agents')} tbody`],
      [`/runs?agent=${LONG_NAME('return')}`, 'tbody'],
      ['/sessions', 'tbody'],
      ['/sessions/marathon', '.timeline-steps'],
      ['/alerts', '.alerts'],
      ['/escalations?since=2020-01-01', '.alerts'],
    ]) {
      await page.goto(path);
      await page.locator(ready).first().waitFor();
      await page.evaluate(() => document.body.style.setProperty('font-family', 'monospace'));
      expect([...(await cutIn(page)), ...(await overflowIn(page))], path).toEqual([]);
    }
  });

  test('a mistyped address gets the page', async () => {
    const { page, sees } = await open();
    for (const path of ['/run', '/runs/a/b', '/%zz']) {
      await page.goto(path);
      await sees('No such page');
    }
  });
});
