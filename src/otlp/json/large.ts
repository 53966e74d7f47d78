// Parsed JSON takes several times the memory of its text, so a large request is parsed and converted a piece at a time.
import type { JsonObject } from '../../exact-json.js';
import { Refusal } from '../refusal.js';
import { CHARACTER, type Decoded, decodeJson, MAX_VALUES, parseJson, quoteLongNumbers, tooCrowded } from './parse.js';
import type { FieldPlan, MessagePlan } from './plan.js';
import { Mismatch, Transcoder } from './transcoder.js';

const PIECE_BYTES = 256 * 1024;
/** Far deeper than the transcoder reads. */
const MAX_INDEXED_DEPTH = 1000;
const { quote, comma, backslash, openBrace, openBracket, closeBrace, closeBracket } = CHARACTER;

/** An object or array that is longer than a piece. */
export class LargeJson {
  /** Its opening bracket, the commas between its pieces, and its closing bracket. */
  readonly cuts: number[];
  /** By the cut before it, each large member. It has its piece to itself. */
  readonly members = new Map<number, LargeJson>();

  constructor(
    readonly bytes: Buffer,
    readonly start: number,
  ) {
    this.cuts = [start];
  }

  get end(): number {
    return this.cuts.at(-1) as number;
  }

  get isArray(): boolean {
    return this.bytes[this.start] === openBracket;
  }

  /** Objects or arrays that together have its members, the large ones unparsed. */
  *pieces(quotesLongNumbers: boolean): Generator<Pick<Decoded, 'encoding'> & { readonly value: JsonObject }> {
    for (let index = 1; index < this.cuts.length; index++) {
      const [from, to] = this.cuts.slice(index - 1, index + 1) as [number, number];
      const member = this.members.get(from);
      const { text, encoding } = this.textOf(from, to, member);
      const value = parseJson(quotesLongNumbers ? quoteLongNumbers(text) : text, from) as Record<string, unknown>;
      if (member) value[Object.keys(value)[0] as string] = member;
      yield { value, encoding };
    }
  }

  /** The commas at its ends turn into brackets for a moment, which spares a huge string a copy. */
  private textOf(from: number, to: number, member: LargeJson | undefined): Decoded {
    const { bytes } = this;
    const [first, last] = [bytes[from] as number, bytes[to] as number];
    bytes[from] = bytes[this.start] as number;
    if (last === comma) bytes[to] = this.isArray ? closeBracket : closeBrace;
    const decoded = decodeJson(member ? member.leftOutOf(from, to + 1) : bytes.subarray(from, to + 1));
    bytes[from] = first;
    bytes[to] = last;
    return decoded;
  }

  /** The bytes around it, with an empty array in its place. */
  leftOutOf(from: number, to: number): Buffer {
    const { bytes, start, end } = this;
    return Buffer.concat([bytes.subarray(from, start), Buffer.from('[]'), bytes.subarray(end + 1, to)]);
  }
}

/** An object or array whose end has not been reached. */
interface Open {
  start: number;
  lastCut: number;
  lastComma: number;
  large: LargeJson | undefined;
}

function cut(bytes: Buffer, open: Open, at: number): LargeJson {
  open.large ??= new LargeJson(bytes, open.start);
  if (at > open.lastCut) open.large.cuts.push(at);
  open.lastCut = at;
  return open.large;
}

/** Finds the pieces of the first value in one pass. Undefined if it is not a large object or array. */
export function indexJson(bytes: Buffer): LargeJson | undefined {
  const stack: Open[] = [];
  let depth = 0;
  let values = 0;
  for (let at = 0; at < bytes.length; at++) {
    const code = bytes[at];
    if (code === quote) {
      for (at++; at < bytes.length && bytes[at] !== quote; at++) if (bytes[at] === backslash) at++;
    } else if (code === openBrace || code === openBracket) {
      if (depth++ < MAX_INDEXED_DEPTH) stack.push({ start: at, lastCut: at, lastComma: at, large: undefined });
      values++;
    } else if (code === comma) {
      const open = stack[depth - 1];
      if (open && at - open.lastCut > PIECE_BYTES) cut(bytes, open, at);
      if (open) open.lastComma = at;
      values++;
    } else if ((code === closeBrace || code === closeBracket) && depth-- <= MAX_INDEXED_DEPTH) {
      const open = stack.pop();
      const large = open && at - open.start > PIECE_BYTES ? cut(bytes, open, at) : undefined;
      const parent = stack.at(-1);
      if (parent === undefined) return large;
      if (large) cut(bytes, parent, parent.lastComma).members.set(parent.lastCut, large);
    }
    if (values > MAX_VALUES) throw tooCrowded();
  }
  if (depth > 0) throw new Refusal('malformed', 'the JSON is cut off');
  return undefined;
}

export class PiecewiseTranscoder extends Transcoder {
  override message(plan: MessagePlan, message: JsonObject | LargeJson, depth: number): void {
    if (!(message instanceof LargeJson)) {
      super.message(plan, message, depth);
      return;
    }
    if (message.isArray) throw new Mismatch('an object');
    for (const { value, encoding } of message.pieces(this.longNumbersAreQuoted)) {
      this.encoding = encoding;
      super.message(plan, value, depth);
    }
  }

  protected override list(field: FieldPlan, items: unknown, depth: number): void {
    if (!(items instanceof LargeJson)) {
      super.list(field, items, depth);
      return;
    }
    let index = 0;
    for (const { value, encoding } of items.pieces(this.longNumbersAreQuoted)) {
      this.encoding = encoding;
      super.list(field, value, depth, index);
      index += value.length as number;
    }
  }
}
