import axe from 'axe-core';
import { expect, test } from 'vitest';
import { clientOf } from '../../captures/suite.js';
import { PHONE, startStage } from './stage.js';

test('every view says whose content is captured, until it runs out or is ended there', async () => {
  const { collector, page, sees } = await startStage({}, PHONE);
  const { post, list } = clientOf(collector);
  const notice = page.locator('.capture-notice');
  const hostile = `<b>${'x'.repeat(100)}</b>`;
  await page.goto('/runs');
  await post('captures', { agent: hostile, service: 'shop' });
  await sees(`Content is being captured for the agent ${hostile} in shop until`);
  await page.getByRole('link', { name: 'Alerts' }).click();
  await sees(hostile, '.capture-notice');

  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
  await page.evaluate(axe.source);
  expect((await page.evaluate(() => window.axe.run())).violations).toEqual([]);

  await notice.getByRole('button', { name: 'End the capture of' }).click();
  await notice.waitFor({ state: 'detached' });
  expect(await list()).toEqual([]);

  await post('captures', { user: 'ann', for: '10s' });
  await sees('for the user ann');
  await notice.waitFor({ state: 'detached' });
});
