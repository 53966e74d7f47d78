// Text nests: JSON in a string in a repr in a URL. Each level has its own scanner and its own room for decoding.

import type { Source } from '../../otlp/source.js';
import { nextAnchor } from './anchors.js';
import { OPEN_BRACKET } from './ascii.js';
import { type Edit, shifted } from './edits.js';
import { decode, type Encoding, encodeEdits, type Landmark } from './escapes.js';
import { TooComplex, type Use } from './findings.js';
import type { Hint } from './keys.js';
import type { Learnt } from './objects.js';
import type { Policy } from './policy.js';
import { HEAD_BYTES, headOf, LONG_TEXTS_BYTES, Recall, readingOf, SHORT_TEXTS_BYTES } from './recall.js';
import { LARGE_ROOM_BYTES, Room } from './room.js';
import { type Below, Scanner } from './scanner.js';
import { Shapes } from './shapes.js';

const MAX_LEVELS = 48;
/** All levels together may read a text this many times over, and a short text more often. */
const MAX_READINGS = 24;
const SPARE_READING_BYTES = 1 << 16;
/** Only the first levels keep room for a text of any allowed size. */
const ROOMY_LEVELS = 2;

interface Shared extends Learnt {
  bytesLeft: number;
  // Apart, so that a flood of ids does not push out the prompts.
  readonly short: Recall;
  readonly long: Recall;
  shapes: Shapes | undefined;
}

export class Level implements Below {
  private readonly scanner: Scanner;
  private next: Level | undefined;
  private readonly room: Room;

  constructor(
    private readonly policy: Policy,
    private readonly depth = 0,
    private readonly shared: Shared = {
      bytesLeft: 0,
      short: new Recall(SHORT_TEXTS_BYTES),
      long: new Recall(LONG_TEXTS_BYTES),
      messages: new Recall(LONG_TEXTS_BYTES),
      // A user's patterns may match anything, also between the slots.
      shapes: policy.custom === undefined ? new Shapes() : undefined,
    },
  ) {
    const below = (): Level => {
      this.next ??= new Level(policy, depth + 1, shared);
      return this.next;
    };
    this.scanner = new Scanner(policy, below, shared);
    this.room = new Room(depth <= ROOMY_LEVELS ? LARGE_ROOM_BYTES : undefined);
  }

  /** The edits that a whole text needs, in order, or undefined. */
  readWhole(source: Source, start: number, end: number, use: Use, hint: Hint): Edit[] | 'too complex' | undefined {
    const { shared } = this;
    shared.bytesLeft = (end - start) * MAX_READINGS + SPARE_READING_BYTES;
    try {
      // Short values are remembered by the caller, and lists item by item.
      const isRemembered = end - start >= HEAD_BYTES && source.bytes[start] !== OPEN_BRACKET;
      return isRemembered ? this.read(source, start, end, use, hint) : this.scan(source, start, end, use, hint);
    } catch (error) {
      if (!(error instanceof TooComplex)) throw error;
    }
    const { shapes } = shared;
    if (shapes === undefined) return 'too complex';
    // Shapes that nearly fit may have used up the readings, which is no fault of the text.
    shared.shapes = undefined;
    try {
      return this.readWhole(source, start, end, use, hint);
    } finally {
      shared.shapes = shapes;
    }
  }

  read(source: Source, start: number, end: number, use: Use, hint: Hint, encoding?: Encoding): Edit[] | undefined {
    const size = end - start;
    const isShort = size < HEAD_BYTES;
    if (isShort && this.isPlain(source, start, end)) return undefined;
    const recall = isShort ? this.shared.short : this.shared.long;
    const reading = readingOf(use, hint, encoding?.id);
    const head = headOf(source, start, end, size + reading);
    if (size > 0 && recall.find(head, reading, source, start, end) === size)
      return recall.answer && shifted(recall.answer, start);
    const edits = encoding
      ? this.scanEncoded(source, start, end, use, hint, encoding)
      : this.scan(source, start, end, use, hint);
    recall.keep(head, reading, source, start, end, edits && shifted(edits, 0 - start));
    return edits;
  }

  decode(source: Source, start: number, end: number, encoding: Encoding): Buffer {
    const target = this.room.take(end - start);
    return target.bytes.subarray(0, decode(encoding, source, start, end, target));
  }

  private isPlain(source: Source, start: number, end: number): boolean {
    return nextAnchor(source, start, end) === end && this.policy.custom === undefined;
  }

  private scanEncoded(
    source: Source,
    start: number,
    end: number,
    use: Use,
    hint: Hint,
    encoding: Encoding,
  ): Edit[] | undefined {
    const target = this.room.take(end - start);
    const landmarks: Landmark[] = [];
    const edits = this.scan(target, 0, decode(encoding, source, start, end, target, landmarks), use, hint);
    if (edits !== undefined) encodeEdits(encoding, source, start, end, edits, landmarks);
    return edits;
  }

  private scan(source: Source, start: number, end: number, use: Use, hint: Hint): Edit[] | undefined {
    this.shared.bytesLeft -= end - start;
    if (this.depth === MAX_LEVELS || this.shared.bytesLeft < 0) throw new TooComplex();
    return this.scanner.scan(source, start, end, use, hint);
  }
}
