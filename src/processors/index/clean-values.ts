// Most values and names are short, have nothing to scrub, and repeat from span to span. These caches know them again by
// their bytes.
import { ByteTable, createByteMemo } from '../../otlp/byte-memo.js';
import { ANY_VALUE } from '../../otlp/fields.js';
import { hasShape, isIssuedId } from '../capture/shapes.js';
import { describeName, type NameEntry, SHAPE, type Shape } from '../recognise/catalogue.js';
import type { Scrubber } from '../scrub/scrubber.js';
import type { KeyRule } from './key-rules.js';
import type { Part } from './part.js';

const MAX_VALUE_BYTES = 128;
const MAX_NAME_BYTES = 256;
const CACHED = 2048;
/** Under a key whose values keep being new, only this many of each round are looked up. */
const TRIED = 32;
const ROUND = 256;
const SHAPES = Object.keys(SHAPE).length;

/** A value with findings is not clean, so it is scrubbed again when it is written, and counted then. */
const uncounted = (): void => {};

export interface Name {
  readonly entry: NameEntry;
  /** Whether it is short and has nothing to scrub, where it is no content. */
  readonly isClean: boolean;
}

export class CleanValues {
  readonly nameAt: (bytes: Buffer, start: number, end: number) => Name;
  /** The answer is the key under which the value is clean, since two keys may have one serial. */
  private readonly values = new ByteTable<KeyRule | undefined>(CACHED, MAX_VALUE_BYTES);

  constructor(
    private readonly scrubber: Scrubber,
    /** Whether the user has listed keys, words or patterns to redact, which any id may match. */
    private readonly hasCustomRules: boolean,
  ) {
    this.nameAt = createByteMemo(
      (bytes, start, end) => ({
        entry: describeName(bytes.toString('utf8', start, end)),
        isClean: end - start <= MAX_NAME_BYTES && !scrubber.text(bytes, start, end, 'metadata', uncounted),
      }),
      CACHED,
      MAX_NAME_BYTES,
    );
  }

  /** Whether the value is short, has this shape, and has nothing to scrub. The shape `none` stands for content. */
  has(attribute: Part, view: DataView, shape: Shape): boolean {
    const { key, bytes, start, end } = attribute;
    if (end - start > MAX_VALUE_BYTES) return false;
    // Counts and most ids hardly repeat, and would only crowd the table.
    key.newValues = (key.newValues + 1) % ROUND;
    if (key.newValues > TRIED || bytes[start] === ANY_VALUE.int) return this.check(attribute, shape);
    const { values } = this;
    const salt = key.serial * SHAPES + shape;
    if (values.has(view, start, end, salt)) {
      key.newValues = 0;
      return values.answer === key;
    }
    const isClean = this.check(attribute, shape);
    values.add(view, start, end, salt, isClean ? key : undefined);
    return isClean;
  }

  private check(attribute: Part, shape: Shape): boolean {
    const { key, bytes, start, end } = attribute;
    if (shape === SHAPE.id && !this.hasCustomRules && isIssuedId(attribute)) return true;
    const isContent = shape === SHAPE.none;
    if (!isContent && !hasShape(attribute, shape)) return false;
    return this.scrubber.value(bytes, start, end, key.traits, isContent ? 'content' : key.use, uncounted) === undefined;
  }
}
