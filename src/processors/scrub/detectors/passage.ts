import type { Detector } from '../../../config/redaction.js';
import { oneOf } from '../chars.js';
import type { Finding, Use } from '../findings.js';
import type { Hint } from '../keys/names.js';
import { type LabelKind, labelPattern } from '../labels.js';

/**
 * A byte string with its escapes taken off, as a detector sees it. A detector is called at a place where its kind could
 * stand (see scan/stops.ts), and returns where scanning goes on, or 0 if it found nothing. It reads a bounded stretch,
 * or one that is not read again, so that time stays linear.
 */
export interface Passage {
  readonly text: string;
  readonly use: Use;
  /** How far each unbounded search has come. */
  readonly done: { word: number; yaml: number; reasoning: number };
  /** What the key of the value at `at` says of it. */
  hintAt(at: number): Hint;
  /** Masks or hashes, as the detector is set to. Returns `end`. */
  redact(detector: Detector, start: number, end: number): number;
  /** Returns `end`. */
  replace(finding: Finding, start: number, end: number, text: string): number;
}

/** What may stand between the words of one context. A digit, a bracket of JSON or a marker ends the context. */
export const GAP = '[^a-z\\d"[\\]{}\\x80-\\xff]';
/** A word with letters beyond ASCII, or a few words of a script that has no spaces. */
const FOREIGN_WORD = '(?<![a-z\\x80-\\xff])[a-z]{0,8}[\\x80-\\xff]{2,30}[a-z]{0,8}';

/** A sticky expression that matches after `label` and at most `count` of the `fillers`. It is read from right to left. */
export const after = (label: string, fillers = '', count = 0): RegExp =>
  new RegExp(`(?<=${label}(?:${GAP}{1,3}(?:${fillers})){0,${count}}${GAP}{0,8}"?)`, 'iy');

/** The same for labels in any language. They may have an ending, and any foreign word counts as a filler. */
export const afterLabel = (kind: LabelKind, fillers: string, count: number): RegExp =>
  after(`${labelPattern(kind)}(?:(?![\\x80-\\xbf])[\\x80-\\xff]{2,24})?`, `${fillers}|${FOREIGN_WORD}`, count);

/** Words between a label and its number, in languages that are written in ASCII. */
export const NUMBER_FILLERS =
  oneOf(`numbers? no nr nro num numero numara numaram nummer nomor card id is was at on to my me us his her their our
  back changed ist lautet est le es el de do da di mi meu saya adalah la`);
