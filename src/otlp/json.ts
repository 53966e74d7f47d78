// OTLP JSON to protobuf and back.

import { isJsonObject, type JsonObject } from '../exact-json.js';
import { LARGE_REQUEST_BYTES, SIGNALS, type Signal } from './batch.js';
import { indexJson, type LargeJson, PiecewiseTranscoder } from './json/large.js';
import { decodeJson, parseJson, quoteLongNumbers } from './json/parse.js';
import { ID_FIELDS, looseName, type MessagePlan, planOf } from './json/plan.js';
import { Mismatch, Rounded, Transcoder } from './json/transcoder.js';
import { Refusal } from './refusal.js';
import { PROTOCOL, requestType } from './schema.js';

const BYTE_ORDER_MARK = Buffer.from('\ufeff');

interface Parsed {
  /** The signals that it has a key for, and whether it has any key. */
  readonly signals: readonly Signal[];
  readonly isEmpty: boolean;
  write(plan: MessagePlan, quotesLongNumbers: boolean): Buffer;
}

const notAnObject = (): Refusal => new Refusal('malformed', 'invalid OTLP JSON: a request must be an object');

function signalsIn(request: JsonObject): Signal[] {
  const names = new Set(Object.keys(request).map(looseName));
  return SIGNALS.filter((signal) => names.has(looseName(PROTOCOL[signal].groups)));
}

function parseWhole(bytes: Buffer): Parsed {
  const { text, encoding } = decodeJson(bytes);
  const request = /\S/.test(text) ? parseJson(text) : {};
  if (!isJsonObject(request)) throw notAnObject();
  return {
    signals: signalsIn(request),
    isEmpty: Object.keys(request).length === 0,
    write(plan, quotesLongNumbers) {
      const out = new Transcoder(text.length, encoding, quotesLongNumbers);
      out.message(plan, quotesLongNumbers ? (parseJson(quoteLongNumbers(text)) as JsonObject) : request, 0);
      return out.finish();
    },
  };
}

function parseInPieces(request: LargeJson): Parsed {
  const { bytes } = request;
  // Only white space may stand around it.
  parseJson(request.leftOutOf(0, bytes.length).toString('latin1'), request.end - request.start - 1);
  if (request.isArray) throw notAnObject();
  const signals = new Set<Signal>();
  for (const { value } of request.pieces(false)) for (const signal of signalsIn(value)) signals.add(signal);
  return {
    signals: [...signals],
    isEmpty: false,
    write(plan, quotesLongNumbers) {
      const out = new PiecewiseTranscoder(bytes.length, 'latin1', quotesLongNumbers);
      out.message(plan, request, 0);
      return out.finish();
    },
  };
}

function parse(body: Buffer): Parsed {
  const hasMark = body.subarray(0, BYTE_ORDER_MARK.length).equals(BYTE_ORDER_MARK);
  const bytes = hasMark ? body.subarray(BYTE_ORDER_MARK.length) : body;
  const large = bytes.length > LARGE_REQUEST_BYTES ? indexJson(bytes) : undefined;
  return large ? parseInPieces(large) : parseWhole(bytes);
}

function transcode(signal: Signal, parsed: Parsed, quotesLongNumbers = false): Buffer {
  try {
    return parsed.write(planOf(requestType(signal)), quotesLongNumbers);
  } catch (error) {
    if (error instanceof Rounded) return transcode(signal, parsed, true);
    if (!(error instanceof Mismatch)) throw error;
    throw new Refusal('malformed', `invalid OTLP JSON: ${error.path.slice(1, 300)} must be ${error.message}`);
  }
}

/** An export request in JSON, as protobuf. Throws a `Refusal` that names the field at fault. */
export function fromJson(signal: Signal, body: Buffer | string): Buffer {
  const parsed = parse(typeof body === 'string' ? Buffer.from(body) : body);
  const [other, ...more] = parsed.signals;
  if (other !== undefined && other !== signal && !more.includes(signal)) {
    throw new Refusal('malformed', `this request holds ${other}: send it to ${PROTOCOL[other].httpPath}`);
  }
  return transcode(signal, parsed);
}

/** The same for a request that does not say which signal it holds. Undefined when it is JSON, but not OTLP. */
export function fromJsonOfAnySignal(body: Buffer): { signal: Signal; bytes: Buffer }[] | undefined {
  const parsed = parse(body);
  const { signals, isEmpty } = parsed;
  if (signals.length === 0 && !isEmpty) return undefined;
  return signals.map((signal) => ({ signal, bytes: transcode(signal, parsed) }));
}

const BASE64_ID = new RegExp(`([{,]"(?:${ID_FIELDS.join('|')})":")([^"]+)`, 'g');

/** A protobuf export request as one line of OTLP JSON. */
export function toJson(signal: Signal, bytes: Buffer): string {
  const type = requestType(signal);
  const request = type.toObject(type.decode(bytes), { longs: String, bytes: String, json: true });
  return JSON.stringify(request).replace(
    BASE64_ID,
    (_, key: string, id: string) => key + Buffer.from(id, 'base64').toString('hex'),
  );
}
