import { isUtf8 } from 'node:buffer';
import { partOf, type Source, sourceOf } from '../../otlp/source.js';
import { Writer } from '../../otlp/wire.js';
import { applyEdits, editedSize } from './edits.js';
import type { Findings, Use } from './findings.js';
import type { Hint } from './keys.js';
import { Level } from './level.js';
import { TRUNCATED_MARKER } from './markers.js';
import type { Policy } from './policy.js';
import { LARGE_ROOM_BYTES, Room } from './room.js';
import { isAscii } from './search.js';
import { truncate } from './truncate.js';

/** Up to here a loop beats the fixed cost of a native check. */
const SHORT_TEXT_BYTES = 96;
const MAX_ROUNDS = 8;
const NO_TAG = 0;

const isValidUtf8 = (source: Source, start: number, end: number): boolean =>
  (end - start <= SHORT_TEXT_BYTES && isAscii(source, start, end)) || isUtf8(partOf(source.view, start, end));

/** Each method returns undefined when nothing changed, and otherwise bytes that are good until the next call. */
export class TextScrubber {
  private readonly top: Level;
  /** Each round reads from one and writes to the other. */
  private readonly rooms = [new Room(LARGE_ROOM_BYTES), new Room(LARGE_ROOM_BYTES)] as const;
  private readonly header = new Writer();

  constructor(private readonly policy: Policy) {
    this.top = new Level(policy);
  }

  /** With a `tag`, the result is a whole protobuf field. */
  text(
    source: Source,
    start: number,
    end: number,
    use: Use,
    hint: Hint,
    findings: Findings,
    tag = NO_TAG,
  ): Buffer | undefined {
    if (isValidUtf8(source, start, end)) return this.bytes(source, start, end, use, hint, findings, tag);
    findings('utf8');
    const repaired = sourceOf(Buffer.from(source.bytes.toString('utf8', start, end)));
    return this.bytes(repaired, 0, repaired.bytes.length, use, hint, findings, tag) ?? framed(tag, repaired.bytes);
  }

  /** An edit or a cut can change how its surroundings read, so this goes on until a further run would do nothing. */
  bytes(
    source: Source,
    start: number,
    end: number,
    use: Use,
    hint: Hint,
    findings: Findings,
    tag = NO_TAG,
    round = 0,
  ): Buffer | undefined {
    const limit = this.policy.maxValueBytes;
    const edits = round < MAX_ROUNDS ? this.top.readWhole(source, start, end, use, hint) : 'too complex';
    if (edits === undefined && end - start <= limit) return undefined;
    if (edits === 'too complex') {
      findings('truncated');
      // In quotes, since it may stand for JSON.
      return framed(tag, Buffer.from(`"${TRUNCATED_MARKER}"`));
    }
    if (edits === undefined) {
      findings('truncated');
      const cut = truncate(source.bytes.subarray(start, end), limit);
      return this.bytes(sourceOf(cut), 0, cut.length, use, hint, findings, tag, round + 1) ?? framed(tag, cut);
    }
    let isSettled = true;
    for (const edit of edits) {
      findings(edit.finding);
      isSettled &&= edit.settled;
    }
    const { header } = this;
    const size = editedSize(end - start, edits);
    header.length = 0;
    if (tag !== NO_TAG) header.number(tag, size);
    const from = header.length;
    const target = this.rooms[round % 2 === 0 ? 0 : 1].take(from + size);
    for (let at = 0; at < from; at++) target.bytes[at] = header.bytes[at] as number;
    applyEdits(source, start, end, edits, target, from);
    const further =
      isSettled && size <= limit
        ? undefined
        : this.bytes(target, from, from + size, use, hint, findings, tag, round + 1);
    return further ?? Buffer.from(target.view.buffer, target.view.byteOffset, from + size);
  }
}

function framed(tag: number, text: Buffer): Buffer {
  if (tag === NO_TAG) return text;
  const out = new Writer();
  out.delimited(tag, text);
  return out.finish();
}
