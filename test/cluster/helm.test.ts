import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { renderChart, startPod } from '../interop/chart.js';
import { loadCapture } from '../support/captures.js';
import { get, post } from '../support/receivers.js';
import { startKafka } from './kafka.js';
import { startPostgres } from './postgres.js';

test("the chart's edge brings telemetry to its core through Kafka, and the core's pause back", async () => {
  const [kafka, postgres] = await Promise.all([startKafka(), startPostgres()]);
  onTestFinished(async () => void (await Promise.all([kafka.close(), postgres.stop()])));
  const keys = ['ADMIN_TOKEN', 'INGEST_TOKEN', 'METRICS_TOKEN', 'HASH_KEY'];
  const secret = Object.fromEntries(keys.map((key) => [`AGENTCOL_${key}`, randomUUID()]));
  secret.AGENTCOL_POSTGRES_URL = await postgres.createDatabase();
  const chart = await renderChart({ layout: 'cluster', kafka: { brokers: [kafka.broker] } });
  const core = await startPod(chart, 'agentcol-core', secret);
  const edge = await startPod(chart, 'agentcol', secret, { 'agentcol-core:4318': core.at['otlp-http'] });
  for (const url of [...core.probeUrls, ...edge.probeUrls]) expect((await get(url)).status).toBe(200);

  const [agent, admin] = [secret.AGENTCOL_INGEST_TOKEN, secret.AGENTCOL_ADMIN_TOKEN].map((key) => ({
    'x-api-key': key,
  }));
  const [otlp, api] = [`http://${edge.at['otlp-http']}`, `http://${core.at.page}/api`];
  const { requests, truth } = loadCapture('adk-js-customer-service-json');
  for (const { body, contentType } of requests)
    expect((await post(`${otlp}/v1/traces`, body, { ...agent, 'content-type': contentType })).status).toBe(200);
  await expect
    .poll(async () => JSON.parse((await get(`${api}/summary`, admin)).body))
    .toMatchObject({ model_calls: truth.model_calls, input_tokens: truth.input_tokens });

  await post(`${api}/pause`, '{"agent":"refunds"}', { ...admin, 'content-type': 'application/json' });
  await expect.poll(async () => JSON.parse((await get(`${otlp}/budget?agent=refunds`, agent)).body).paused).toBe(true);
});
