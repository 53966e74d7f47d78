import { isUtf8 } from 'node:buffer';
import { BYTES, toByteString } from './chars.js';
import type { Findings, Use } from './findings.js';
import type { Hint } from './keys/names.js';
import { TRUNCATED_MARKER } from './markers.js';
import type { Rules } from './rules.js';
import { applyEdits } from './scan/edits.js';
import { Reader } from './scan/reader.js';
import { truncate } from './truncate.js';

/** Up to here a loop beats the fixed cost of a native check. */
const SHORT_TEXT_BYTES = 96;
const FIRST_NON_ASCII = 0x80;
const MAX_ROUNDS = 8;

function isValidUtf8(bytes: Buffer, start: number, end: number): boolean {
  let at = start;
  if (end - start <= SHORT_TEXT_BYTES) while (at < end && (bytes[at] as number) < FIRST_NON_ASCII) at++;
  return at === end || isUtf8(bytes.subarray(start, end));
}

/** Each method returns a byte string, or undefined when nothing changed. */
export class TextScrubber {
  private readonly reader: Reader;

  constructor(private readonly rules: Rules) {
    this.reader = new Reader(rules);
  }

  /** Repairs invalid UTF-8 first. */
  scrubUtf8(bytes: Buffer, start: number, end: number, use: Use, hint: Hint, findings: Findings): string | undefined {
    if (isValidUtf8(bytes, start, end)) return this.scrub(bytes.toString(BYTES, start, end), use, hint, findings);
    findings('utf8');
    const repaired = toByteString(bytes.toString('utf8', start, end));
    return this.scrub(repaired, use, hint, findings) ?? repaired;
  }

  /** An edit or a cut can change how its surroundings read, so this goes on until a further run would do nothing. */
  scrub(original: string, use: Use, hint: Hint, findings: Findings): string | undefined {
    const limit = this.rules.maxValueBytes;
    let text = original;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const edits = this.reader.readWhole(text, use, hint);
      if (edits === undefined) break;
      if (edits.length > 0) {
        for (const edit of edits) findings(edit.finding);
        text = applyEdits(text, edits);
        if (text.length <= limit && edits.every((edit) => edit.isFinal)) return text;
      } else if (text.length > limit) {
        findings('truncated');
        text = truncate(text, limit);
      } else return round === 0 ? undefined : text;
    }
    findings('truncated');
    // In quotes, since it may stand for JSON.
    return `"${TRUNCATED_MARKER}"`;
  }
}
