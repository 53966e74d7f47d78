// The stored form of some observations of one trace: a row of entries, each of which begins with a code.
//
//   resource      a size, the hash of the scope's name, and the resource's attributes. It holds until the next one
//   observation   a header. The attributes up to the next observation or resource are its own
//   attribute     a size, and the AnyValue as it arrived. The code is `firstAttribute` plus the attribute's number
//   repeat        how far back an attribute with the same value lies. The code is that one's plus `repeat`

export const CODE = { resource: 2, observation: 3, firstAttribute: 4, repeat: 0x80 } as const;
/** Where things lie in the header of an observation. Times are OTLP's nanoseconds. */
export const HEADER = { flags: 0, id: 1, parent: 9, start: 17, end: 25, size: 33 } as const;
/**
 * An observation that is `void` was stored before, and stays only for the values that later ones repeat. One that is
 * `held` is not counted until its trace is next assembled whole. The two highest bits are one of `PARENT`.
 */
export const FLAG = { source: 0b11, failed: 4, hasContent: 8, void: 16, held: 32 } as const;
export const PARENT_SHIFT = 6;

/** A size is one byte below this, or else this and four more. */
export const LONG_SIZE = 0xff;
export const LONG_SIZE_BYTES = 5;
export const DISTANCE_BYTES = 2;
export const MAX_DISTANCE = 0xffff;
export const SCOPE_HASH_BYTES = 4;

const { observation: OBSERVATION, repeat: REPEAT } = CODE;

/** Steps through the entries. A repeat reads as the attribute that it stands for. */
export class Entries {
  code = 0;
  /** Where the entry's payload lies. */
  start = 0;
  end = 0;

  constructor(
    private readonly view: DataView,
    private position: number,
    private readonly limit: number,
  ) {}

  next(): boolean {
    const { position, view } = this;
    if (position >= this.limit) return false;
    const code = view.getUint8(position);
    this.code = code & ~REPEAT;
    if (code >= REPEAT) {
      this.readSize(position - view.getUint16(position + 1, true) + 1);
      this.position = position + 1 + DISTANCE_BYTES;
      return true;
    }
    if (code === OBSERVATION) {
      this.start = position + 1;
      this.end = this.start + HEADER.size;
    } else this.readSize(position + 1);
    this.position = this.end;
    return true;
  }

  private readSize(at: number): void {
    const size = this.view.getUint8(at);
    this.start = at + (size === LONG_SIZE ? LONG_SIZE_BYTES : 1);
    this.end = this.start + (size === LONG_SIZE ? this.view.getInt32(at + 1, true) : size);
  }
}
