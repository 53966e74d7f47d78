// The recordings of real frameworks in test/fixtures/captures.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromJson } from '../../src/otlp/json.js';

export const CAPTURES_DIRECTORY = join(import.meta.dirname, '../fixtures/captures');

/** What must not get through in any mode. */
export const SECRETS = [
  'CANARY_THOUGHT',
  'CANARY_TEMP',
  'CANARY_CRED',
  'olivia.canary@example.com',
  '4111111111111111',
  '4111 1111 1111 1111',
];
/** What must not get through without content. */
export const PLANTED = ['CANARY_', ...SECRETS];

export const captureNames = readdirSync(CAPTURES_DIRECTORY, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map((entry) => entry.name);

/** `body` is the request as it was sent, and `bytes` the same in protobuf. */
export function loadCapture(name) {
  const directory = join(CAPTURES_DIRECTORY, name);
  const requests = readdirSync(directory)
    .sort()
    .flatMap((file) => {
      const [, signal, format] = /^\d+-(traces|logs|metrics)\.(pb|json)$/.exec(file) ?? [];
      if (!signal) return [];
      const path = join(directory, file);
      const body = readFileSync(path);
      const contentType = format === 'json' ? 'application/json' : 'application/x-protobuf';
      return [
        { stage: 'raw', signal, path, body, contentType, bytes: format === 'json' ? fromJson(signal, body) : body },
      ];
    });
  return { name, requests, truth: JSON.parse(readFileSync(join(directory, 'truth.json'), 'utf8')) };
}
