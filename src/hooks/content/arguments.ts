import { hash, randomBytes } from 'node:crypto';
import { ATTR } from '../../conventions.js';
import type { Scope } from '../scope.js';
import { isRecord, serialize } from './serialize.js';
import { isTempKey } from './temp-texts.js';

const MAX_NAMES = 64;
const MAX_NAME_LENGTH = 128;
const CANONICAL = { maxLength: 4 * 1024 * 1024, sortKeys: true };

/** It never leaves the process, so nobody can try guesses against a fingerprint. */
const SECRET = randomBytes(16).toString('base64url');

function typeOf(value: unknown): string {
  if (value === null || value === undefined) return 'null';
  if (Array.isArray(value)) return 'array';
  if (typeof value === 'bigint') return 'number';
  return typeof value === 'function' || typeof value === 'symbol' ? 'object' : typeof value;
}

function typesOf(args: Record<string, unknown>): string[] {
  const types = [];
  for (const name of Object.keys(args)) {
    if (types.length === MAX_NAMES) break;
    if (!isTempKey(name)) types.push(`${name.slice(0, MAX_NAME_LENGTH)}:${typeOf(args[name])}`);
  }
  return types;
}

/** OpenAI's API hands arguments over as JSON text. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** What a tool call tells of its arguments in every mode: names, types, and a fingerprint that shows repeats. */
export function describeArguments({ run, span }: Scope, given: unknown): void {
  if (given === undefined || !span.isRecording()) return;
  const args = typeof given === 'string' ? parsed(given) : given;
  const salt = SECRET + (run.id ?? span.spanContext().traceId);
  const digest = hash('sha256', salt + serialize(args, CANONICAL), 'hex');
  // Without the letter it could be all digits, and be masked as a card number.
  span.setAttribute(ATTR.argumentFingerprint, `${digest.slice(0, 8)}f${digest.slice(8, 15)}`);
  if (isRecord(args) && !Array.isArray(args) && !ArrayBuffer.isView(args)) {
    span.setAttribute(ATTR.argumentTypes, typesOf(args));
  }
}
