// The exporters with the real boundary and the real ledger.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startBackend } from '../support/backend.js';
import { foundOnDisk, startTestCollector, temporaryDirectory } from '../support/collector.js';
import { traces } from '../support/otlp.js';

const DAY = 86_400_000;
const QUESTION = 'a private question';
const attributes = {
  'gen_ai.operation.name': 'chat',
  'gen_ai.agent.name': 'helper',
  'gen_ai.usage.input_tokens': 7,
  'gen_ai.input.messages': QUESTION,
};
const processors = { capture: { default: 'SPAN_AND_EVENT' } };

test('a backlog loses its content when that expires, and is still delivered', async () => {
  const backend = await startBackend();
  onTestFinished(backend.close);
  await backend.close();
  let skipped = 0;
  const exporters = { otlp_http: { endpoint: backend.httpUrl, retry_on_failure: { max_interval: '100ms' } } };
  const { send, directory } = await startTestCollector({ processors, exporters }, { now: () => Date.now() + skipped });
  await send({ body: traces([{ name: 'chat', attributes }]) });
  expect(foundOnDisk(join(directory, 'queue'), [QUESTION])).toEqual([QUESTION]);

  skipped = 2 * DAY;
  await expect.poll(() => foundOnDisk(join(directory, 'queue'), [QUESTION])).toEqual([]);
  await backend.start();
  await expect.poll(backend.text).toContain('gen_ai.usage.input_tokens');
  expect(backend.text()).not.toContain(QUESTION);
});

test('the action log has one line for an action that was sent twice, and no content', async () => {
  const path = join(temporaryDirectory(), 'actions.jsonl');
  const { send, api, close } = await startTestCollector({ processors, exporters: { action_log: { path } } });
  const body = traces([{ name: 'chat', attributes }]);
  await send({ body });
  await expect.poll(() => readFile(path, 'utf8')).toContain('model_call');
  await send({ body });
  await send({ body: traces([{ name: 'chat', spanId: '00000000000000b2', attributes }]) });
  await expect.poll(() => api('summary')).toMatchObject({ model_calls: 2 });
  await close();

  const text = await readFile(path, 'utf8');
  const call = { kind: 'model_call', agent: 'helper', input_tokens: 7 };
  expect(text.trimEnd().split('\n').map(JSON.parse)).toMatchObject([call, call]);
  expect(text).not.toContain(QUESTION);
});
