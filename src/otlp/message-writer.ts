import { Writer } from './wire.js';

const TIME_BYTES = 8;

/** For the requests that the collector writes itself, which are few. */
export class MessageWriter extends Writer {
  time(tag: number, micros: number): void {
    this.varint(tag);
    this.reserve(TIME_BYTES);
    this.length = this.bytes.writeBigUInt64LE(BigInt(micros) * 1000n, this.length);
  }

  nested(tag: number, write: () => void): void {
    const mark = this.open(tag);
    write();
    this.close(mark);
  }
}
