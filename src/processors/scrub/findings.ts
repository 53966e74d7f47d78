import { CREDENTIAL_DETECTORS, type Detector } from '../../config/redaction.js';

export type Finding = Detector | 'temp' | 'reasoning' | 'blob' | 'truncated' | 'utf8';

/** Called once for each hit. */
export type Findings = (what: Finding) => void;

export const CREDENTIAL_FINDINGS: ReadonlySet<Finding> = new Set(CREDENTIAL_DETECTORS);

/**
 * - `content`: kept content of agent telemetry. Only here do IP addresses, blobs, and reasoning known by its key alone go.
 * - `metadata`: every other string.
 * - `identity`: a user or session id, or a series' label. What is found in it is hashed, never masked, so that they stay apart.
 */
export type Use = 'content' | 'metadata' | 'identity';

/** Thrown inside the scrubber for a text that nests too deep to be read in linear time. The whole text then goes. */
export class TooComplex extends Error {}
