import type { KeyRule } from './key-rules.js';
import type { Message } from './message.js';

/** Where a part comes from. */
export const PROVENANCE = {
  /** The sender's field holds one clean key and one value, so it can be copied whole. */
  verbatim: 0,
  /** The sender's, but it must be written anew. */
  sent: 1,
  /** Added by a dialect, from what the sender wrote. */
  derived: 2,
  /** Added in our own words, so there is nothing to scrub. */
  own: 3,
} as const;
export type Provenance = (typeof PROVENANCE)[keyof typeof PROVENANCE];

/**
 * A field of a message that needs a decision, mostly an attribute. It only says where things lie: nothing is decoded
 * until someone asks. The next record reuses it.
 */
export class Part {
  /** One of `FIELD`. An `unknown` one is left out. */
  kind = 0;
  tag = 0;
  /** The bounds of the sender's field. A part that was added has none. */
  from = 0;
  to = 0;
  /** The bounds in `bytes` of an attribute's AnyValue, or of another field's payload. */
  start = 0;
  end = 0;
  provenance: Provenance = PROVENANCE.sent;
  child: Message | undefined;
  next: Part | undefined;

  constructor(
    public bytes: Buffer,
    /** For what is no attribute, that of the empty key. */
    public key: KeyRule,
  ) {}

  get isSent(): boolean {
    return this.provenance <= PROVENANCE.sent;
  }
}
