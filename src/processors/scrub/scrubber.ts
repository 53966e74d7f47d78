import type { RedactionSettings } from '../../config/redaction.js';
import type { Findings, Use } from './findings.js';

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
}

/** Each result is undefined when nothing changed, and otherwise only good until the next call. */
export interface Scrubber {
  key(name: string): KeyTraits;
  /** Scrubs an AnyValue message. Throws a `Refusal` if it is not protobuf or nests too deep. */
  value(bytes: Buffer, start: number, end: number, key: KeyTraits, use: Use, findings: Findings): Buffer | undefined;
  /** Scrubs a bare UTF-8 string. */
  text(bytes: Buffer, start: number, end: number, use: Use, findings: Findings): Buffer | undefined;
}

export declare function createScrubber(redaction: RedactionSettings, options: ScrubOptions): Scrubber;
