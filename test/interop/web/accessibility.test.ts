import axe from 'axe-core';
import { expect, test } from 'vitest';
import { ATTR } from '../../../src/conventions.js';
import { sendScores } from './releases.js';
import { makeRun, onboarding, openEverything, PHONE, refund, startStage, tool } from './stage.js';

async function violationsOn(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ rules: { 'target-size': { enabled: true } } }));
  return violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html.slice(0, 120)} ${node.failureSummary}`),
  );
}

test.each([
  ['light', { colorScheme: 'light' }],
  ['dark', { colorScheme: 'dark' }],
  ['phone', PHONE],
])('axe finds nothing in any view: %s', async (_, options) => {
  const { collector, page, send } = await startStage(
    { alerts: { budgets: [{ agent: 'support_agent', usd: 0.005 }] } },
    options,
  );
  async function check(path, ready) {
    await page.goto(path);
    await page.locator(ready).first().waitFor();
    await openEverything(page);
    expect(await violationsOn(page), path).toEqual([]);
  }
  await check('/', '.first-steps');

  const [run, bare] = [refund({ mode: 'SPAN_ONLY' }), refund()];
  const failed = makeRun([tool('web_search')], { ending: { [ATTR.errorType]: 'Timeout' } });
  for (const one of [...onboarding('hire').slice(0, 2), run, bare, failed]) await send(one);
  await sendScores(collector, [{ run_id: run.id, name: 'stars', score: 1, label: 'poor' }]);
  await check('/?by=agent', '.legend');
  await check('/runs', 'text=Failed >> visible=true');
  await check(run.path, '.run-alerts');
  await check(bare.path, '.note');
  for (const tab of ['events', 'request', 'response', 'graph']) await check(`${run.path}?tab=${tab}`, '.panel');
  await check('/sessions', 'tbody tr');
  await check('/sessions/hire', '.timeline');
  await check('/alerts', '.alerts');
  await check('/escalations', '.alerts');
  await page.getByRole('button', { name: 'Close' }).first().click();
  await page.getByLabel('Note').waitFor();
  expect(await violationsOn(page)).toEqual([]);
  await check('/explore?by=agent,outcome', '.bars');
  await check('/compare?by=service&a=hr&b=shop', '.verdict');
  await check('/compare', '.empty-title');
  await check('/patterns?score=stars<3', 'tbody tr');
  await check(`/runs?like=${run.id}`, 'text=Their pattern');
  await check('/runs/none', '.empty-title');
});

test('axe finds nothing on the sign-in form', async () => {
  const { page } = await startStage({ access: { generate_admin_token: true } });
  await page.goto('/');
  await page.getByLabel('Token').waitFor();
  expect(await violationsOn(page)).toEqual([]);
});

test('the keyboard alone finds a run and opens a card', async () => {
  const { page, send, sees } = await startStage();
  async function tabTo(text) {
    for (let presses = 0; presses < 60; presses++) {
      await page.keyboard.press('Tab');
      if (await page.evaluate((wanted) => document.activeElement.textContent.includes(wanted), text)) return;
    }
    throw new Error(`Tab never reached "${text}"`);
  }
  await send(refund());
  await page.goto('/alerts');
  await sees('Escalation');
  await page.keyboard.press('/');
  await page.keyboard.type('customer-3\n');
  await sees('Checked order status');
  await tabTo('Checked order status');
  await page.keyboard.press('Enter');
  await sees('Support agent tried to delete order');
  await tabTo('Support agent tried to delete order');
  await page.keyboard.press('Space');
  await sees('read_only', '.card-body');
});

test('the theme follows the system until one is chosen, which is remembered', async () => {
  const { page } = await startStage({}, { colorScheme: 'dark' });
  const isDark = () =>
    page.evaluate(() => Number(getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0]) < 128);
  await page.goto('/');
  expect(await isDark()).toBe(true);
  await page.getByRole('button', { name: 'Switch between light and dark' }).click();
  await page.reload();
  await expect.poll(isDark).toBe(false);
});
