// An onboarding that sleeps between its steps. Each webhook starts a process, which resumes the session from SQLite,
// takes one step and exits. Here the webhooks follow each other at once; in real life they are days apart.
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const directory = await mkdtemp(join(tmpdir(), 'onboarding-'));

// POST /SESSION/SIGNAL
const webhooks = createServer(async (request, response) => {
  const [, session = '', signal = ''] = (request.url ?? '').split('/');
  const step = fork(new URL('step.ts', import.meta.url), [join(directory, 'sessions.db'), session, signal]);
  const [exitCode] = await once(step, 'exit');
  response.writeHead(exitCode === 0 ? 204 : 500).end();
});
await once(webhooks.listen(0, '127.0.0.1'), 'listening');
const { port } = webhooks.address() as AddressInfo;

const session = randomUUID();
try {
  for (const signal of ['hired', 'documents_signed', 'hardware_delivered']) {
    console.log(`webhook: ${signal}`);
    const response = await fetch(`http://127.0.0.1:${port}/${session}/${signal}`, { method: 'POST' });
    if (!response.ok) throw new Error(`The step after ${signal} failed.`);
  }
} finally {
  webhooks.close();
  await rm(directory, { recursive: true });
}
