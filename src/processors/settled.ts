// Most attributes and names are short metadata with nothing to scrub, and repeat from span to span. Such a field is
// settled: it passes as it is whatever its record and mode, and is known again by its bytes alone.
import { ATTR } from '../conventions.js';
import { createByteMemo } from '../otlp/byte-memo.js';
import { type Attribute, readAttribute } from './attribute.js';
import { isMetadata } from './capture/metadata.js';
import type { KeyRule, KeyRules } from './key-rules.js';
import { describeName, type NameEntry } from './recognise/catalogue.js';
import type { Scrubber } from './scrub/scrubber.js';

export interface Settled {
  /** Reads a KeyValue if it is settled. */
  readonly settledAttributeAt: (bytes: Buffer, start: number, end: number) => Attribute | undefined;
  readonly nameAt: (bytes: Buffer, start: number, end: number) => { entry: NameEntry; isSettled: boolean };
}

/** Up to here every length takes one byte, so the value begins at a known distance from the key's field. */
const MAX_SETTLED_BYTES = 127;
const VALUE_HEADER_BYTES = 2;
const SLOTS = 2048;
const NO_DIALECTS = 0;

/** What has findings is not settled, so it is scrubbed again when it is written, and counted then. */
const uncounted = (): void => {};

export function createSettled(rules: KeyRules, scrubber: Scrubber): Settled {
  function settledKey(bytes: Buffer, from: number, to: number): KeyRule | undefined {
    const attribute = readAttribute(bytes, from, to, rules);
    const { key, start, end } = attribute;
    const isInOrder =
      attribute.origin === 'verbatim' && start === from + key.keyField.length + VALUE_HEADER_BYTES && end === to;
    // The sender's kind is replaced if it is none that we know.
    if (!isInOrder || (key.treatment !== 'judged' && key.treatment !== 'kept') || key.name === ATTR.kind)
      return undefined;
    if (!isMetadata(attribute, NO_DIALECTS)) return undefined;
    return scrubber.value(bytes, start, end, key.traits, key.use, uncounted) === undefined ? key : undefined;
  }
  const settledKeyAt = createByteMemo(settledKey, SLOTS, MAX_SETTLED_BYTES);

  return {
    settledAttributeAt(bytes, from, end) {
      const key = end - from <= MAX_SETTLED_BYTES ? settledKeyAt(bytes, from, end) : undefined;
      return key && { key, bytes, start: from + key.keyField.length + VALUE_HEADER_BYTES, end, origin: 'verbatim' };
    },
    nameAt: createByteMemo((bytes, start, end) => {
      const entry = describeName(bytes.toString('utf8', start, end));
      return { entry, isSettled: entry.isPlain && !scrubber.text(bytes, start, end, 'metadata', uncounted) };
    }, SLOTS),
  };
}
