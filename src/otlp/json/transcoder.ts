import { isJsonObject, type JsonObject } from '../../exact-json.js';
import { ANY_VALUE } from '../fields.js';
import { MAX_MESSAGE_DEPTH } from '../schema.js';
import { Writer } from '../wire.js';
import { type FieldPlan, looseName, type MessagePlan } from './plan.js';

/** Up to here a loop beats the fixed cost of a native write. */
const SHORT_TEXT = 48;
const MAX_SCALAR_BYTES = 10;
const MAX_ID_DIGITS = 32;
/** No id has this length, so the boundary leaves out the one record and tells the sender. */
const INVALID_ID = Buffer.of(0xff);
const TWO_TO_32 = 2 ** 32;
const FIXED64 = new DataView(new ArrayBuffer(8));
const BASE64 = /^[\w+/-]*={0,2}$/;
const DECIMAL = /^(-?\d{1,40})(?:\.(\d{1,40}))?(?:e([+-]?\d{1,3}))?$/i;
const DIGITS = /^\d{1,20}$/;

const HEX_DIGITS = Int8Array.from({ length: 128 }, (_, code) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(code).toLowerCase()),
);

/** A value of the wrong type. Its path is made of the schema's names, so it quotes nothing that was sent. */
export class Mismatch extends Error {
  path = '';
}

/** JSON.parse has rounded a 64-bit integer that was written as a bare number. */
export class Rounded extends Error {}

/** Writes parsed OTLP JSON as protobuf. */
export class Transcoder extends Writer {
  constructor(
    capacity: number,
    /** How the JSON text was decoded, and so how its strings turn back into UTF-8. */
    protected encoding: 'latin1' | 'utf8',
    protected readonly longNumbersAreQuoted: boolean,
  ) {
    super(capacity);
  }

  message(plan: MessagePlan, message: JsonObject, depth: number): void {
    for (const name in message) {
      const value = message[name];
      const field = plan.get(name) ?? plan.get(looseName(name));
      if (field === undefined || value === null) continue;
      try {
        if (field.repeated) this.list(field, value, depth);
        else this.value(field, value, depth);
      } catch (error) {
        if (error instanceof Mismatch) error.path = `.${name.slice(0, 40)}${error.path}`;
        throw error;
      }
    }
  }

  protected list(field: FieldPlan, items: unknown, depth: number, firstIndex = 0): void {
    if (!Array.isArray(items)) throw new Mismatch('an array');
    if (items.length === 0) return;
    const mark = field.packed ? this.open(field.tag) : 0;
    let index = 0;
    try {
      for (; index < items.length; index++) {
        if (field.packed) this.numeric(field, items[index]);
        else this.value(field, items[index] ?? {}, depth);
      }
    } catch (error) {
      if (error instanceof Mismatch) error.path = `[${firstIndex + index}]${error.path}`;
      throw error;
    }
    if (field.packed) this.close(mark);
  }

  private value(field: FieldPlan, value: unknown, depth: number): void {
    const { kind, tag } = field;
    if (kind === 'message') {
      if (!isJsonObject(value)) throw new Mismatch('an object');
      const mark = this.open(tag, field.lastSize);
      // What is cut here is still too deep for the boundary, which refuses it.
      if (depth < MAX_MESSAGE_DEPTH) this.message(field.fields, value, depth + 1);
      field.lastSize = this.length - mark - 1;
      this.close(mark);
    } else if (!field.keepsDefault && (value === 0 || value === '' || value === false)) {
      // Protobuf leaves defaults out.
    } else if (kind === 'string') this.string(tag, value);
    else if (kind === 'id') this.id(tag, value);
    else if (kind === 'bytes') this.delimited(tag, decodeBase64(value));
    else if (kind === 'int64' && Math.abs(Number(value)) > 2 ** 63) {
      // JavaScript's SDK calls every whole number an integer, 1e21 too.
      this.double(ANY_VALUE.double, Number(value));
    } else {
      this.varint(tag);
      this.numeric(field, value);
    }
  }

  private string(tag: number, text: unknown): void {
    if (typeof text !== 'string') throw new Mismatch('a string');
    if (this.encoding === 'utf8') {
      this.text(tag, text);
      return;
    }
    const size = text.length;
    this.open(tag, size);
    this.reserve(size);
    const { bytes, length } = this;
    if (size > SHORT_TEXT) bytes.write(text, length, size, 'latin1');
    else for (let index = 0; index < size; index++) bytes[length + index] = text.charCodeAt(index);
    this.length += size;
  }

