// Every value in a request, read with protobufjs. The audit uses this to check the boundary's output without sharing
// the boundary's blind spots.
import { ATTR, PLACE } from '../../conventions.js';
import type { Signal } from '../../otlp/batch.js';
import { PROTOCOL, requestType } from '../../otlp/schema.js';
import { UNKNOWN_SERVICE } from '../pass.js';

export interface Found {
  readonly service: string;
  /** The attribute that holds it, at any depth, or `@` and the name of a field. */
  readonly key: string;
  /** A string, or a number or boolean as text. */
  readonly text: string;
}

interface KeyValue {
  readonly key?: string;
  readonly value?: { readonly stringValue?: string };
}

const FIELD_KEYS: Readonly<Record<string, string>> = { body: PLACE.body, message: PLACE.status, eventName: PLACE.name };
const ATTRIBUTE_LISTS: ReadonlySet<string> = new Set(['attributes', 'filteredAttributes', 'metadata']);

function* textsIn(value: unknown): Generator<string> {
  if (typeof value !== 'object' || value === null) yield String(value ?? '');
  else if (value instanceof Uint8Array) yield Buffer.from(value).toString();
  else for (const item of Object.values(value)) yield* textsIn(item);
}

function* valuesIn(message: object, service: string): Generator<Found> {
  for (const [field, value] of Object.entries(message) as [string, unknown][]) {
    if (ATTRIBUTE_LISTS.has(field)) {
      for (const { key = '', value: held } of value as KeyValue[])
        for (const text of textsIn(held)) yield { service, key, text };
    } else if (typeof value === 'string' || field === 'body') {
      for (const text of textsIn(value)) yield { service, key: FIELD_KEYS[field] ?? `@${field}`, text };
    } else if (typeof value === 'object' && value !== null && !(value instanceof Uint8Array)) {
      yield* valuesIn(value, service);
    }
  }
}

/** The bytes must be valid, as the boundary's output is. */
export function* valuesOf(signal: Signal, bytes: Buffer): Generator<Found> {
  const type = requestType(signal);
  const groups: { resource?: { attributes?: KeyValue[] } }[] =
    type.toObject(type.decode(bytes), { longs: Number })[PROTOCOL[signal].groups] ?? [];
  for (const group of groups) {
    const service = group.resource?.attributes?.find(({ key }) => key === ATTR.service)?.value?.stringValue;
    yield* valuesIn(group, service || UNKNOWN_SERVICE);
  }
}
