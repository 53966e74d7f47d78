import { once } from 'node:events';
import { Client, credentials, status } from '@grpc/grpc-js';
import protobuf from 'protobufjs';
import { expect, onTestFinished, test } from 'vitest';
import { startTestReceivers } from '../support/receivers.js';

const { root } = protobuf.parse(`syntax = "proto3";
  message Request { string service = 1; }
  message Response { enum Status { UNKNOWN = 0; SERVING = 1; NOT_SERVING = 2; SERVICE_UNKNOWN = 3; } Status status = 1; }`);
const encode = (request) => Buffer.from(root.lookupType('Request').encode(request).finish());
const decode = (bytes) => root.lookupType('Response').decode(bytes).toJSON().status;

async function start() {
  const stand = await startTestReceivers({
    access: { tokens: [{ name: 'a', token: 'x'.repeat(32), roles: ['ingest'] }] },
  });
  const client = new Client(`ipv4:${new URL(stand.grpc).host}`, credentials.createInsecure(), {
    'grpc.enable_http_proxy': 0,
  });
  onTestFinished(() => client.close());
  const check = (service) =>
    new Promise((resolve) =>
      client.makeUnaryRequest('/grpc.health.v1.Health/Check', encode, decode, { service }, (error, answer) =>
        resolve(error?.code ?? answer),
      ),
    );
  const watch = (service) =>
    client.makeServerStreamRequest('/grpc.health.v1.Health/Watch', encode, decode, { service });
  return { stand, check, watch };
}

test('Check says whether telemetry is being taken, without a token', async () => {
  const { stand, check } = await start();
  const services = ['', 'opentelemetry.proto.collector.trace.v1.TraceService', 'other'];
  expect(await Promise.all(services.map(check))).toEqual(['SERVING', 'SERVING', status.NOT_FOUND]);
  stand.isReady = false;
  expect(await check('')).toBe('NOT_SERVING');
});

test('Watch tells each change, and ends when the collector stops', async () => {
  const { stand, watch } = await start();
  const [told, unknown] = [[], []];
  watch('other').on('data', (answer) => unknown.push(answer));
  const ended = once(
    watch('').on('data', (answer) => told.push(answer)),
    'end',
  );
  for (const [index, isReady] of [true, false, true].entries()) {
    stand.isReady = isReady;
    await expect.poll(() => told.length).toBe(index + 1);
  }
  expect(unknown).toEqual(['SERVICE_UNKNOWN']);
  await Promise.all([stand.close(), ended]);
  expect(told).toEqual(['SERVING', 'NOT_SERVING', 'SERVING', 'NOT_SERVING']);
});