  private id(tag: number, hex: unknown): void {
    const start = this.length;
    if (typeof hex === 'string' && hex.length <= MAX_ID_DIGITS && hex.length % 2 === 0) {
      this.open(tag, hex.length / 2);
      this.reserve(hex.length / 2);
      let all = 0;
      for (let at = 0; at < hex.length; at += 2) {
        const byte = ((HEX_DIGITS[hex.charCodeAt(at)] ?? -1) << 4) | (HEX_DIGITS[hex.charCodeAt(at + 1)] ?? -1);
        all |= byte;
        this.bytes[this.length++] = byte;
      }
      if (all >= 0) return;
    }
    this.length = start;
    this.delimited(tag, INVALID_ID);
  }

  /** Writes a number, a truth value or an enum, without a tag. */
  private numeric({ kind, enumValues }: FieldPlan, value: unknown): void {
    this.reserve(MAX_SCALAR_BYTES);
    switch (kind) {
      case 'double':
        this.length = this.bytes.writeDoubleLE(toDouble(value), this.length);
        break;
      case 'bool':
        if (typeof value !== 'boolean') throw new Mismatch('true or false');
        this.varint(Number(value));
        break;
      case 'enum':
        // A name from a later version of the protocol counts as unspecified.
        this.varint(toInt32(isName(value) ? (enumValues.get(value.toUpperCase()) ?? 0) : value, 0));
        break;
      case 'uint32':
        this.varint(toInt32(value, 0));
        break;
      case 'sint32': {
        const number = toInt32(value, -TWO_TO_32 / 2);
        this.varint(((number << 1) ^ (number >> 31)) >>> 0);
        break;
      }
      case 'fixed32':
        this.length = this.bytes.writeUInt32LE(toInt32(value, 0), this.length);
        break;
      case 'fixed64':
      case 'sfixed64':
        FIXED64.setBigUint64(0, this.toInt64(value, kind === 'sfixed64'), true);
        this.copyViewed(FIXED64, 0, FIXED64.byteLength);
        break;
      default:
        this.varint64(value, kind === 'int64');
    }
  }

  private varint64(value: unknown, signed: boolean): void {
    const number = typeof value === 'string' && DIGITS.test(value) ? Number(value) : value;
    if (typeof number === 'number' && number >= 0 && Number.isSafeInteger(number)) {
      this.varint(number);
      return;
    }
    let rest = this.toInt64(value, signed);
    for (; rest > 0x7fn; rest >>= 7n) this.bytes[this.length++] = Number(rest & 0x7fn) | 0x80;
    this.bytes[this.length++] = Number(rest);
  }

  /** The value's 64 bits, as an unsigned number. */
  private toInt64(value: unknown, signed: boolean): bigint {
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER && !this.longNumbersAreQuoted) {
      throw new Rounded();
    }
    const integer = typeof value === 'string' || typeof value === 'number' ? toInteger(String(value)) : undefined;
    if (integer === undefined || integer !== (signed ? BigInt.asIntN(64, integer) : BigInt.asUintN(64, integer))) {
      throw new Mismatch(`a whole number of 64 bits${signed ? '' : ', not negative'}`);
    }
    return BigInt.asUintN(64, integer);
  }
}

const isName = (value: unknown): value is string => typeof value === 'string' && /^[a-z]\w*$/i.test(value);

/** Exact for every way to write a whole number, such as `1.7e18`. */
function toInteger(text: string): bigint | undefined {
  if (DIGITS.test(text)) return BigInt(text);
  const [, whole, fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const digits = BigInt(whole + fraction);
  const shift = Number(exponent) - fraction.length;
  const scale = 10n ** BigInt(Math.abs(shift));
  if (shift >= 0) return digits * scale;
  return digits % scale === 0n ? digits / scale : undefined;
}

function toInt32(value: unknown, least: number): number {
  const number = typeof value === 'string' && DECIMAL.test(value) ? Number(value) : value;
  if (typeof number === 'number' && Number.isInteger(number) && number >= least && number < least + TWO_TO_32) {
    return number;
  }
  throw new Mismatch('a whole number of 32 bits');
}

function toDouble(value: unknown): number {
  if (typeof value === 'number') return value;
  const number = typeof value === 'string' && value.trim() !== '' ? Number(value) : Number.NaN;
  if (Number.isNaN(number) && value !== 'NaN') throw new Mismatch('a number');
  return number;
}

function decodeBase64(value: unknown): Buffer {
  if (typeof value === 'string' && BASE64.test(value)) return Buffer.from(value, 'base64');
  throw new Mismatch('base64 text');
}
