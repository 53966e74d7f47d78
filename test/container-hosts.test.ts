// The settings that containers run on, under the host names that agents and web pages use.
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../src/config/load.js';
import { startTestCollector } from './support/collector.js';
import { traces } from './support/otlp.js';
import { get, post } from './support/receivers.js';

const shipped = (name: string) => readFileSync(new URL(`../config/${name}`, import.meta.url), 'utf8');
const EVENT = '{"agent_id":"a","event_type":"llm_call"}';

async function startExposed(access) {
  const exposed = { endpoint: '0.0.0.0:0' };
  const { http, ui, prometheus } = await startTestCollector({
    receivers: { otlp: { protocols: { http: exposed } } },
    exporters: { prometheus: exposed },
    ui: exposed,
    access: { allowed_hosts: access.allowed_hosts, generate_admin_token: true },
  });
  const local = (url) => url.replace('0.0.0.0', '127.0.0.1');
  const readable = [`${http}/budget`, `${ui}/healthz`, `${prometheus}/metrics`].map(local);
  return {
    http: local(http),
    read: (host) => Promise.all(readable.map(async (url) => (await get(url, { host })).status)),
  };
}

const startImage = () => startExposed(parseConfig(shipped('collector.yaml')).config.access);

test('the image takes telemetry under any host name', async () => {
  const { http } = await startImage();
  for (const host of ['collector:4318', 'agentcol.monitoring', 'agentcol.monitoring.svc', 'otel.example.com']) {
    expect((await post(`${http}/v1/traces`, traces([{ name: 'step' }]), { host })).status, host).toBe(200);
    expect((await post(`${http}/events`, EVENT, { host })).status, host).toBe(200);
  }
});

test('the image can be read under the names of containers and services, and under one that it is told', async () => {
  vi.stubEnv('AGENTCOL_ALLOWED_HOST', 'otel.example.com');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { read } = await startImage();
  const names = ['agentcol', 'other:4318', 'a.b.svc', 'a.b.svc.cluster.local.:80', 'a.internal', 'otel.example.com'];
  for (const host of names) expect(await read(host), host).toEqual([200, 200, 200]);
});

test.each([
  ['the image', startImage],
  ["the cluster's edges", () => startExposed(parse(shipped('cluster/edge.yaml')).access)],
  ["the cluster's cores", () => startExposed(parse(shipped('cluster/core.yaml')).access)],
])('a page whose name leads to %s can neither read nor send', async (_, start) => {
  const { http, read } = await start();
  for (const host of ['page.example:4318', 'a.svc.page.example', 'internal.page.example.', 'page.notsvc']) {
    expect(await read(host), host).toEqual([403, 403, 403]);
    for (const origin of [`http://${host}`, 'null'])
      expect((await post(`${http}/events`, EVENT, { host, origin })).status).toBe(403);
  }
});

test('on loopback, sending needs a known name too', async () => {
  const { http } = await startTestCollector();
  for (const host of ['page.example', 'collector'])
    expect((await post(`${http}/events`, EVENT, { host })).status).toBe(403);
});
