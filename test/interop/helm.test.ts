// The chart's layout `cluster` runs in test/cluster/helm.test.ts.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { startBackend } from '../support/backend.js';
import { loadCapture } from '../support/captures.js';
import { get, post } from '../support/receivers.js';
import { helm, renderChart, startPod } from './chart.js';

const MONITORED = { serviceMonitor: { enabled: true } };
const CLUSTER = { layout: 'cluster', kafka: { brokers: ['kafka:9092'] } };
const SIDECAR = { name: 'proxy', image: 'proxy', ports: [{ name: 'sign-on', containerPort: 4180 }] };

const settingsOf = (chart, name) => parse(chart.find('ConfigMap', name).data['collector.yaml']);
const podOf = (chart, name) => chart.find('StatefulSet', name).spec.template;
const selected = (objects, kind, selector) =>
  objects.filter(
    (each) =>
      each.kind === kind && Object.entries(selector).every(([key, value]) => each.metadata.labels[key] === value),
  );

describe.each([
  ['single', { ...MONITORED, sidecars: [SIDECAR] }],
  ['cluster', { ...MONITORED, ...CLUSTER, sidecars: [SIDECAR] }],
])('the layout %s', (_, values) => {
  test("passes helm's lint", async () => {
    expect(await helm(['lint', '--strict'], values)).toContain('0 chart(s) failed');
  });

  test('leads each Service and ServiceMonitor to ports that exist, under the longest name of a release', async () => {
    const { objects, find } = await renderChart(values, 'r'.repeat(53));
    for (const { kind, metadata, spec } of objects) {
      expect(metadata.name.length).toBeLessThanOrEqual(kind === 'StatefulSet' ? 52 : 63);
      if (kind === 'StatefulSet') expect(find('Service', spec.serviceName).spec.clusterIP).toBe('None');
      if (kind === 'Service') {
        const sets = selected(objects, 'StatefulSet', spec.selector);
        expect(sets).toHaveLength(1);
        const ports = sets[0].spec.template.spec.containers.flatMap((each) => each.ports.map((port) => port.name));
        expect(ports).toEqual(expect.arrayContaining(spec.ports.map((port) => port.targetPort)));
      }
      if (kind === 'ServiceMonitor') {
        const scraped = selected(objects, 'Service', spec.selector.matchLabels).filter((service) =>
          service.spec.ports.some((port) => port.name === spec.endpoints[0].port),
        );
        expect(scraped.map((service) => service.metadata.labels[spec.jobLabel])).toEqual(['agentcol']);
        expect(spec.endpoints[0].honorLabels).toBe(true);
      }
    }
  });
});

test('one collector takes telemetry under its service name, exports it, and asks each side for its token', async () => {
  const backend = await startBackend();
  onTestFinished(() => backend.close());
  const keys = ['ADMIN_TOKEN', 'INGEST_TOKEN', 'METRICS_TOKEN', 'HASH_KEY', 'SUPPORT_TOKEN'];
  const secret = Object.fromEntries(keys.map((key) => [`AGENTCOL_${key}`, randomUUID()]));
  const manual = readFileSync(new URL('../../docs/deployment.md', import.meta.url), 'utf8');
  const chart = await renderChart(parse(/```yaml\n(# values\.yaml.*?)```/s.exec(manual)[1]));
  const { at, probeUrls } = await startPod(chart, 'agentcol', secret, { 'http://jaeger:4318': backend.httpUrl });
  for (const url of probeUrls) expect((await get(url)).status).toBe(200);

  const as = (key) => ({ host: 'agentcol.monitoring', authorization: `Bearer ${secret[key]}` });
  const { requests, truth } = loadCapture('adk-js-customer-service-json');
  for (const { body, contentType } of requests) {
    const send = (headers) =>
      post(`http://${at['otlp-http']}/v1/traces`, body, { 'content-type': contentType, ...headers });
    expect((await send({})).status).toBe(401);
    expect((await send(as('AGENTCOL_INGEST_TOKEN'))).status).toBe(200);
  }
  await expect.poll(() => backend.spans().length).toBeGreaterThan(0);

  const summaryUrl = `http://${at.page}/api/summary`;
  for (const key of ['AGENTCOL_ADMIN_TOKEN', 'AGENTCOL_SUPPORT_TOKEN'])
    await expect
      .poll(async () => JSON.parse((await get(summaryUrl, as(key))).body).model_calls)
      .toBe(truth.model_calls);
  const [{ port, authorization }] = chart.find('ServiceMonitor', 'agentcol').spec.endpoints;
  const metricsUrl = `http://${at[port]}/metrics`;
  expect(String((await get(metricsUrl, as(authorization.credentials.key))).body)).toContain('agent_tokens_total{');
  for (const url of [summaryUrl, metricsUrl]) expect((await get(url)).status).toBe(401);
});

