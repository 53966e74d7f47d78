import { expect, test } from 'vitest';
import { ATTR } from '../../../src/conventions.js';
import { makeRun, onboarding, refund, startStage, tool } from './stage.js';

test('the list of runs is live, can be held still, and keeps its filters in the address', async () => {
  const { page, send, sees } = await startStage();
  const rows = () => page.locator('tbody tr').count();
  await send(refund());
  await page.goto('/runs');
  await sees('escalated to a person');
  await send(makeRun([tool('check_inventory')], { agent: 'stock_agent', ending: { [ATTR.errorType]: 'Timeout' } }));
  await sees('Checked inventory');

  await page.getByRole('button', { name: 'Live' }).click();
  await send(makeRun([tool('send_invoice')]));
  await page.waitForResponse(
    async (response) => response.url().endsWith('/api/runs') && (await response.text()).includes('send_invoice'),
  );
  expect(await rows()).toBe(2);
  await page.getByRole('button', { name: 'Live' }).click();
  await sees('Sent invoice');

  await page.getByLabel('Status').selectOption('Escalated');
  await expect.poll(rows).toBe(1);
  await page.getByLabel('Status').selectOption('Failed');
  expect(new URL(page.url()).search).toBe('?outcome=error');
  await page.reload();
  await sees('Checked inventory');
  expect(await rows()).toBe(1);
  await page.goBack();
  await sees('escalated to a person');
});

test('the search finds a run by each of its ids, and says when none matches', async () => {
  const { page, send, sees } = await startStage();
  const run = refund();
  await send(run);
  await send(makeRun([tool('check_inventory')]));
  await page.goto('/runs');
  await sees('Checked inventory');
  for (const id of [run.invocation, ` ${run.id} `, 'chat-1', 'customer-3']) {
    await page.locator('main input').fill('nobody');
    await sees('No run matches');
    await page.locator('main input').fill(id);
    await sees('escalated to a person');
    expect(await page.locator('tbody tr').count()).toBe(1);
  }
});

test('older runs are a page away, and a bad filter is explained', async () => {
  const { page, send, sees } = await startStage();
  await send(makeRun([tool('open_shop')], { time: Date.now() - 60_000 }));
  const newer = Array.from({ length: 50 }, () => makeRun([tool('check_inventory')]));
  await send(
    newer[0],
    newer.flatMap(({ spans }) => spans),
  );
  await page.goto('/runs');
  await page.getByRole('link', { name: 'Older' }).click();
  await sees('Opened shop');
  await page.goto('/runs?since=yesterday');
  await sees('since', '[role=alert]');
  await page.getByRole('link', { name: 'Clear the filters' }).click();
  await sees('Checked inventory');
});

test('a session shows its steps, sleeps and what it waits for, and follows its next run', async () => {
  const { page, send, sees } = await startStage();
  const [hired, ordered, delivered] = onboarding();
  await send(hired);
  await page.goto('/sessions?waiting=true');
  await page.getByRole('link', { name: 'hr_coordinator' }).click();
  await sees('Has been waiting 20 days for “documents signed”');

  await send(ordered);
  await page.reload();
  await sees('Has been waiting 12 days for the result of “order hardware”');
  await sees('asleep 8 days', '.timeline');
  await sees('$0.0035', '.figures');

  await send(delivered);
  await sees('Reached the step “completed” after 3 runs over 19 days');
  await sees('Slept for 11 days, and was woken by the result of “order hardware”');
  expect(await page.locator('.path li').allInnerTexts()).toEqual(['Welcome sent', 'Hardware ordered', 'Completed']);

  await page.locator('.path').getByRole('link', { name: 'Hardware ordered' }).click();
  await page.getByRole('link', { name: 'came 11 days later' }).click();
  expect(page.url()).toContain(delivered.path);
});

test('an alert arrives by itself and leads to the card behind it', async () => {
  const { page, send, sees } = await startStage();
  await page.goto('/alerts');
  await sees('No alerts yet');
  await send(refund());
  await page.getByRole('link', { name: /high_value_refund/ }).click();
  await sees('escalated to a person', '.card.target');
  await sees('high_value_refund', '.card.target .card-body');
});
