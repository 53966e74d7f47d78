// `npm run demo:record` runs the examples and saves what they send as recordings.json, since the installed package has
// neither the examples nor ADK. A real collector stands behind the recorder, so that its budget stops the loop.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { startCollector } from '../collector.js';
import { configSchema } from '../config/schema.js';
import { CAPTURE_VARIABLES } from '../conventions.js';
import type { Recording, Span } from './replay.js';
import { demoSettings } from './settings.js';

interface TraceRequest {
  readonly resourceSpans: { scopeSpans: { scope: { name: string }; spans: Span[] }[] }[];
}

const directory = await mkdtemp(join(tmpdir(), 'agentcol-record-'));
const collector = await startCollector(configSchema.parse(demoSettings(directory)));
let heard: TraceRequest[] = [];

const recorder = createServer(async (request, response) => {
  const { method, url } = request;
  const body = method === 'POST' ? await text(request) : undefined;
  if (body && url === '/v1/traces') heard.push(JSON.parse(body));
  const headers = { 'content-type': 'application/json' };
  const answer = await fetch(`${collector.addresses.http}${url}`, { method, body, headers });
  response.writeHead(answer.status, headers).end(await answer.text());
});
await once(recorder.listen(0, '127.0.0.1'), 'listening');

/** The example's runs, oldest first. Resources are left out: they describe the machine that recorded. */
async function record(service: string, file: string, mode = 'NO_CONTENT'): Promise<Recording[]> {
  heard = [];
  // Nothing else of the environment, so that no key makes an example call a real model.
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(recorder.address() as AddressInfo).port}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    [CAPTURE_VARIABLES[0]]: mode,
  };
  const example = spawn(process.execPath, ['--import', 'tsx', `examples/${file}`], { env, stdio: 'inherit' });
  const [exitCode] = await once(example, 'exit');
  if (exitCode !== 0) throw new Error(`examples/${file} failed`);

  const spans = heard
    .flatMap(({ resourceSpans }) => resourceSpans.flatMap(({ scopeSpans }) => scopeSpans))
    .flatMap(({ scope, spans }) => spans.map((span) => ({ scope: scope.name, span })))
    .sort((a, b) => Number(BigInt(a.span.endTimeUnixNano) - BigInt(b.span.endTimeUnixNano)));
  const traces = new Set(spans.map(({ span }) => span.traceId));
  return [...traces].map((trace) => ({ service, spans: spans.filter(({ span }) => span.traceId === trace) }));
}

try {
  const [orderStatus, smallRefund, largeRefund, stock] = await record('customer-service', 'customer-service.ts');
  const [, , capturedRefund] = await record('customer-service', 'customer-service.ts', 'SPAN_ONLY');
  const [hired, signed, delivered] = await record('onboarding', 'onboarding/main.ts');
  const [blockedCall] = await record('plain-loop', 'plain-loop.ts');
  const [loop] = await record('looping-agent', 'looping-agent.ts');
  const all = {
    orderStatus,
    smallRefund,
    largeRefund,
    stock,
    capturedRefund,
    hired,
    signed,
    delivered,
    blockedCall,
    loop,
  };
  const lines = Object.entries(all).map(([name, recording]) => `"${name}": ${JSON.stringify(recording)}`);
  await writeFile('src/demo/recordings.json', `{\n${lines.join(',\n')}\n}\n`);
} finally {
  recorder.close();
  await collector.close();
  await rm(directory, { recursive: true });
}
