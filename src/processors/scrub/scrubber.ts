// The way down: `any-value` takes an OTLP value apart, `text` applies a string's edits, and a `level` finds them with its
// `scanner`, which calls the `detectors` and hands keys and values to `pairs`, `outline` and `members`. `recall`, `objects`
// and `shapes` hold no rule: they only spare the scanner what it has read before.
import type { RedactionSettings } from '../../config/redaction.js';
import { createByteMemo } from '../../otlp/byte-memo.js';
import { sourceFor } from '../../otlp/source.js';
import { ValueScrubber } from './any-value.js';
import { createCustomDetector } from './detectors/custom.js';
import type { Finding, Findings, Use } from './findings.js';
import { createKeyReader, type Key } from './keys.js';
import { createMasker } from './markers.js';
import type { Policy } from './policy.js';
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
  const readKey = createKeyReader(redaction.keys);
  const policy: Policy = {
    mask: createMasker(redaction.detectors, options.hashKey),
    keyAt: createByteMemo((bytes, start, end) => readKey(bytes.toString('utf8', start, end))),
    custom: createCustomDetector(redaction),
    keepReasoning: options.keepReasoning,
    maxValueBytes: options.maxValueBytes,
  };
  const texts = new TextScrubber(policy);
  const values = new ValueScrubber(policy, texts);

  return {
    key(name) {
      const bytes = Buffer.from(name);
      const findings: Finding[] = [];
      const scrubbed = texts.text(sourceFor(bytes), 0, bytes.length, 'metadata', 'none', (what) => findings.push(what));
      const meaning = readKey(name);
      return { name: scrubbed?.toString() ?? name, temp: meaning.role === 'temp', findings, meaning };
    },
    // Positions decoded from varints may be held as floats, which would slow every loop below.
    value: (bytes, start, end, key, use, findings) =>
      values.scrub(bytes, start | 0, end | 0, key.meaning, use, findings),
    text: (bytes, start, end, use, findings) => texts.text(sourceFor(bytes), start | 0, end | 0, use, 'none', findings),
  };
}
