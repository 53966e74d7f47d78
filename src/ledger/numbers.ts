// Lists of numbers as they are stored: little-endian doubles.
import { viewOf } from '../otlp/source.js';

export const NUMBER_BYTES = 8;

export function writeNumbers(view: DataView, start: number, numbers: ArrayLike<number>): void {
  for (let at = 0; at < numbers.length; at++) view.setFloat64(start + at * NUMBER_BYTES, numbers[at] as number, true);
}

export function packNumbers(numbers: ArrayLike<number>): Buffer {
  const bytes = Buffer.allocUnsafe(numbers.length * NUMBER_BYTES);
  writeNumbers(viewOf(bytes), 0, numbers);
  return bytes;
}

export function unpackNumbers(bytes: Buffer, start = 0, end = bytes.length): number[] {
  const view = viewOf(bytes);
  const numbers = new Array<number>((end - start) / NUMBER_BYTES);
  for (let at = 0; at < numbers.length; at++) numbers[at] = view.getFloat64(start + at * NUMBER_BYTES, true);
  return numbers;
}
