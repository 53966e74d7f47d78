// A digest is the stored form of some reports of one trace: a row of entries, each of which begins with a code.
//
//   trace       the trace's id. It holds, as an origin does, for the reports that follow it
//   origin      a size, the hash of the scope's name, and the resource's attributes
//   report      a head. The attributes up to the next report, origin or trace are the report's
//   attribute   a size, and the AnyValue as it arrived. The code is `firstAttribute` plus its number
//   repeat      how far back an attribute with the same value lies. The code is that one's plus `repeat`
import { TRACE_ID_BYTES } from '../../otlp/fields.js';

export const CODE = { trace: 1, origin: 2, report: 3, firstAttribute: 4, repeat: 0x80 } as const;
/** Where things lie in the head of a report. Times are OTLP's nanoseconds. */
export const HEAD = { flags: 0, id: 1, parent: 9, start: 17, end: 25, size: 33 } as const;
/** A report that is `void` was stored before, and stays only for the values that later ones repeat. */
export const FLAG = { source: 0b11, failed: 4, hasContent: 8, void: 16 } as const;

/** A size is one byte below this, or else this and four more. */
export const LONG_SIZE = 0xff;
export const LONG_SIZE_BYTES = 5;
export const DISTANCE_BYTES = 2;
export const MAX_DISTANCE = 0xffff;
export const SCOPE_HASH_BYTES = 4;

const { trace: TRACE, report: REPORT, repeat: REPEAT } = CODE;

/** Steps through the entries of a digest. A repeat reads as the attribute that it stands for. */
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
    if (code === REPORT || code === TRACE) {
      this.start = position + 1;
      this.end = this.start + (code === TRACE ? TRACE_ID_BYTES : HEAD.size);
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