test('the limits on data follow the size of the volume', async () => {
  const chart = await renderChart({ single: { volumeGiB: 15 } });
  expect(chart.find('StatefulSet', 'agentcol').spec.volumeClaimTemplates[0].spec.resources.requests.storage).toBe(
    '15Gi',
  );
  expect(settingsOf(chart, 'agentcol').storage).toMatchObject({ max_size: '6144MiB', queue: { max_size: '2560MiB' } });
});

test('changed settings restart the pods, and TLS reaches the probes and the scrapes', async () => {
  const tls = { cert_file: '/tls/tls.crt', key_file: '/tls/tls.key' };
  const plain = await renderChart({});
  const secure = await renderChart({ ...MONITORED, config: { ui: { tls }, exporters: { prometheus: { tls } } } });
  expect(podOf(secure, 'agentcol').metadata.annotations).not.toEqual(podOf(plain, 'agentcol').metadata.annotations);
  expect(podOf(secure, 'agentcol').spec.containers[0].readinessProbe.httpGet.scheme).toBe('HTTPS');
  expect(secure.find('ServiceMonitor', 'agentcol').spec.endpoints[0].scheme).toBe('https');
});

test('edges get the privacy settings and the tokens, and only cores the alerts and exporters', async () => {
  const config = {
    receivers: { otlp: { protocols: { grpc: false } } },
    processors: { capture: { max: 'NO_CONTENT' } },
    exporters: { 'otlp_http/jaeger': { endpoint: 'http://jaeger:4318' } },
    alerts: { budgets: [{ agent: 'a', usd: 1, per: '24h' }] },
    access: { tokens: [{ name: 'shop', token: randomUUID(), roles: ['ingest'] }] },
  };
  const chart = await renderChart({ ...CLUSTER, config, edge: { config: { workers: 0 } } });
  const [edge, core] = ['agentcol', 'agentcol-core'].map((name) => settingsOf(chart, name));
  for (const settings of [edge, core]) {
    expect(settings).toMatchObject({ receivers: config.receivers, processors: config.processors });
    expect(settings.access.tokens.map((token) => token.name)).toEqual(['admin', 'agents', 'prometheus', 'shop']);
  }
  expect([Object.keys(edge.exporters), edge.alerts, edge.workers]).toEqual([['kafka', 'prometheus'], undefined, 0]);
  expect(core).toMatchObject({ exporters: config.exporters, alerts: config.alerts });
  expect(core.workers).toBeUndefined();
});

test('in maintenance no collector runs, and no probe restarts the pod', async () => {
  const [container] = podOf(await renderChart({ maintenance: true }), 'agentcol').spec.containers;
  expect(container.command).toEqual(['sleep', 'infinity']);
  expect(Object.keys(container).filter((key) => key.endsWith('Probe'))).toEqual([]);
});

test.each([
  [{ layout: 'cluster' }, 'needs kafka.brokers'],
  [{ layout: 'edge' }, "must be one of 'single', 'cluster'"],
  [{ single: { replicas: 2 } }, "'replicas' not allowed"],
  [{ single: { volumeGiB: '50Gi' } }, 'volumeGiB'],
])('%j is refused', async (values, message) => {
  await expect(renderChart(values)).rejects.toThrow(message);
});
