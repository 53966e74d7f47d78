import { isUtf8 } from 'node:buffer';

import { FIRST_NON_ASCII } from './ascii.js';
import { applyEdits, type Edit } from './edits.js';
import { sourceFor } from './escapes.js';
import { type Findings, TooComplex, type Use } from './findings.js';
import type { Hint } from './keys.js';
import { Level } from './level.js';
import { TRUNCATED_MARKER } from './markers.js';
import type { Policy } from './policy.js';
import { truncate } from './truncate.js';

/** Up to here a loop beats the fixed cost of a native check. */
const SHORT_TEXT_BYTES = 96;
const MAX_ROUNDS = 8;
const SPARE_BYTES = 1 << 16;

function isValidUtf8(bytes: Buffer, start: number, end: number): boolean {
  if (end - start <= SHORT_TEXT_BYTES) {
    let bits = 0;
    for (let at = start; at < end; at++) bits |= bytes[at] as number;
    if (bits < FIRST_NON_ASCII) return true;
  }
  return isUtf8(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start));
}

/** Each method returns undefined when nothing changed, and otherwise bytes that are good until the next call. */
export class TextScrubber {
  private readonly top: Level;
  private readonly spare = Buffer.allocUnsafeSlow(SPARE_BYTES);

  constructor(private readonly policy: Policy) {
    this.top = new Level(policy);
  }

  text(bytes: Buffer, start: number, end: number, use: Use, hint: Hint, findings: Findings): Buffer | undefined {
    if (isValidUtf8(bytes, start, end)) return this.bytes(bytes, start, end, use, hint, findings);
    findings('utf8');
    const repaired = Buffer.from(bytes.toString('utf8', start, end));
    return this.bytes(repaired, 0, repaired.length, use, hint, findings) ?? repaired;
  }

  /** An edit or a cut can change how its surroundings read, so this goes on until a further run would do nothing. */
  bytes(
    bytes: Buffer,
    start: number,
    end: number,
    use: Use,
    hint: Hint,
    findings: Findings,
    round = 0,
  ): Buffer | undefined {
    const limit = this.policy.maxValueBytes;
    const edits = round < MAX_ROUNDS ? this.scan(bytes, start, end, use, hint) : 'too complex';
    if (edits === undefined && end - start <= limit) return undefined;
    if (edits === 'too complex') {
      findings('truncated');
      // In quotes, since it may stand for JSON.
      return Buffer.from(`"${TRUNCATED_MARKER}"`);
    }
    let result: Buffer;
    if (edits === undefined) {
      findings('truncated');
      result = truncate(bytes.subarray(start, end), limit);
    } else {
      for (const edit of edits) findings(edit.finding);
      result = applyEdits(bytes, start, end, edits, round === 0 ? this.spare : undefined);
      if (result.length <= limit && edits.every((edit) => edit.settled)) return result;
    }
    return this.bytes(result, 0, result.length, use, hint, findings, round + 1) ?? result;
  }

  private scan(bytes: Buffer, start: number, end: number, use: Use, hint: Hint): Edit[] | 'too complex' | undefined {
    try {
      return this.top.readWhole(sourceFor(bytes), start, end, use, hint);
    } catch (error) {
      if (error instanceof TooComplex) return 'too complex';
      throw error;
    }
  }
}
