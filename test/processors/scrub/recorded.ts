import type { Signal } from '../../../src/otlp/batch.js';
import { messageType, requestType } from '../../../src/otlp/schema.js';
import { captureNames, loadCapture } from '../../support/captures.js';

function* valuesIn(message: unknown): Generator<[key: string, anyValue: Buffer]> {
  if (typeof message !== 'object' || message === null || message instanceof Uint8Array) return;
  const encode = (value: object) => Buffer.from(messageType('otlp.AnyValue').encode(value).finish());
  for (const [field, inner] of Object.entries(message)) {
    if (field === 'body') yield ['', encode(inner)];
    else if (field === 'attributes') for (const { key, value } of inner as []) yield [key, encode(value ?? {})];
    else yield* valuesIn(inner);
  }
}

/** Every attribute and log body of every recording. */
export function* recordedValues(): Generator<[key: string, anyValue: Buffer]> {
  for (const name of captureNames) {
    for (const { signal, bytes } of loadCapture(name).requests)
      yield* valuesIn(requestType(signal as Signal).decode(bytes));
  }
}

/** The recordings' planted secrets, each with a harmless word in its place of the same length. */
export const withoutPlanted = (value: Buffer): Buffer =>
  Buffer.from(
    value
      .toString('latin1')
      .replace(/olivia\.canary@example\.com|4111( ?1111){3}/g, (planted) => 'x'.repeat(planted.length))
      .replace(/api_key(?=.{0,24}CANARY_CRED)/gs, 'api_xyz'),
    'latin1',
  );
