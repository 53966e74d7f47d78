// What the reader has the collector do, and what the page shows when the collector or a backend does not go along.
import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { startBackend } from '../../support/backend.js';
import { traces } from '../../support/otlp.js';
import { escalation, FAILS, makeRun, model, reaching, sendRuns } from '../../support/runs.js';
import { DAY, PHONE, panel, shareStage, startStage } from './stage.js';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const BUDGETS = panel('Budgets');
const spenders = times(8, (index) =>
  makeRun([model()], { service: 'lab', agent: 'researcher', session: `lab-${index}` }),
);
const escalated = makeRun([escalation()]);

const open = shareStage(
  {
    alerts: {
      builtin: { SessionStalled: { after: '5s' } },
      budgets: [
        { service: 'lab', each: 'session', tokens: 1000 },
        { service: 'solo', each: 'run', tokens: 1000 },
        { agent: 'spender', usd: 0.003 },
      ],
    },
  },
  (collector) =>
    sendRuns(collector, [
      ...spenders,
      makeRun([model()], { service: 'solo', invocation: 'lone-run' }),
      makeRun([model()], { agent: 'spender', invocation: 'spent' }),
      makeRun([], { agent: 'flaky', ending: FAILS }),
      escalated,
      ...times(30, (index) =>
        reaching('signing', { service: 'hr', session: `hire-${index}`, time: Date.now() - (40 - index) * DAY }),
      ),
    ]),
);

const pausedIn = async (collector) => (await collector.api('budgets')).pauses.map(({ id }) => id).sort();

test("each budget's pause is listed once, with its true cause", async () => {
  const { collector, page, sees } = await open();
  await page.goto('/');
  await sees('Run lone-run', BUDGETS);
  const rows = await page.locator('.budget').allInnerTexts();
  expect(rows).toHaveLength((await pausedIn(collector)).length);
  expect(rows.filter((row) => row.includes('Over its budget'))).toHaveLength(10);
});

test('a double click or a second Enter resumes one row, and the focus stays on it', async () => {
  const { collector, page, sees } = await open();
  const before = await pausedIn(collector);
  const posted = [];
  page.on('request', (request) => request.method() === 'POST' && posted.push(request.postDataJSON().session));
  await page.goto('/');
  await page.getByRole('button', { name: 'Resume lab-6' }).dblclick({ delay: 80 });
  await page.getByRole('button', { name: 'Pause lab-6', disabled: false }).waitFor();
  await page.mouse.move(0, 0);
  await page.getByRole('button', { name: 'Resume lab-0' }).focus();
  await page.keyboard.press('Enter');
  await page.keyboard.press('Enter');
  await sees('Pause', '.budget button:focus');
  expect(await page.locator(':focus').getAttribute('aria-label')).toBe('Pause lab-0');
  expect(posted).toEqual(['lab-6', 'lab-0']);
  expect(await pausedIn(collector)).toEqual(before.filter((id) => !posted.includes(id)));
});

test('a command that fails or hangs says so in view, and a resolved alert looks it', async () => {
  const { page, sees } = await open(PHONE);
  const resume = page.getByRole('button', { name: 'Resume spender' });
  await page.goto('/');
  await page.route('**/api/resume', (route) => route.fulfill({ status: 503, json: { error: 'the disk is full' } }), {
    times: 1,
  });
  await resume.click();
  await sees('Could not resume spender: the disk is full', '[role=alert]');
  const { y } = await page.getByRole('alert').boundingBox();
  expect([await page.evaluate(() => scrollY > 0), y >= 0, y < PHONE.viewport.height]).toEqual([true, true, true]);
  await page.route('**/api/resume', () => {}, { times: 1 });
  await resume.click();
  await sees('Resuming…', BUDGETS);
  await sees('Could not resume spender: The collector is not answering.', '[role=alert]');
  await resume.click();
  await page.getByRole('button', { name: 'Pause spender' }).waitFor();
  await page.goto('/runs/spent');
  await sees('Resolved: BudgetExceeded spender has used $0.0035 of its $0.003 per day and was paused.', '.run-alerts');
});

