import type { Detector } from '../../../config/redaction.js';
import type { Source } from '../../../otlp/source.js';
import { excerpt, type Range } from '../ascii.js';
import type { Finding, Use } from '../findings.js';
import type { Hint } from '../keys.js';

/**
 * A text with its escapes taken off, as a detector sees it. A detector is called at a place where its kind could
 * stand, and returns where scanning goes on, or 0 if it found nothing. It reads a bounded stretch or one that it then
 * skips, so that time stays linear. It is never called at a word that `anchors.ts` takes for ordinary.
 */
export interface Passage extends Range {
  readonly source: Source;
  readonly use: Use;
  /** The end of the latest literal, marker or finding. What stands before it is no context. */
  readonly contextStart: number;
  /** What the key of the value at `at` says of it. */
  hintAt(at: number): Hint;
  /** Masks or hashes, as the detector is set to. Returns `end`. */
  redact(detector: Detector, start: number, end: number): number;
  /** Returns `end`. */
  replace(finding: Finding, start: number, end: number, text: string): number;
}

const CONTEXT_BYTES = 64;

/** The words before a position, in lower case. */
export const wordsBefore = (passage: Passage, at: number): string =>
  excerpt(passage, Math.max(at - CONTEXT_BYTES, Math.min(at, passage.contextStart)), at)
    .replace(/_|(?<=[a-z])(?=[A-Z][a-z])/g, ' ')
    .toLowerCase();

export const wordsAfter = (passage: Passage, at: number): string =>
  excerpt(passage, at, at + CONTEXT_BYTES / 2).toLowerCase();
