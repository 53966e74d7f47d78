import { expect, test } from 'vitest';
import { ATTR, CONTENT } from '../../../src/conventions.js';
import { loadCapture } from '../../support/captures.js';
import { action, makeRun, messages, openEverything, openTabOf, startStage, tool } from './stage.js';

test('long numbers, and text that looks like reasoning, are shown as they were sent', async () => {
  const { page, send, sees } = await startStage();
  const question = 'What does <think> mean in my template?';
  const run = makeRun(
    [
      action('message', { [ATTR.messageRole]: 'user', [CONTENT.input]: messages('user', question) }),
      tool(
        'find',
        {},
        {
          [CONTENT.arguments]: '{"post":1790123456789012345}',
          [CONTENT.result]: '[{"type":"thoughtful_gift","id":1790123456789012346}]',
        },
      ),
    ],
    { mode: 'SPAN_ONLY' },
  );
  await send(run);
  await page.goto(run.path);
  await sees('find(post: 1790123456789012345)');
  await sees(question);
  for (const tab of ['Request', 'Response']) {
    await openTabOf(page, tab);
    await sees(tab === 'Request' ? question : 'Tool calls', '.columns');
    await sees('1790123456789012345', '.columns');
    await openEverything(page);
    for (const text of ['thoughtful_gift', '1790123456789012346']) await sees(text, '.columns');
  }
});

test.each(['adk-py-event', 'strands', 'openai-agents-openinference'])('%s reads as one conversation', async (name) => {
  const { collector, page, sees } = await startStage({ processors: { capture: { default: 'SPAN_AND_EVENT' } } });
  for (const request of loadCapture(name).requests) await collector.send(request);
  await expect.poll(async () => (await collector.api('runs')).runs.length, { timeout: 20_000 }).toBe(2);
  await page.goto(`/runs/${(await collector.api('runs')).runs.at(-1).id}`);
  await sees('lookup_order(order: "A-17 CANARY_ARG"');
  await openTabOf(page, 'Request');
  await sees('CANARY_REPLY', '.columns');
  await openEverything(page);
  const speakers = await page.locator('.speaker').allInnerTexts();
  expect(speakers.filter(Boolean)).toEqual(['Instructions', 'User', 'Model', 'Tool', 'Model']);
  const marks = (await page.locator('.columns').innerText()).match(/(?<=CANARY_)[A-Z]+/g);
  expect(marks).toEqual(['SYS', 'USER', 'ARG', 'RESULT', 'REPLY']);
});
