// `any-value` takes an OTLP value apart and `text` applies a string's edits. `scan/` finds the edits: it walks a text,
// calls the `detectors/` for values with a telling shape, and asks `keys/` about values with a telling name.
import type { RedactionSettings } from '../../config/redaction.js';
import { ValueScrubber } from './any-value.js';
import { BYTES, toByteString } from './chars.js';
import { createCustomDetector } from './detectors/custom.js';
import type { Finding, Findings, Use } from './findings.js';
import { createKeyReader, type Key } from './keys/names.js';
import { createMasker } from './markers.js';
import type { Rules } from './rules.js';
import { TextScrubber } from './text.js';

export { CREDENTIAL_FINDINGS, type Finding, type Findings, type Use } from './findings.js';

export interface ScrubOptions {
  readonly hashKey: Uint8Array;
  readonly keepReasoning: boolean;
  readonly maxValueBytes: number;
}

/** What an attribute's key says of its value. */
export interface KeyTraits {
  /** The key, itself scrubbed. */
  readonly name: string;
  /** The attribute is `temp:` state and must go, key and all. */
  readonly temp: boolean;
  /** The hits in the key itself, to be counted each time that it is used. */
  readonly findings: readonly Finding[];
  readonly meaning: Key;
}

/** Each result is undefined when nothing changed, and otherwise only good until the next call. */
export interface Scrubber {
  key(name: string): KeyTraits;
  /** Scrubs an AnyValue message. Throws a `Refusal` if it is not protobuf or nests too deep. */
  value(bytes: Buffer, start: number, end: number, key: KeyTraits, use: Use, findings: Findings): Buffer | undefined;
  /** Scrubs a bare UTF-8 string. */
  text(bytes: Buffer, start: number, end: number, use: Use, findings: Findings): Buffer | undefined;
}

export function createScrubber(redaction: RedactionSettings, options: ScrubOptions): Scrubber {
  const rules: Rules = {
    mask: createMasker(redaction.detectors, options.hashKey),
    keyOf: createKeyReader(redaction.keys),
    custom: createCustomDetector(redaction),
    keepReasoning: options.keepReasoning,
    maxValueBytes: options.maxValueBytes,
  };
  const texts = new TextScrubber(rules);
  const values = new ValueScrubber(rules, texts);

  return {
    key(name) {
      const written = toByteString(name);
      const findings: Finding[] = [];
      const scrubbed = texts.scrub(written, 'metadata', 'none', (what) => findings.push(what));
      const meaning = rules.keyOf(written);
      const shown = scrubbed === undefined ? name : Buffer.from(scrubbed, BYTES).toString();
      return { name: shown, temp: meaning.role === 'temp', findings, meaning };
    },
    value: (bytes, start, end, key, use, findings) => values.scrub(bytes, start, end, key.meaning, use, findings),
    text(bytes, start, end, use, findings) {
      const scrubbed = texts.scrubUtf8(bytes, start, end, use, 'none', findings);
      return scrubbed === undefined ? undefined : Buffer.from(scrubbed, BYTES);
    },
  };
}
