import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { seededRandom } from '../../bench/traffic/random.js';
import { segmentPaths, temporaryDirectory } from '../queue/support.js';
import { accountsOf, createLoad, startSink } from './load.js';
import { LONG, prepareProgram, SEED, startProgram } from './program.js';

const KILLS = LONG ? 200 : 8;
/** Recovery is work that can be interrupted too. */
const SHARE_DURING_START = 0.2;
const LONGEST_LIFE_MS = 2500;

test(`${KILLS} kills under load: each acknowledged span is delivered, and counted and charged once`, async () => {
  const random = seededRandom(SEED);
  const [overHttp, overGrpc] = [await startSink(), await startSink()];
  const settings = {
    processors: { capture: { default: 'SPAN_AND_EVENT' } },
    alerts: { budgets: [{ usd: 1_000_000 }] },
  };
  const exporters = { otlp_http: { endpoint: overHttp.httpUrl }, otlp_grpc: { endpoint: overGrpc.grpcUrl } };
  const undisturbed = await startProgram(settings);
  const victim = await prepareProgram({ ...settings, exporters });
  const load = createLoad(['metadata', 'chatty', 'chatty']);
  const finish = load.keepSending(Array(4).fill([victim, undisturbed]), 20);

  let startMs = 0;
  for (let kill = 0; kill < KILLS; kill++) {
    if (kill > 0 && random.fraction() < SHARE_DURING_START) {
      victim.launch();
      await sleep(startMs * (0.5 + random.fraction() / 2));
    } else {
      const launchedAt = performance.now();
      await victim.start();
      startMs = performance.now() - launchedAt;
      const acknowledged = load.ids.size;
      await expect.poll(() => load.ids.size, { interval: 10 }).toBeGreaterThan(acknowledged);
      await sleep(random.fraction() * LONGEST_LIFE_MS);
    }
    expect(victim.isRunning()).toBe(true);
    await victim.stop('SIGKILL');
  }
  await victim.start();
  await finish();

  for (const sink of [overHttp, overGrpc]) await load.expectDelivered(sink);
  for (const program of [victim, undisturbed]) await load.expectRecordedOnce(program);
  const accounts = await accountsOf(victim);
  expect(accounts).toEqual(await accountsOf(undisturbed));
  expect(accounts.summary.cost_usd).toBeGreaterThan(0);
  expect(Object.values(accounts.charged).reduce((sum, usd) => sum + usd)).toBeCloseTo(accounts.summary.cost_usd, 2);
  const repeats = [overHttp, overGrpc].map((sink) => sink.repeats()).join(' and ');
  console.log(`${KILLS} kills: ${load.ids.size} spans, ${accounts.summary.cost_usd} USD, ${repeats} delivered again`);
});

test('a torn tail and a corrupt batch cost only themselves, and are reported', async () => {
  const sink = await startSink();
  await sink.close();
  const program = await startProgram({ exporters: { otlp_http: { endpoint: sink.httpUrl } } });
  const load = createLoad();
  for (let request = 0; request < 5; request++) await load.deliver(program);
  await load.expectRecordedOnce(program);
  await program.stop('SIGKILL');

  const paths = await segmentPaths(program.directory);
  const first = await readFile(paths[0]);
  await writeFile(paths[0], Buffer.from(first).fill(0, 1000, 1010));
  await appendFile(paths.at(-1), first.subarray(0, 5000));
  await sink.start();
  await program.start();
  await load.deliver(program);

  await expect.poll(() => load.missingFrom(sink)).toBe(load.ids.size / 6);
  await load.expectRecordedOnce(program);
  expect(await program.metric('agentcol_queue_damaged_bytes_total')).toBeGreaterThan(5000);
  expect(program.output()).toContain('torn or corrupt');
});

test('a worker that crashes is replaced, and its request is sent again', async () => {
  const directory = await temporaryDirectory();
  const [saboteur, order] = [join(directory, 'saboteur.cjs'), join(directory, 'crash')];
  // Ends the first worker that finds the order, as it is about to answer.
  await writeFile(
    saboteur,
    `const { isMainThread, MessagePort } = require('node:worker_threads');
     const { existsSync, rmSync } = require('node:fs');
     const { postMessage } = MessagePort.prototype;
     if (!isMainThread) MessagePort.prototype.postMessage = function (message, ...rest) {
       if (message?.result?.[0]?.batch && existsSync(${JSON.stringify(order)})) {
         rmSync(${JSON.stringify(order)});
         process.exit(1);
       }
       return postMessage.call(this, message, ...rest);
     };`,
  );
  const sink = await startSink();
  const settings = { workers: 1, exporters: { otlp_http: { endpoint: sink.httpUrl } } };
  const program = await startProgram(settings, { nodeFlags: ['--require', saboteur] });
  const load = createLoad();

  // Only a replacement can crash the second time.
  for (let crash = 0; crash < 2; crash++) {
    await load.deliver(program);
    await writeFile(order, '');
    expect((await load.offer(program)).status).toBe(503);
  }
  await load.deliver(program);
  await load.expectDelivered(sink);
  await load.expectRecordedOnce(program);
});
