// What OTLP over HTTP and over gRPC have in common.
import type { Signal } from '../otlp/batch.js';
import { PROTOCOL, responseType } from '../otlp/schema.js';
import { ACCEPTED, type Answer } from './destination.js';

export const MAX_ANSWER_BYTES = 1024 * 1024;

/** Reads a successful answer, which may say that some records were rejected. Those must not be sent again. */
export function readSuccess(signal: Signal, body: Buffer, isJson = false): Answer {
  // An empty `partial_success` takes two bytes, and so does `{}`.
  if (body.length <= 2) return ACCEPTED;
  try {
    const response = isJson ? JSON.parse(body.toString()) : responseType(signal).decode(body);
    return { kind: 'accepted', rejected: Number(response.partialSuccess?.[PROTOCOL[signal].rejected]) || 0 };
  } catch {
    // The status said that the request arrived.
    return ACCEPTED;
  }
}

export const refusedCredentials = (answered: string): Answer => ({
  kind: 'retry',
  problem: `${answered}; check this exporter's credentials`,
});
