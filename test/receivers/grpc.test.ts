import { once } from 'node:events';
import { connect, constants } from 'node:http2';
import { status } from '@grpc/grpc-js';
import { expect, onTestFinished, test } from 'vitest';
import { SIGNALS } from '../../src/otlp/batch.js';
import { Refusal } from '../../src/otlp/refusal.js';
import { PROTOCOL, responseType, retryInfoType, STATUS_DETAILS_KEY, statusType } from '../../src/otlp/schema.js';
import { traces } from '../support/otlp.js';
import { exportGrpc, RECEIPT, startTestReceivers } from '../support/receivers.js';

const BODY = traces([{ name: 'x'.repeat(5 * 2 ** 20) }]);
const HEADERS = {
  ':method': 'POST',
  ':path': PROTOCOL.traces.grpcPath,
  'content-type': 'application/grpc',
  te: 'trailers',
};
const detailsOf = (error) => statusType().decode(error.metadata.get(STATUS_DETAILS_KEY)[0]).details;

/** A call whose frames the test writes itself. */
function beginCall(url: string, headers = {}) {
  const session = connect(url).on('error', () => {});
  onTestFinished(() => session.destroy());
  const stream = session.request({ ...HEADERS, ...headers });
  stream.on('error', () => {});
  return { session, stream, code: once(stream, 'response').then(([answer]) => Number(answer['grpc-status'])) };
}

test.each(SIGNALS)('takes an empty request for %s', async (signal) => {
  const { grpc, taken } = await startTestReceivers();
  expect(await exportGrpc(grpc, Buffer.alloc(0), { signal })).toEqual({ code: 0, body: Buffer.alloc(0) });
  expect(taken).toMatchObject([{ signal, mayMove: true }]);
});

test.each([false, true])('takes 5 MiB (gzip: %s)', async (gzip) => {
  const { grpc, taken, inFlight } = await startTestReceivers();
  expect((await exportGrpc(grpc, BODY, { gzip })).code).toBe(status.OK);
  expect(taken[0].bytes.equals(BODY)).toBe(true);
  expect(await inFlight()).toBe(0);
});

test.each([false, true])('refuses too much for good (gzip: %s)', async (gzip) => {
  const { grpc, inFlight } = await startTestReceivers({ grpc: { max_recv_msg_size_mib: 1 } });
  const error = await exportGrpc(grpc, BODY, { gzip });
  expect(error).toMatchObject({
    code: status.RESOURCE_EXHAUSTED,
    details: expect.stringContaining('limit of 1048576 bytes'),
  });
  expect([detailsOf(error), await inFlight()]).toEqual([[], 0]);
});

test('reports a partial success, a bad request and when to retry', async () => {
  const stand = await startTestReceivers();
  const send = () => exportGrpc(stand.grpc, Buffer.alloc(0));
  stand.answer = async () => ({ ...RECEIPT, rejected: 1, reason: 'bad id' });
  expect(
    responseType('traces')
      .decode((await send()).body)
      .toJSON(),
  ).toEqual({ partialSuccess: { rejectedSpans: '1', errorMessage: 'bad id' } });
  stand.answer = () => Promise.reject(new Refusal('malformed', '100% “invalid”\n'));
  expect(await send()).toMatchObject({ code: status.INVALID_ARGUMENT, details: '100% “invalid”\n' });
  stand.answer = () => Promise.reject(new Refusal('unavailable', 'the queue is full'));
  const error = await send();
  expect(error.code).toBe(status.UNAVAILABLE);
  expect(retryInfoType().decode(detailsOf(error)[0].value).toJSON()).toEqual({ retryDelay: { seconds: '1' } });
});

test('counts bytes as they arrive, holds others back past the bound, and cuts a slow sender off', async () => {
  const { grpc, inFlight } = await startTestReceivers({ otlp: { max_in_flight: 1000 }, grpc: { read_timeout: '2s' } });
  const slow = beginCall(grpc);
  slow.stream.write(Buffer.concat([Buffer.of(0, 0, 0, 9, 0), Buffer.alloc(1200)]));
  await expect.poll(inFlight).toBeGreaterThan(0);
  const other = exportGrpc(grpc, Buffer.alloc(200));
  await expect.poll(inFlight).toBe(1200);
  expect(await slow.code).toBe(status.DEADLINE_EXCEEDED);
  expect((await other).code).toBe(status.OK);
  expect(await inFlight()).toBe(0);
});

test('a sender that goes away frees its share of the in-flight limit', async () => {
  const { grpc, inFlight } = await startTestReceivers();
  const { stream, code } = beginCall(grpc);
  code.catch(() => {});
  stream.write(Buffer.of(0, 0, 0, 0, 9, 1, 2));
  await expect.poll(inFlight).toBeGreaterThan(0);
  stream.session.destroy();
  await expect.poll(inFlight).toBe(0);
});

