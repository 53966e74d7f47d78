import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { warnOnce } from '../safely.js';
import { variable } from '../variables.js';
import { callCollector } from './connection.js';

export interface Failure {
  readonly ok: false;
  readonly error: string;
}

const TIMEOUT_MS = 3000;
const RETRY_DELAY_MS = 200;

async function tryTwice(path: string, body: string): Promise<unknown> {
  const headers = { 'content-type': 'application/json', 'idempotency-key': randomUUID() };
  const call = { path, timeoutMs: TIMEOUT_MS, body, headers };
  const first = await callCollector(call).catch(() => undefined);
  const isFinal = first !== undefined && first.status < 500 && first.status !== 429;
  if (!isFinal) await Promise.all([first?.body?.cancel(), sleep(RETRY_DELAY_MS)]);
  const response = isFinal ? first : await callCollector(call);
  if (!response.ok) throw new Error(`status ${response.status}: ${await response.text()}`);
  return response.json();
}

/** Posts JSON to the collector, without an SDK. It tries twice under one idempotency key, and never rejects. */
export async function post<Answer>(path: string, makeBody: () => string): Promise<Answer | Failure> {
  if (variable('OTEL_SDK_DISABLED')?.toLowerCase() === 'true') return { ok: false, error: 'OTEL_SDK_DISABLED is set' };
  try {
    return (await tryTwice(path, makeBody())) as Answer;
  } catch (cause) {
    const error = cause instanceof Error ? cause.message : 'unreadable input';
    warnOnce(`POST ${path} failed (${error}).`);
    return { ok: false, error };
  }
}
