// Writes a small data directory as this build leaves it, and what the API answered: `npx tsx test/stored/make-fixture.ts DIR`.
// Run it once for each new format version. A directory that a release could have written is never changed again.
import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCollector } from '../../src/collector.js';
import { configSchema } from '../../src/config/schema.js';
import { loadCapture } from '../support/captures.js';
import { traces } from '../support/otlp.js';
import { RETRIED_EVENT, storedSettings } from './settings.js';

const ANY_PORT = { endpoint: '127.0.0.1:0' };
const UNREACHABLE = 'http://127.0.0.1:1';
const [directory] = process.argv.slice(2);
if (!directory) throw new Error('name the directory to make');

const settings = storedSettings(join(directory, 'data'), UNREACHABLE);
const collector = await startCollector(
  configSchema.parse({
    ...settings,
    receivers: { otlp: { protocols: { http: ANY_PORT, grpc: ANY_PORT } } },
    exporters: { ...settings.exporters, prometheus: ANY_PORT },
    ui: ANY_PORT,
    // A block spans a sixteenth of the retention: five seconds.
    storage: { ...settings.storage, retention: { actions: '80s' } },
  }),
);
const { http, ui } = collector.addresses;

async function post(path, body, type) {
  const response = await fetch(`${http}${path}`, { method: 'POST', headers: { 'content-type': type }, body });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
}
const get = async (path) => (await fetch(`${ui}/api/${path}`)).json();

const waiting = traces([
  {
    attributes: {
      'agentcol.action.kind': 'state_change',
      'agentcol.state.tracked.current_step': 'awaiting_signature',
      'gen_ai.agent.name': 'hr',
      'gen_ai.conversation.id': 'waiting-session',
    },
  },
]);
for (const { signal, bytes } of loadCapture('vercel-ai-7').requests)
  await post(`/v1/${signal}`, bytes, 'application/x-protobuf');
await post('/v1/traces', waiting, 'application/x-protobuf');
// So those go into a block, and the event stays in the head.
await sleep(6000);
await post('/events', JSON.stringify(RETRIED_EVENT), 'application/json');
await sleep(2000);

const answers = {};
for (const path of ['summary', 'runs', 'sessions', 'alerts', 'budgets']) answers[path] = await get(path);
for (const { id } of answers.runs.runs) answers[`runs/${id}`] = await get(`runs/${id}`);
await collector.close();
if ((await readdir(join(directory, 'data/blocks/observations'))).length === 0) throw new Error('no block was written');
// Links name the port that the page happened to have.
const text = JSON.stringify(
  { madeAt: Date.now(), answers },
  (_, value) => (typeof value === 'string' && value.startsWith(ui) ? undefined : value),
  1,
);
await writeFile(join(directory, 'expected.json'), `${text}\n`);