test.each([
  ['a message that is cut off', Buffer.of(0, 0, 0, 0, 9, 1), {}, status.INVALID_ARGUMENT],
  ['two messages', Buffer.alloc(10), {}, status.INVALID_ARGUMENT],
  ['damaged gzip', Buffer.of(1, 0, 0, 0, 3, 1, 2, 3), { 'grpc-encoding': 'gzip' }, status.INVALID_ARGUMENT],
  ['another compression', Buffer.of(1, 0, 0, 0, 1, 1), { 'grpc-encoding': 'br' }, status.UNIMPLEMENTED],
])('refuses %s', async (_, frames, headers, expected) => {
  const { grpc, taken, inFlight } = await startTestReceivers();
  const { stream, code } = beginCall(grpc, headers);
  stream.end(frames);
  expect([await code, taken, await inFlight()]).toEqual([expected, [], 0]);
});

test.each([
  ['another service', { ':path': '/grpc.reflection.v1.ServerReflection/ServerReflectionInfo' }, 200],
  ['a request that is not gRPC', { 'content-type': 'application/x-protobuf' }, 415],
])('turns away %s', async (_, headers, httpStatus) => {
  const { grpc, taken } = await startTestReceivers();
  const { stream } = beginCall(grpc, headers);
  stream.end(Buffer.alloc(5));
  const [answer] = await once(stream, 'response');
  expect([answer[':status'], Number(answer['grpc-status']), taken]).toEqual([httpStatus, status.UNIMPLEMENTED, []]);
});

test('takes a message in frames of any size, also while it is closing', async () => {
  const { grpc, taken, inFlight, close } = await startTestReceivers();
  const { stream } = beginCall(grpc);
  for (const byte of [0, 0, 0, 0, 3, 7, 8]) await new Promise((resolve) => stream.write(Buffer.of(byte), resolve));
  await expect.poll(inFlight).toBeGreaterThan(0);
  const closed = close();
  stream.end(Buffer.of(9));
  expect((await once(stream.resume(), 'trailers'))[0]['grpc-status']).toBe('0');
  expect(taken[0].bytes).toEqual(Buffer.of(7, 8, 9));
  await closed;
});

test('a call that is cancelled while it is stored, or while it waits, harms no other', async () => {
  const stand = await startTestReceivers({ otlp: { max_in_flight: 8 } });
  const answers = [];
  stand.answer = () => new Promise((resolve) => answers.push(() => resolve(RECEIPT)));
  const calls = [beginCall(stand.grpc), beginCall(stand.grpc)];
  for (const { stream, code } of calls) {
    code.catch(() => {});
    await new Promise((resolve) => stream.end(Buffer.of(0, 0, 0, 0, 3, 7, 8, 9), resolve));
    await expect.poll(() => stand.taken.length).toBe(1);
  }
  for (const { session, stream } of calls) {
    stream.close(constants.NGHTTP2_CANCEL);
    await new Promise((resolve) => stream.on('close', resolve));
    await new Promise((resolve) => session.ping(resolve));
  }
  stand.answer = async () => RECEIPT;
  answers[0]();
  expect((await exportGrpc(stand.grpc, Buffer.alloc(0))).code).toBe(status.OK);
  expect([stand.taken.length, await stand.inFlight()]).toEqual([2, 0]);
});

test('answers a call that ended without a message while it waited', async () => {
  const stand = await startTestReceivers({ otlp: { max_in_flight: 8 }, grpc: { read_timeout: '1s' } });
  let answer;
  stand.answer = () => new Promise((resolve) => (answer = resolve));
  const first = exportGrpc(stand.grpc, Buffer.alloc(3));
  await expect.poll(() => stand.taken.length).toBe(1);
  const { session, stream, code } = beginCall(stand.grpc);
  await once(session, 'connect');
  await new Promise((resolve) => stream.end(resolve));
  for (const _ of [1, 2]) await new Promise((resolve) => session.ping(resolve));
  answer(RECEIPT);
  expect([(await first).code, await code]).toEqual([status.OK, status.INVALID_ARGUMENT]);
});

test('calls that share a connection keep their bytes apart', async () => {
  const { grpc, taken } = await startTestReceivers();
  const { session } = beginCall(grpc);
  const messages = Array.from({ length: 40 }, (_, index) => Buffer.alloc(1 + index * 8009, index));
  await Promise.all(
    messages.map((message) => {
      const prefix = Buffer.alloc(5);
      prefix.writeUInt32BE(message.length, 1);
      const stream = session.request(HEADERS).end(Buffer.concat([prefix, message]));
      return once(stream.resume(), 'trailers');
    }),
  );
  const received = taken.map(({ bytes }) => bytes).sort((left, right) => left.length - right.length);
  expect(received.map((bytes, index) => bytes.equals(messages[index]))).toEqual(messages.map(() => true));
});
