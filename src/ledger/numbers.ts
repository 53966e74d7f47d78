// Lists of numbers as they are stored: little-endian doubles.
import { viewOf } from '../otlp/byte-memo.js';

const NUMBER_BYTES = 8;

export function packNumbers(numbers: ArrayLike<number>): Buffer {
  const bytes = Buffer.allocUnsafe(numbers.length * NUMBER_BYTES);
  const view = viewOf(bytes);
  for (let at = 0; at < numbers.length; at++) view.setFloat64(at * NUMBER_BYTES, numbers[at] as number, true);
  return bytes;
}

export function unpackNumbers(bytes: Buffer): number[] {
  const view = viewOf(bytes);
  const numbers = new Array<number>(bytes.length / NUMBER_BYTES);
  for (let at = 0; at < numbers.length; at++) numbers[at] = view.getFloat64(at * NUMBER_BYTES, true);
  return numbers;
}
