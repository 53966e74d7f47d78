// From written spans to OTLP requests.
import { PROTOCOL, requestType } from '../../src/otlp/schema.js';
import { attributes, type RunWriter, type Span, type Usage } from './runs.js';
import { binaryId, binaryTime } from './template.js';

/** What the SDKs' batch processors send at most. */
export const BATCH_RECORDS = 512;
const SCOPE = { name: 'agent-framework', version: '1.4.0' };

export type TrafficSignal = 'traces' | 'logs';

/** What a request holds. The recordings have no `usage`. */
export interface Contents {
  /** Spans or log records. */
  records: number;
  usage?: Usage;
}

export interface TrafficRequest extends Contents {
  body: Buffer;
  /** It is to be sent only once all earlier requests are acknowledged. */
  waitsForEarlier?: boolean;
}

export interface RequestSource {
  /** The next request, as sent at `nowMs`. Its ids and messages occur in no other request. */
  next(nowMs?: number): TrafficRequest;
  /** Like `next`, but starts no run. Undefined once every run is complete. */
  nextToFinish(nowMs?: number): TrafficRequest | undefined;
}

export const sumOf = (usages: readonly Usage[]): Usage => ({
  modelCalls: usages.reduce((sum, usage) => sum + usage.modelCalls, 0),
  inputTokens: usages.reduce((sum, usage) => sum + usage.inputTokens, 0),
  outputTokens: usages.reduce((sum, usage) => sum + usage.outputTokens, 0),
});

function inferenceEvent({ traceId, spanId, endTimeUnixNano, attributes }: Span): object {
  const eventName = 'gen_ai.client.inference.operation.details';
  return { traceId, spanId, timeUnixNano: endTimeUnixNano, severityNumber: 9, eventName, attributes };
}

/** A request as OTLP JSON, with marks for its ids and times. */
export type MarkedRequest = Contents & { request: object };

export function writtenRequest(writer: RunWriter, spans: readonly Span[], signal: TrafficSignal): MarkedRequest {
  const { groups, scopes, records: recordsKey } = PROTOCOL[signal];
  const calls = spans.flatMap((span) => writer.usage.get(span) ?? []);
  const records = signal === 'logs' ? spans.filter((span) => writer.usage.has(span)).map(inferenceEvent) : spans;
  const resource = { attributes: attributes(writer.resource) };
  return {
    request: { [groups]: [{ resource, [scopes]: [{ scope: SCOPE, [recordsKey]: records }] }] },
    records: records.length,
    usage: sumOf(calls),
  };
}

export function toProtobuf(marked: object, signal: TrafficSignal): Buffer {
  const request = JSON.parse(JSON.stringify(marked), (key, value) => {
    if (key === 'traceId' || key === 'spanId' || key === 'parentSpanId') return binaryId(value);
    return key.endsWith('UnixNano') ? binaryTime(value) : value;
  });
  const type = requestType(signal);
  return Buffer.from(type.encode(type.fromObject(request)).finish());
}
