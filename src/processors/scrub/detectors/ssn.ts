import { HYPHEN, peek } from '../ascii.js';
import { type Passage, wordsBefore } from './passage.js';

const SHAPE = /^\d{3}([ .-]?)\d\d\1\d{4}(?![a-zA-Z\d]|[.-]\d)/;
const NEVER_ISSUED = /^(?:000|666|9)|-00-|0000$/;
const CONTEXT = /\b(?:ssns?|ss ?#|social(?: security)?|tax ?(?:payer )?id|i?tin)\b\D{0,32}$/;

/** At a number, of which `text` is the start. Only the form with hyphens speaks for itself. */
export function findSsn(passage: Passage, start: number, text: string): number {
  const [written, separator] = SHAPE.exec(text) ?? [];
  if (written === undefined) return 0;
  const hint = passage.hintAt(start);
  const isEvident = separator === '-' && !NEVER_ISSUED.test(written) && peek(passage, start - 1) !== HYPHEN;
  if ((isEvident && hint !== 'technical') || hint === 'ssn' || CONTEXT.test(wordsBefore(passage, start))) {
    return passage.redact('ssn', start, start + written.length);
  }
  return 0;
}
