import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openTestQueue } from '../queue/support.js';
import { makeBoundary } from '../support/boundary.js';
import { traces } from '../support/otlp.js';
import { post } from './load.js';
import { startProgram } from './program.js';

const CALLS = 80_000;
const calls = (from: number, count: number) =>
  traces(
    Array.from({ length: count }, (_, index) => ({
      traceId: (from + index).toString(16).padStart(32, '0'),
      attributes: { 'gen_ai.operation.name': 'chat' },
    })),
  );

test('a queued batch that exhausts the heap at each start is set aside, and can be sent again', async () => {
  const program = await startProgram({}, { nodeFlags: ['--max-old-space-size=100'] });
  await program.stop();
  // Earlier releases queued a request as one batch, whatever its size.
  const { queue } = await openTestQueue({ directory: program.directory, consumers: ['ledger'] });
  for (const bytes of [calls(1, 1), calls(10, CALLS), calls(2, 1)]) {
    await queue.append(makeBoundary().process({ stage: 'raw', signal: 'traces', bytes }).batch);
  }
  await queue.close();

  const summary = () => program.api('summary').catch(() => undefined);
  let deaths = 0;
  for (program.launch(); ; program.launch()) {
    await expect.poll(async () => !program.isRunning() || (await summary())?.model_calls === 2).toBe(true);
    if (program.isRunning()) break;
    expect(++deaths).toBeLessThan(4);
  }
  expect(deaths).toBeGreaterThan(1);
  expect(program.output()).toContain('Set aside a batch');
  expect(await program.metric('agentcol_queue_set_aside_batches')).toBe(1);

  const folder = join(program.directory, 'queue', 'set-aside');
  const [file] = await readdir(folder);
  expect((await post(program, await readFile(join(folder, file)))).status).toBe(200);
  await expect.poll(summary, { interval: 1000 }).toMatchObject({ model_calls: CALLS + 2 });
});
