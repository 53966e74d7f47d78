// gRPC's messages and statuses on an HTTP/2 stream.
import type { ServerHttp2Stream } from 'node:http2';
import { type Failure, Unfinished } from '../net/statuses.js';
import { Refusal } from '../otlp/refusal.js';
import { STATUS_DETAILS_KEY } from '../otlp/schema.js';
import { PROTOBUF } from './answers.js';
import type { Body } from './body.js';
import { COMPRESSIONS, compressionOf } from './inflate.js';

/** Before each message: a byte that says whether it is compressed, and four for its length. */
const PREFIX_BYTES = 5;
/** What a call may send ahead of its being read. Each time half of it is read, a WINDOW_UPDATE goes back. */
export const STREAM_WINDOW_BYTES = 256 * 1024;
export const CONTENT_TYPE = 'application/grpc';
const HEADERS = { ':status': 200, 'content-type': CONTENT_TYPE, 'grpc-accept-encoding': `identity,${COMPRESSIONS}` };
const OK = { 'grpc-status': 0 };

/** The call's one message, decompressed. */
export async function readMessage(
  stream: ServerHttp2Stream,
  encoding: string | undefined,
  body: Body,
  timeoutMs: number,
) {
  const compression = compressionOf(encoding);
  const prefix = Buffer.allocUnsafe(PREFIX_BYTES);
  let prefixLength = 0;

  function take(frame: Buffer): void {
    let rest = frame;
    if (prefixLength < PREFIX_BYTES) {
      const copied = frame.copy(prefix, prefixLength);
      prefixLength += copied;
      if (prefixLength === PREFIX_BYTES) body.declare(prefix.readUInt32BE(1));
      rest = frame.subarray(copied);
    }
    if (body.length + rest.length > body.declared) throw new Refusal('malformed', 'an export is one message');
    body.add(rest);
  }

  await body.claim.enter(STREAM_WINDOW_BYTES);
  await body.read(stream, take, timeoutMs);
  // Node also ends a stream that its sender has cancelled.
  if (stream.closed) throw new Unfinished();
  if (prefixLength < PREFIX_BYTES || body.length < body.declared) {
    throw new Refusal('malformed', 'the message is missing or cut off');
  }
  return body.finish(prefix[0] === 0 ? 'identity' : compression);
}

const isGone = (stream: ServerHttp2Stream): boolean => stream.closed || stream.destroyed;

export function framed(message: Buffer): Buffer {
  const frame = Buffer.allocUnsafe(PREFIX_BYTES + message.length);
  frame[0] = 0;
  frame.set(message, frame.writeUInt32BE(message.length, 1));
  return frame;
}

/** Begins an answer that succeeds when the stream is ended. False if the caller has gone. */
export function startAnswer(stream: ServerHttp2Stream): boolean {
  if (isGone(stream)) return false;
  stream.respond(HEADERS, { waitForTrailers: true });
  stream.on('wantTrailers', () => stream.sendTrailers(OK));
  return true;
}

export function sendMessage(stream: ServerHttp2Stream, message: Buffer): void {
  if (startAnswer(stream)) stream.end(framed(message));
}

export function sendFailure(stream: ServerHttp2Stream, failed: Failure, httpStatus = 200): void {
  // A stream is let go only when all that it has buffered is read.
  stream.resume();
  if (isGone(stream)) return;
  const status = {
    ':status': httpStatus,
    'grpc-status': failed.grpc,
    'grpc-message': encodeURI(failed.message),
    [STATUS_DETAILS_KEY]: PROTOBUF.failed(failed).toString('base64'),
  };
  stream.respond({ ...HEADERS, ...status }, { endStream: true });
  // Tells a sender that is still writing to stop.
  stream.close();
}
