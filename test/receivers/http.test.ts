import { deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { SIGNALS } from '../../src/otlp/batch.js';
import { Refusal } from '../../src/otlp/refusal.js';
import { responseType, statusType } from '../../src/otlp/schema.js';
import { traces } from '../support/otlp.js';
import { beginRequest, get, post, RECEIPT, startTestReceivers } from '../support/receivers.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const PROTOBUF_TYPE = { 'content-type': 'application/x-protobuf' };
const BODY = traces([{ name: 'x'.repeat(200_000) }]);

test.each(SIGNALS)('answers an empty request for %s in its own content type', async (signal) => {
  const { http, taken } = await startTestReceivers();
  expect(await post(`${http}/v1/${signal}`, '')).toMatchObject({ status: 200, headers: PROTOBUF_TYPE, text: '' });
  const json = await post(`${http}/v1/${signal}`, '{}', { 'content-type': 'Application/JSON; charset=utf-8' });
  expect(json).toMatchObject({ status: 200, headers: JSON_TYPE, text: '{}' });
  expect(taken.map((batch) => batch.signal)).toEqual([signal, signal]);
});

test.each([
  ['plain', '/v1/traces', BODY, {}],
  ['chunked', '/v1/traces', BODY, { 'transfer-encoding': 'chunked' }],
  ['gzip', '/v1/traces', gzipSync(BODY), { 'content-encoding': 'GZIP' }],
  [
    'gzip in two members',
    '/v1/traces',
    Buffer.concat([gzipSync(BODY.subarray(0, -9)), gzipSync(BODY.subarray(-9))]),
    { 'content-encoding': 'gzip' },
  ],
  ['deflate', '/v1/traces', deflateSync(BODY), { 'content-encoding': 'deflate' }],
  ['a loose path', '//v1/traces/?a=1', BODY, {}],
])('takes %s', async (_, path, body, headers) => {
  const { http, taken, inFlight } = await startTestReceivers();
  expect((await post(http + path, body, headers)).status).toBe(200);
  expect(taken[0].bytes.equals(BODY)).toBe(true);
  expect(await inFlight()).toBe(0);
});

test('requests of any size that overlap keep their bytes apart, and give their memory back', async () => {
  const stand = await startTestReceivers();
  const sizes = [1, 4000, 8192, 8193, 40_000, 65_536, 300_000, 17 * 2 ** 20];
  const bodies = sizes.map((size, index) => Buffer.alloc(size, `${index}abcdef`));
  for (const headers of [{}, { 'transfer-encoding': 'chunked' }]) {
    await Promise.all(bodies.map((body) => post(`${stand.http}/v1/traces`, body, headers)));
    const taken = stand.taken.splice(0).sort((left, right) => left.bytes.length - right.bytes.length);
    expect(taken.map(({ bytes }, index) => bytes.equals(bodies[index]))).toEqual(sizes.map(() => true));
    expect(taken.at(-1).lent.length).toBe(0);
  }
});

test('reports a partial success in both encodings', async () => {
  const stand = await startTestReceivers();
  stand.answer = async () => ({ ...RECEIPT, rejected: 2, reason: 'bad ids' });
  const { partialSuccess } = responseType('logs')
    .decode((await post(`${stand.http}/v1/logs`, '')).body)
    .toJSON();
  expect(partialSuccess).toEqual({ rejectedLogRecords: '2', errorMessage: 'bad ids' });
  expect(JSON.parse((await post(`${stand.http}/v1/logs`, '{}', JSON_TYPE)).text)).toEqual({ partialSuccess });
});

test.each([
  [400, 'not valid gzip', '/v1/traces', BODY.subarray(0, 99), { 'content-encoding': 'gzip' }],
  [400, 'set Content-Encoding', '/v1/traces', gzipSync(BODY), {}],
  [404, '/v1/traces', '/', BODY, {}],
  [413, 'limit of 100000 bytes', '/v1/traces', Buffer.alloc(20e6), {}],
  [413, 'limit of 100000 bytes', '/v1/traces', BODY, { 'transfer-encoding': 'chunked' }],
  [413, 'limit of 100000 bytes', '/v1/traces', gzipSync(Buffer.alloc(20e6)), { 'content-encoding': 'gzip' }],
  [415, 'use gzip', '/v1/traces', 'x', { 'content-encoding': 'br' }],
])('answers %i with a Status that says "%s"', async (status, cause, path, body, headers) => {
  const { http, taken, inFlight } = await startTestReceivers({ http: { max_request_body_size: '100kB' } });
  const answer = await post(http + path, body, headers);
  expect(answer).toMatchObject({ status, headers: PROTOBUF_TYPE });
  expect(statusType().decode(answer.body).message).toContain(cause);
  expect([taken, await inFlight()]).toEqual([[], 0]);
});

test('refuses other content types, methods and bad JSON, and counts why', async () => {
  const { http, registry } = await startTestReceivers();
  expect((await post(`${http}/v1/traces`, '{}', { 'content-type': 'text/plain' })).status).toBe(415);
  expect(await get(`${http}/v1/traces`)).toMatchObject({ status: 405, headers: { allow: 'POST' } });
  const bad = await post(`${http}/v1/traces`, '{', JSON_TYPE);
  expect([bad.status, JSON.parse(bad.text)]).toEqual([400, { code: 3, message: 'the JSON is cut off' }]);
  expect(await registry.metrics()).toContain(
    'refused_requests_total{transport="http",signal="traces",reason="malformed"} 1',
  );
});

test('says when to retry, and keeps an unforeseen error to itself', async () => {
  const stand = await startTestReceivers();
  stand.answer = () => Promise.reject(new Refusal('unavailable', 'the queue is full'));
  expect(await post(`${stand.http}/v1/traces`, BODY)).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  stand.answer = () => Promise.reject(new TypeError('PAYLOAD\n    at PAYLOAD'));
  const failed = await post(`${stand.http}/v1/traces`, BODY);
  expect(failed.status).toBe(500);
  expect(stand.logged.join()).toContain('TypeError');
  expect(failed.text + stand.logged.join()).not.toContain('PAYLOAD');
});

test('passes the budget query on', async () => {
  const { http } = await startTestReceivers();
  const answer = await get(`${http}/budget?agent_id=caf%C3%A9&session=s`);
  expect(JSON.parse(answer.text).query).toEqual({ agent: 'café', session: 's' });
  expect(answer.headers['cache-control']).toBe('no-store');
});

describe('limits', () => {
  test.each([
    ['of a known size', Buffer.alloc(40e6), {}],
    ['in chunks', Buffer.alloc(40e6), { 'transfer-encoding': 'chunked' }],
    ['compressed', gzipSync(Buffer.alloc(40e6)), { 'content-encoding': 'gzip' }],
  ])('a large request %s makes only other large ones wait', async (_, body, headers) => {
    const stand = await startTestReceivers();
    let answerFirst;
    stand.answer = () => new Promise((resolve) => (answerFirst = resolve));
    const large = [post(`${stand.http}/v1/traces`, body, headers)];
    await expect.poll(() => stand.taken.length).toBe(1);
    stand.answer = async () => RECEIPT;
    large.push(post(`${stand.http}/v1/traces`, body, headers));
    expect((await post(`${stand.http}/v1/traces`, BODY)).status).toBe(200);
    expect(stand.taken).toHaveLength(2);
    answerFirst(RECEIPT);
    expect(await Promise.all(large)).toMatchObject([{ status: 200 }, { status: 200 }]);
    expect(await stand.inFlight()).toBe(0);
  });

  test('requests wait under the in-flight limit, and are told to retry when they have waited too long', async () => {
    const stand = await startTestReceivers({ otlp: { max_in_flight: '500kB' } });
    const send = (body = BODY) => post(`${stand.http}/v1/traces`, body);
    const answers = [];
    stand.answer = () => new Promise((resolve) => answers.push(() => resolve(RECEIPT)));
    const first = send();
    await expect.poll(() => stand.taken.length).toBe(1);
    expect(await send()).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });

    const rest = [send(), send(), send(Buffer.concat([BODY, BODY, BODY]))];
    for (let taken = 1; taken <= 4; taken++) {
      await expect.poll(() => stand.taken.length).toBe(taken);
      answers.shift()();
    }
    expect((await Promise.all([first, ...rest])).map(({ status }) => status)).toEqual([200, 200, 200, 200]);
    expect(await stand.inFlight()).toBe(0);
  });

  test('a slow sender holds only what it has sent, delays nobody, and is cut off', async () => {
    const { http, inFlight, registry } = await startTestReceivers({ http: { read_timeout: '2s' } });
    const slow = beginRequest(`${http}/v1/traces`, { headers: { ...PROTOBUF_TYPE, 'content-length': 60e6 } });
    slow.request.write(Buffer.alloc(20e6));
    await expect.poll(inFlight).toBe(60e6);
    for (const body of [BODY, Buffer.alloc(3e6)]) expect((await post(`${http}/v1/traces`, body)).status).toBe(200);
    expect(await inFlight()).toBeLessThanOrEqual(20e6);
    expect((await slow.answer).status).toBe(408);
    await expect.poll(inFlight).toBe(0);
    expect(await registry.metrics()).toContain('reason="too_slow"} 1');
  });

  test('closing answers the request under way', async () => {
    const { http, inFlight, close } = await startTestReceivers();
    const { request, answer } = beginRequest(`${http}/v1/traces`, { headers: PROTOBUF_TYPE });
    request.write('12');
    await expect.poll(inFlight).toBeGreaterThan(0);
    const closed = close();
    request.end('34');
    expect((await answer).status).toBe(200);
    await closed;
    await expect(post(`${http}/v1/traces`, '')).rejects.toThrow('ECONNREFUSED');
  });
});
