import { hash } from 'node:crypto';
import { isMap } from '../../dialects/dialect.js';
import { KEY } from '../../dialects/keys.js';
import { MAX_VALUE_DEPTH, readValue, type Value } from '../../otlp/values.js';
import { compareText, sortShort } from '../../sort.js';
import { KeyList } from '../capture/key-lists.js';
import { isPlaceholder, structureOf } from '../index/attribute.js';
import type { Message } from '../index/message.js';
import { type Part, PROVENANCE } from '../index/part.js';
import type { TelemetryRecord } from './record.js';

const MAX_LISTED_ARGUMENTS = 64;

function findArguments(record: TelemetryRecord, message: Message): Part | undefined {
  for (let part = message.first; part !== undefined; part = part.next) {
    const { role } = part.key;
    if (role !== undefined && record.roleOf(role, message) === 'arguments' && !isPlaceholder(part)) return part;
  }
  for (let part = message.hasChildren ? message.first : undefined; part !== undefined; part = part.next) {
    const found = part.child && findArguments(record, part.child);
    if (found) return found;
  }
  return undefined;
}

/** Decorators record a call as `{args, kwargs}`, or as `{kwargs}` alone. */
function unwrap(value: Value): Value {
  if (!isMap(value)) return value;
  const { args: positional = Object.keys(value).length === 1 ? [] : null, kwargs: named } = value;
  if (!Array.isArray(positional) || !isMap(named)) return value;
  if (positional.length === 1 && isMap(positional[0])) return { ...positional[0], ...named };
  return { ...Object.fromEntries(positional.entries()), ...named };
}

function typeOf(value: Value | undefined): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** The same text for the same arguments, whatever the order of their keys. */
function canonicalText(value: Value | undefined, depth: number): string {
  if (typeof value === 'string') return `${value.length}"${value}`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (depth > MAX_VALUE_DEPTH) return '';
  let text = Array.isArray(value) ? '[' : '{';
  if (Array.isArray(value)) for (const item of value) text += `${canonicalText(item, depth + 1)},`;
  else
    for (const key of sortShort(Object.keys(value), compareText))
      text += `${key.length}"${key}${canonicalText(value[key], depth + 1)},`;
  return `${text};`;
}

function addTypes(record: TelemetryRecord, args: Record<string, Value>, names: readonly string[]): void {
  const list = new KeyList(record.indexer, record.append(KEY.argumentTypes, PROVENANCE.own));
  for (let index = 0; index < Math.min(names.length, MAX_LISTED_ARGUMENTS); index++) {
    const name = names[index] as string;
    list.add(name.includes('\n') ? name.replaceAll('\n', ' ') : name, typeOf(args[name]));
  }
  list.close();
}

/** Adds what a tool call shows of its arguments in every mode: their names and types, and a fingerprint. */
export function describeArguments(record: TelemetryRecord, secret: string): void {
  const needsTypes = !record.has(KEY.argumentTypes);
  const needsFingerprint = !record.has(KEY.argumentFingerprint);
  const source = needsTypes || needsFingerprint ? findArguments(record, record.message) : undefined;
  if (source === undefined) return;
  // Twice, since some senders encode the model's JSON text as JSON again.
  const args = unwrap(structureOf(structureOf(readValue(source.bytes, source.start, source.end))));
  if (isMap(args)) {
    const names = Object.keys(args);
    if (names.length === 0) return;
    if (needsTypes) addTypes(record, args, names);
  }
  if (needsFingerprint) {
    // A digest that is cut short cannot be extended, so a key in front does what HMAC would at a third of the cost.
    const digest = hash('sha256', secret + canonicalText(args, 0));
    // Without the letter it could be all digits, which a second collector would mask as a card number.
    const fingerprint = `${digest.slice(0, 8)}f${digest.slice(8, 15)}`;
    record.indexer.setValue(record.append(KEY.argumentFingerprint, PROVENANCE.own), fingerprint);
  }
}
