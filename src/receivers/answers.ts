// The bodies of OTLP's answers.

import type { Failure } from '../net/statuses.js';
import type { Receipt, Signal } from '../otlp/batch.js';
import { PROTOCOL, RETRY_INFO_URL, responseType, retryInfoType, statusType } from '../otlp/schema.js';

export interface Encoding {
  readonly contentType: string;
  accepted(signal: Signal, receipt: Receipt): Buffer;
  /** A google.rpc.Status. */
  failed(failure: Failure): Buffer;
}

const EMPTY_MESSAGE = Buffer.alloc(0);
const EMPTY_OBJECT = Buffer.from('{}');

const partialSuccess = (signal: Signal, { rejected, reason }: Receipt): object => ({
  partialSuccess: { [PROTOCOL[signal].rejected]: String(rejected), errorMessage: reason },
});

const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export const PROTOBUF: Encoding = {
  contentType: 'application/x-protobuf',
  accepted(signal, receipt) {
    if (receipt.rejected === 0) return EMPTY_MESSAGE;
    const type = responseType(signal);
    return asBuffer(type.encode(type.fromObject(partialSuccess(signal, receipt))).finish());
  },
  failed({ grpc, message, retrySeconds: seconds }) {
    const retry = seconds === undefined ? [] : [retryInfoType().encode({ retryDelay: { seconds } }).finish()];
    const details = retry.map((value) => ({ typeUrl: RETRY_INFO_URL, value }));
    return asBuffer(statusType().encode({ code: grpc, message, details }).finish());
  },
};

export const JSON_ENCODING: Encoding = {
  contentType: 'application/json',
  accepted: (signal, receipt) =>
    receipt.rejected === 0 ? EMPTY_OBJECT : Buffer.from(JSON.stringify(partialSuccess(signal, receipt))),
  failed: ({ grpc, message }) => Buffer.from(JSON.stringify({ code: grpc, message })),
};
