// OTLP JSON to protobuf and back.
import { SIGNALS, type Signal } from './batch.js';
import { isJsonObject, type JsonObject, parseJson } from './json/parse.js';
import { ID_FIELDS, looseName, planOf } from './json/plan.js';
import { Mismatch, Rounded, Transcoder } from './json/transcoder.js';
import { Refusal } from './refusal.js';
import { PROTOCOL, requestType } from './schema.js';

const BYTE_ORDER_MARK = Buffer.from('\ufeff');
/** Behind an even number of backslashes the `u` is a letter, as in JSON that is itself the text of a string. */
const NON_ASCII_ESCAPE = /\\u(?!00[0-7])(?<=[^\\](?:\\\\)*\\u)/;
/** A key and the long number or array of numbers after it. Inside a string that quote would have a backslash. */
const LONG_NUMBERS = /(\w"\s*:\s*)(-?\d[\d.eE+-]{15,}|\[[\d\s,]+\])/g;

interface Parsed {
  readonly text: string;
  readonly encoding: 'latin1' | 'utf8';
  readonly request: JsonObject;
}

function parse(body: Buffer): Parsed {
  const start = body.subarray(0, BYTE_ORDER_MARK.length).equals(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0;
  // Read as latin1, UTF-8 passes through JSON.parse byte for byte and is never decoded or encoded. Only an escape
  // such as \u00e9 could not be told from a byte.
  const undecoded = body.toString('latin1', start);
  const encoding = undecoded.includes('\\u') && NON_ASCII_ESCAPE.test(undecoded) ? 'utf8' : 'latin1';
  const text = encoding === 'latin1' ? undecoded : body.toString('utf8', start);
  const request = /\S/.test(text) ? parseJson(text) : {};
  if (!isJsonObject(request)) throw new Refusal('malformed', 'invalid OTLP JSON: a request must be an object');
  return { text, encoding, request };
}

function signalsIn(request: JsonObject): Signal[] {
  const names = new Set(Object.keys(request).map(looseName));
  return SIGNALS.filter((signal) => names.has(looseName(PROTOCOL[signal].groups)));
}

/** Node 20's JSON.parse does not show a number's source, so the rare sender of long bare numbers is parsed again. */
function quoteLongNumbers(text: string): string {
  return text.replace(LONG_NUMBERS, (_, key: string, numbers: string) => key + numbers.replace(/[^\s,[\]]+/g, '"$&"'));
}

function transcode(signal: Signal, parsed: Parsed, longNumbersAreQuoted = false): Buffer {
  const out = new Transcoder(parsed.text.length, parsed.encoding, longNumbersAreQuoted);
  try {
    out.message(planOf(requestType(signal)), parsed.request, 0);
    return out.finish();
  } catch (error) {
    if (error instanceof Rounded) {
      return transcode(signal, { ...parsed, request: parseJson(quoteLongNumbers(parsed.text)) as JsonObject }, true);
    }
    if (!(error instanceof Mismatch)) throw error;
    throw new Refusal('malformed', `invalid OTLP JSON: ${error.path.slice(1, 300)} must be ${error.message}`);
  }
}

/** An export request in JSON, as protobuf. Throws a `Refusal` that names the field at fault. */
export function fromJson(signal: Signal, body: Buffer | string): Buffer {
  const parsed = parse(typeof body === 'string' ? Buffer.from(body) : body);
  const [other, ...more] = signalsIn(parsed.request);
  if (other !== undefined && other !== signal && !more.includes(signal)) {
    throw new Refusal('malformed', `this request holds ${other}: send it to ${PROTOCOL[other].httpPath}`);
  }
  return transcode(signal, parsed);
}

/** The same for a request that does not say which signal it holds. Undefined when it is JSON, but not OTLP. */
export function fromJsonOfAnySignal(body: Buffer): { signal: Signal; bytes: Buffer }[] | undefined {
  const parsed = parse(body);
  const signals = signalsIn(parsed.request);
  if (signals.length === 0 && Object.keys(parsed.request).length > 0) return undefined;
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
