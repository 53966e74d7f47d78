// Builds and reads OTLP requests with protobufjs, independently of the byte walker.
import { PROTOCOL, requestType } from '../../src/otlp/schema.js';

export const TRACE_ID = '0af7651916cd43dd8448eb211c80319c';
export const SPAN_ID = 'b7ad6b7169203331';

export function anyValue(value) {
  if (value === null) return {};
  if (typeof value === 'string') return { stringValue: value };
  if (typeof value === 'boolean') return { boolValue: value };
  if (typeof value === 'bigint') return { intValue: String(value) };
  if (typeof value === 'number') return Number.isSafeInteger(value) ? { intValue: value } : { doubleValue: value };
  if (Buffer.isBuffer(value)) return { bytesValue: value };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  return { kvlistValue: { values: keyValues(value) } };
}

export const keyValues = (attributes = {}) =>
  Object.entries(attributes).map(([key, value]) => ({ key, value: anyValue(value) }));

const id = (hex) => (hex === undefined ? undefined : Buffer.from(hex, 'hex'));
const nanos = (ms) => String(BigInt(Math.round(ms * 1000)) * 1000n);

/** Ids are hex, times are milliseconds and attributes are plain objects. */
export function span({ attributes, events = [], links = [], start = Date.now(), end = start + 10, ...rest } = {}) {
  return {
    name: 'span',
    ...rest,
    traceId: id(rest.traceId ?? TRACE_ID),
    spanId: id(rest.spanId ?? SPAN_ID),
    parentSpanId: id(rest.parentSpanId),
    startTimeUnixNano: nanos(start),
    endTimeUnixNano: nanos(end),
    attributes: keyValues(attributes),
    events: events.map((event) => ({ timeUnixNano: nanos(start), ...event, attributes: keyValues(event.attributes) })),
    links: links.map((link) => ({
      traceId: id(TRACE_ID),
      spanId: id(SPAN_ID),
      attributes: keyValues(link.attributes),
    })),
  };
}

export function logRecord({ attributes, body, time = Date.now(), ...rest } = {}) {
  return {
    ...rest,
    traceId: id(rest.traceId),
    spanId: id(rest.spanId),
    timeUnixNano: nanos(time),
    attributes: keyValues(attributes),
    body: body === undefined ? undefined : anyValue(body),
  };
}

export function request(signal, records, { service = 'shop', resource = {}, scope = 'app', scopeAttributes } = {}) {
  const { groups, scopes, records: field } = PROTOCOL[signal];
  const group = {
    resource: { attributes: keyValues({ 'service.name': service, ...resource }) },
    [scopes]: [{ scope: { name: scope, attributes: keyValues(scopeAttributes) }, [field]: records }],
  };
  const type = requestType(signal);
  return Buffer.from(type.encode(type.fromObject({ [groups]: [group] })).finish());
}

export const traces = (spans, options?) => request('traces', spans.map(span), options);
export const logs = (records, options?) => request('logs', records.map(logRecord), options);

export function decode(signal, bytes) {
  const type = requestType(signal);
  return type.toObject(type.decode(bytes), { longs: String, arrays: true });
}

function plainValue(value) {
  if (value?.arrayValue) return value.arrayValue.values.map(plainValue);
  if (value?.kvlistValue) return plainAttributes(value.kvlistValue.values);
  if (value?.intValue !== undefined) return Number(value.intValue);
  return value?.stringValue ?? value?.boolValue ?? value?.doubleValue ?? value?.bytesValue ?? null;
}

export const plainAttributes = (list = []) =>
  Object.fromEntries(list.map(({ key, value }) => [key, plainValue(value)]));

function plainRecord(record) {
  const plain = { ...record, attributes: plainAttributes(record.attributes) };
  for (const key of ['traceId', 'spanId', 'parentSpanId']) plain[key] &&= Buffer.from(plain[key]).toString('hex');
  for (const key of ['events', 'links']) plain[key] &&= plain[key].map(plainRecord);
  if (record.body) plain.body = plainValue(record.body);
  return plain;
}

/** Every record of a request, with hex ids, plain attributes, and its `resource` and `scope`. */
export function recordsOf(signal, bytes) {
  const { groups, scopes, records } = PROTOCOL[signal];
  return decode(signal, bytes)[groups].flatMap((group) =>
    group[scopes].flatMap((scoped) =>
      scoped[records].map((record) => ({
        ...plainRecord(record),
        resource: plainAttributes(group.resource?.attributes),
        scope: scoped.scope?.name,
      })),
    ),
  );
}
