// How each protocol says that a request was not taken.
import { Refusal, type RefusalCause } from '../otlp/refusal.js';

export type FailureCause = RefusalCause | 'not_found' | 'wrong_method' | 'too_slow' | 'internal';

const STATUSES: Record<FailureCause, { readonly http: number; readonly grpc: number }> = {
  malformed: { http: 400, grpc: 3 }, // INVALID_ARGUMENT
  unauthenticated: { http: 401, grpc: 16 }, // UNAUTHENTICATED
  forbidden: { http: 403, grpc: 7 }, // PERMISSION_DENIED
  not_found: { http: 404, grpc: 5 }, // NOT_FOUND
  wrong_method: { http: 405, grpc: 12 }, // UNIMPLEMENTED
  too_slow: { http: 408, grpc: 4 }, // DEADLINE_EXCEEDED
  too_large: { http: 413, grpc: 8 }, // RESOURCE_EXHAUSTED, which without RetryInfo is final
  unsupported: { http: 415, grpc: 12 }, // UNIMPLEMENTED
  internal: { http: 500, grpc: 13 }, // INTERNAL
  unavailable: { http: 503, grpc: 14 }, // UNAVAILABLE
};

export const FAILURE_CAUSES = Object.keys(STATUSES) as FailureCause[];

const RETRY_SECONDS = 1;

export interface Failure {
  readonly cause: FailureCause;
  readonly http: number;
  readonly grpc: number;
  /** Free of payload. */
  readonly message: string;
  /** Only when sending the same again can help. */
  readonly retrySeconds: number | undefined;
}

export function failure(cause: FailureCause, message: string): Failure {
  return { cause, ...STATUSES[cause], message, retrySeconds: cause === 'unavailable' ? RETRY_SECONDS : undefined };
}

/** The sender went away, or was cut off for being slow. */
export class Unfinished extends Error {}

export function failureOf(error: unknown): Failure {
  if (error instanceof Refusal) return failure(error.kind, error.message);
  if (error instanceof Unfinished) return failure('too_slow', 'the request was not sent to its end in time');
  // An unforeseen error's message could quote anything, so it is not passed on.
  return failure('internal', 'the collector failed; see its log');
}

export function httpHeadersOf({ cause, retrySeconds }: Failure): Record<string, string> {
  if (retrySeconds !== undefined) return { 'retry-after': String(retrySeconds) };
  return cause === 'unauthenticated' ? { 'www-authenticate': 'Bearer' } : {};
}
