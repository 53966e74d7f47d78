import type { CustomDetector } from './detectors/custom.js';
import type { Key } from './keys.js';
import type { Masker } from './markers.js';

/** The settings, made ready for use. */
export interface Policy {
  readonly mask: Masker;
  readonly keyAt: (bytes: Buffer, start: number, end: number) => Key;
  readonly custom: CustomDetector | undefined;
  readonly keepReasoning: boolean;
  readonly maxValueBytes: number;
}
