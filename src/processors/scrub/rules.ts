import type { CustomDetector } from './detectors/custom.js';
import type { KeyReader } from './keys/names.js';
import type { Masker } from './markers.js';

/** The redaction settings, compiled. */
export interface Rules {
  readonly mask: Masker;
  readonly keyOf: KeyReader;
  readonly custom: CustomDetector | undefined;
  readonly keepReasoning: boolean;
  readonly maxValueBytes: number;
}