test('a collector that hangs is not live', async () => {
  const { page, sees } = await open();
  await page.goto('/runs');
  await sees('Live', '.heading');
  await page.route('**/api/**', () => {});
  await sees('The collector is not answering.', '[role=alert]');
  expect(await page.locator('.heading').innerText()).not.toContain('Live');
});

test('an alert is acknowledged, and an escalation closed with a name and a note', async () => {
  const { collector, page, sees } = await open(PHONE);
  await page.goto('/alerts?status=firing&agent=flaky');
  await page.getByRole('button', { name: 'Acknowledge' }).click();
  await page.getByLabel('Your name').fill('Ada');
  await page.keyboard.press('Enter');
  await sees('No alert matches');
  await page.getByRole('link', { name: 'Acknowledged' }).click();
  await sees('Acknowledged by Ada');

  await page.goto('/escalations?status=open');
  await page.getByRole('link', { name: 'Escalated to a person' }).click();
  await page.getByRole('button', { name: 'Close' }).click();
  await page.getByLabel('Note').fill('<b>Refunded</b> by phone');
  await page.getByRole('dialog').getByRole('button', { name: 'Close' }).click();
  await sees('Closed by Ada, just now: <b>Refunded</b> by phone');
  expect((await collector.api('escalations')).escalations).toMatchObject([
    { id: escalated.id, closed: { name: 'Ada' } },
  ]);
});

test('a grouped stall alert lists the sessions that are still stalled', async () => {
  const { collector, page, send } = await open();
  await page.goto('/alerts?service=hr');
  await page.getByRole('link', { name: 'occurrences' }).click();
  const listed = () => page.locator('tbody a').allInnerTexts();
  await page.locator('tbody').waitFor();
  const before = await listed();
  const [{ count, session_id: first }] = (await collector.api('alerts?service=hr')).alerts.filter(
    (alert) => alert.count > 1,
  );
  expect([before.length, before[0]]).toEqual([count, first]);
  await send(reaching('completed', { service: 'hr', session: first }));
  await expect.poll(listed).toEqual(before.slice(1));
});

test("the empty page tells of spans that were no agent's, and of a backend only what is known", async () => {
  const backend = await startBackend({ reply: () => ({ status: 503 }) });
  onTestFinished(backend.close);
  const { collector, page, sees } = await startStage({
    exporters: { 'otlp_http/jaeger': { endpoint: backend.httpUrl } },
  });
  await page.goto('/');
  await sees('Nothing sent yet', panel('Exporters'));
  await sees('npx agentcol demo');
  await sees(`npm install /tmp/agentcol-hooks-${(await collector.api('status')).version}.tgz`);
  await collector.send({
    body: traces(times(3, (index) => ({ name: 'GET /cart', spanId: `${index + 1}`.repeat(16) }))),
  });
  await sees("3 spans arrived, but no agent's run is among them");
  await page.getByRole('link', { name: 'Sessions' }).click();
  await sees('otlp_http/jaeger is not delivering', '[role=alert]');
  await sees((await collector.api('status')).exporters[0].problem, '[role=alert]');
});

test('signed in on a phone, the page does not scroll sideways, and a failed sign-out says so', async () => {
  const token = randomUUID();
  const { page, send, sees } = await startStage(
    { access: { tokens: [{ name: 'ops', token, roles: ['view'] }] } },
    PHONE,
  );
  await send(escalated);
  await page.goto(`/alerts#token=${token}`);
  await sees('1', '.tally');
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(PHONE.viewport.width);
  await sees('Escalation', '.alerts');
  expect(await page.getByRole('button', { name: 'Acknowledge' }).count()).toBe(0);
  await page.route('**/api/logout', (route) => route.abort());
  await page.getByRole('button', { name: 'Sign out' }).click();
  await sees('Could not sign out', '[role=alert]');
});
