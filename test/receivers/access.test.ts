import { randomUUID } from 'node:crypto';
import { credentials, status } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { makeCertificate } from '../support/certificate.js';
import { temporaryDirectory } from '../support/collector.js';
import { exportGrpc, get, post, startTestReceivers } from '../support/receivers.js';

const EMPTY = Buffer.alloc(0);

test('senders need a token with the role ingest, once there is one', async () => {
  const [ingest, view, admin] = [randomUUID(), randomUUID(), randomUUID()];
  const tokens = Object.entries({ ingest, view, admin }).map(([name, token]) => ({ name, token, roles: [name] }));
  const { http, grpc, taken, logged } = await startTestReceivers({ access: { tokens } });
  for (const [headers, httpStatus, grpcStatus] of [
    [{}, 401, status.UNAUTHENTICATED],
    [{ authorization: `Bearer ${ingest}x` }, 401, status.UNAUTHENTICATED],
    [{ 'x-api-key': view }, 403, status.PERMISSION_DENIED],
    [{ authorization: `bearer ${ingest}` }, 200, status.OK],
    [{ 'x-api-key': admin }, 200, status.OK],
  ]) {
    expect((await post(`${http}/v1/traces`, EMPTY, headers)).status).toBe(httpStatus);
    expect((await post(`${http}/events`, '[]', headers)).status).toBe(httpStatus);
    expect((await get(`${http}/budget`, headers)).status).toBe(httpStatus);
    expect((await exportGrpc(grpc, EMPTY, { headers })).code).toBe(grpcStatus);
  }
  expect(taken).toHaveLength(6);
  expect(logged.join()).not.toMatch(new RegExp(`${ingest}|${view}`));
});

test('a web page can neither feed nor read the collector', async () => {
  const { http, taken } = await startTestReceivers({ access: { allowed_hosts: ['Proxy.example'] } });
  const event = '{"agent_id":"a","event_type":"llm_call"}';
  for (const origin of ['https://page.example', 'null', 'http://localhost:3000']) {
    expect((await post(`${http}/events`, event, { origin, 'content-type': 'text/plain' })).status).toBe(403);
  }
  expect(taken).toEqual([]);
  for (const host of ['page.example:4318', 'localhost.page.example', '127.0.0.1.page.example']) {
    expect((await get(`${http}/budget`, { host })).status).toBe(403);
  }
  for (const host of ['LOCALHOST:4318', '[::1]:4318', 'proxy.example', 'host.docker.internal:4318']) {
    expect((await get(`${http}/budget`, { host })).status).toBe(200);
  }
});

test('a listed page may send', async () => {
  const { http } = await startTestReceivers({ http: { cors: { allowed_origins: ['https://*.app.example'] } } });
  const origin = 'https://eu.app.example';
  const allowed = { 'access-control-allow-origin': origin };
  const preflight = await get(
    `${http}/v1/logs`,
    { origin, 'access-control-request-headers': 'x-api-key' },
    { method: 'OPTIONS' },
  );
  expect(preflight).toMatchObject({
    status: 204,
    headers: { ...allowed, 'access-control-allow-headers': 'x-api-key' },
  });
  expect(await post(`${http}/v1/logs`, EMPTY, { origin })).toMatchObject({ status: 200, headers: allowed });
  expect((await post(`${http}/v1/logs`, EMPTY, { origin: `${origin}.page.example` })).status).toBe(403);
});

test('mutual TLS admits only a client with a trusted certificate', async () => {
  const directory = temporaryDirectory();
  const [server, client, stranger] = [1, 2, 3].map(() => makeCertificate(directory));
  const tls = { ...server.files, client_ca_file: client.files.cert_file };
  const { http, grpc, taken } = await startTestReceivers({ http: { tls }, grpc: { tls } });
  const overHttp = ({ cert, key }) => post(`${http}/v1/traces`, EMPTY, {}, { ca: server.cert, cert, key });
  const overGrpc = ({ cert, key }) => exportGrpc(grpc, EMPTY, { tls: credentials.createSsl(server.cert, key, cert) });
  for (const outsider of [stranger, {}]) {
    await expect(overHttp(outsider)).rejects.toThrow();
    expect((await overGrpc(outsider)).code).toBe(status.UNAVAILABLE);
  }
  expect(taken).toEqual([]);
  expect([(await overHttp(client)).status, (await overGrpc(client)).code]).toEqual([200, status.OK]);
});
