// A request is encoded once, with marks where its ids and times lie. Each copy gets fresh ones written over the marks,
// which costs far less than encoding, so the load generator leaves the cores to the collector.
import { scatter } from './random.js';

const MARK_BYTES = 8;
const MARK_VALUE_DIGITS = 5;
const MAX_MARK_VALUE = 16 ** MARK_VALUE_DIGITS - 1;
const MARK = /~\^([tbdn])([0-9a-f]{5})/g;
const HEX_DIGITS = Buffer.from('0123456789abcdef');
const MILLISECOND_DIGITS = 13;

/** An id as text or as bytes; a time as decimal nanoseconds or as a 64-bit number. */
type MarkKind = 't' | 'b' | 'd' | 'n';

const mark = (kind: MarkKind, value: number): string =>
  `~^${kind}${Math.min(value, MAX_MARK_VALUE).toString(16).padStart(MARK_VALUE_DIGITS, '0')}`;

/** Stands for eight hex digits that differ in each copy. Marks with the same number get the same digits. */
export const idMark = (number: number): string => mark('t', number & MAX_MARK_VALUE);

/** Stands for nanoseconds since 1970, this long before the copy is made. */
export const timeMark = (agoMs: number): string => `${mark('d', agoMs)}00000000000`;

/** A hex id as protobuf holds it. Each sixteen digits that start with an `idMark` give way to that mark. */
export const binaryId = (id: string): Buffer =>
  Buffer.concat(
    (id.match(/.{16}/g) ?? []).map((digits) =>
      digits.startsWith('~^t')
        ? Buffer.from(digits.slice(0, MARK_BYTES).replace('^t', '^b'))
        : Buffer.from(digits, 'hex'),
    ),
  );

/** A `timeMark` as the number whose fixed64 encoding is a mark. */
export const binaryTime = (time: string): string => Buffer.from(time.replace('^d', '^n')).readBigUInt64LE().toString();

/** What a copy gets in place of each mark. */
export interface Filling {
  /** For the `idMark` of this number. Different serial numbers give different ids. */
  serial(number: number): number;
  /** For the `timeMark` of this value, in milliseconds since 1970. Protobuf keeps the microseconds. */
  timeMs(value: number): number;
}

/** One serial number for all ids, and times that count back from `nowMs`. */
export const fillingAt = (serial: number, nowMs: number): Filling => ({
  serial: () => serial,
  timeMs: (agoMs) => nowMs - agoMs,
});

/** Makes a copy. */
export type Template = (filling: Filling) => Buffer;

export function compileTemplate(encoded: Buffer): Template {
  const marks = Array.from(encoded.toString('latin1').matchAll(MARK), (match) => ({
    at: match.index,
    kind: match[1] as MarkKind,
    value: Number.parseInt(match[2] as string, 16),
  }));
  return ({ serial, timeMs }) => {
    const copy = Buffer.from(encoded);
    for (const { at, kind, value } of marks) {
      if (kind === 'n') copy.writeBigUInt64LE(BigInt(Math.round(timeMs(value) * 1000)) * 1000n, at);
      else if (kind === 'd') copy.write(String(timeMs(value)), at, MILLISECOND_DIGITS, 'latin1');
      else writeId(copy, at, kind, scatter(serial(value) + scatter(value)), value);
    }
    return copy;
  };
}

function writeId(copy: Buffer, at: number, kind: 't' | 'b', fresh: number, number: number): void {
  if (kind === 't') {
    for (let digit = 0; digit < MARK_BYTES; digit++)
      copy[at + digit] = HEX_DIGITS[(fresh >>> (4 * digit)) & 15] as number;
    return;
  }
  copy.writeUInt32LE(fresh, at);
  copy.writeUInt32LE(scatter(fresh ^ number), at + 4);
}
