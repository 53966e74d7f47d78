// What stands in for removed text. The scanner steps over these, which is why a second run changes nothing.
import { createHmac } from 'node:crypto';
import { DETECTORS, type Detector, type RedactionSettings } from '../../config/redaction.js';
import { BYTES, charAt, matches } from './chars.js';
import type { Use } from './findings.js';

const HASH_DIGITS = 16;
const BASE64_BYTES_PER_CHARACTER = 3 / 4;

// Narrow, so that nothing sensitive can pass for a marker.
const MEDIA_TYPE = '(?:image|audio|video|text|font|application)/[a-z](?:[a-z.+-]|\\d{1,3}(?!\\d)){0,72}';
const NAME = `(?:${DETECTORS.join('|')})`;
const MARKERS = new RegExp(
  `\\[(?:REDACTED:(?:${NAME}|reasoning)|HASH:${NAME}:[\\da-f]{${HASH_DIGITS}}|` +
    `BLOB:(?:${MEDIA_TYPE}|binary) \\d{1,10} bytes|TRUNCATED)\\]`,
  'g',
);
const MARKER = new RegExp(MARKERS.source, 'y');
const WHOLE_MEDIA_TYPE = new RegExp(`^${MEDIA_TYPE}$`);
const MASKS = new Map(DETECTORS.map((detector) => [detector, `[REDACTED:${detector}]`]));

export const REASONING_MARKER = '[REDACTED:reasoning]';
export const TRUNCATED_MARKER = '[TRUNCATED]';

export const blobMarker = (mediaType: string, bytes: number): string =>
  `[BLOB:${WHOLE_MEDIA_TYPE.test(mediaType) ? mediaType : 'binary'} ${bytes} bytes]`;

export const decodedSize = (base64Digits: number): number => Math.floor(base64Digits * BASE64_BYTES_PER_CHARACTER);

/** A key that was itself masked says nothing by the words in its marker. */
export const withoutMarkers = (name: string): string => (name.includes('[') ? name.replace(MARKERS, ' x ') : name);

/** The end of the marker whose `[` is at `at`, or 0. */
export const markerEnd = (text: string, at: number): number =>
  charAt(text, at) === '[' && matches(MARKER, text, at) ? MARKER.lastIndex : 0;

const digitsOnly = (text: string): string => text.replace(/\D/g, '');
const alphanumeric = (text: string): string => text.replace(/\W/g, '').toUpperCase();
const lowerCase = (text: string): string => text.toLowerCase();

/** Ways of writing one value get one hash. */
const CANONICAL: Partial<Record<Detector, (text: string) => string>> = {
  email: lowerCase,
  ip: lowerCase,
  card: digitsOnly,
  ssn: alphanumeric,
  phone: digitsOnly,
  iban: alphanumeric,
};

/** The stand-in for what a detector found, or undefined if that detector is off. */
export type Masker = (detector: Detector, use: Use, value: string) => string | undefined;

export function createMasker(actions: RedactionSettings['detectors'], hashKey: Uint8Array): Masker {
  return (detector, use, value) => {
    const action = actions[detector];
    if (action === 'off') return undefined;
    if (action === 'mask' && use !== 'identity') return MASKS.get(detector);
    const bytes = Buffer.from(value, BYTES);
    const canonical = CANONICAL[detector]?.(bytes.toString()) ?? bytes;
    return `[HASH:${detector}:${createHmac('sha256', hashKey).update(canonical).digest('hex').slice(0, HASH_DIGITS)}]`;
  };
}
