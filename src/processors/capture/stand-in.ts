// A keyed hash in place of a removed value, so that users, sessions and series which differ only in it stay apart.
import { hash } from 'node:crypto';
import type { Value } from '../../otlp/values.js';

const DIGITS = 16;
const STAND_IN = /^\[REMOVED:[\da-f]{16}\]$/;

/** What goes in front of a value that is hashed or fingerprinted. */
export const secretOf = (hashKey: Uint8Array): string => `fingerprint ${Buffer.from(hashKey).toString('base64')} `;

export const standInFor = (value: Value, secret: string): string =>
  `[REMOVED:${hash('sha256', secret + JSON.stringify(value)).slice(0, DIGITS)}]`;

export const isStandIn = (text: string): boolean => STAND_IN.test(text);
