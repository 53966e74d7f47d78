// The tags of the OTLP fields that the byte walkers know. proto/ is the same schema for protobufjs.
import { DELIMITED, FIXED32, FIXED64, tagOf, VARINT } from './wire.js';

const delimited = (field: number): number => tagOf(field, DELIMITED);
const varint = (field: number): number => tagOf(field, VARINT);
const fixed64 = (field: number): number => tagOf(field, FIXED64);
const fixed32 = (field: number): number => tagOf(field, FIXED32);

// The three signals share their outer layers: request, resource group, scope group, records.
export const REQUEST = { resourceGroups: delimited(1) } as const;
export const RESOURCE_GROUP = { resource: delimited(1), scopeGroups: delimited(2), schemaUrl: delimited(3) } as const;
export const SCOPE_GROUP = { scope: delimited(1), records: delimited(2), schemaUrl: delimited(3) } as const;

export const RESOURCE = { attributes: delimited(1), droppedAttributes: varint(2), entityRefs: delimited(3) } as const;
export const ENTITY_REF = {
  schemaUrl: delimited(1),
  type: delimited(2),
  idKeys: delimited(3),
  descriptionKeys: delimited(4),
} as const;
export const SCOPE = {
  name: delimited(1),
  version: delimited(2),
  attributes: delimited(3),
  droppedAttributes: varint(4),
} as const;

export const KEY_VALUE = { key: delimited(1), value: delimited(2) } as const;
export const ANY_VALUE = {
  string: delimited(1),
  bool: varint(2),
  int: varint(3),
  double: fixed64(4),
  array: delimited(5),
  map: delimited(6),
  bytes: delimited(7),
} as const;
/** ArrayValue holds AnyValues and KeyValueList holds KeyValues, both under this tag. */
export const LIST = { values: delimited(1) } as const;

export const SPAN = {
  traceId: delimited(1),
  spanId: delimited(2),
  traceState: delimited(3),
  parentSpanId: delimited(4),
  name: delimited(5),
  kind: varint(6),
  startTime: fixed64(7),
  endTime: fixed64(8),
  attributes: delimited(9),
  droppedAttributes: varint(10),
  events: delimited(11),
  droppedEvents: varint(12),
  links: delimited(13),
  droppedLinks: varint(14),
  status: delimited(15),
  flags: fixed32(16),
} as const;
export const SPAN_KIND_CLIENT = 3;
export const EVENT = {
  time: fixed64(1),
  name: delimited(2),
  attributes: delimited(3),
  droppedAttributes: varint(4),
} as const;
export const LINK = {
  traceId: delimited(1),
  spanId: delimited(2),
  traceState: delimited(3),
  attributes: delimited(4),
  droppedAttributes: varint(5),
  flags: fixed32(6),
} as const;
export const STATUS = { message: delimited(2), code: varint(3) } as const;
export const STATUS_CODE_ERROR = 2;

export const LOG_RECORD = {
  time: fixed64(1),
  severityNumber: varint(2),
  severityText: delimited(3),
  body: delimited(5),
  attributes: delimited(6),
  droppedAttributes: varint(7),
  flags: fixed32(8),
  traceId: delimited(9),
  spanId: delimited(10),
  observedTime: fixed64(11),
  eventName: delimited(12),
} as const;

export const METRIC = {
  name: delimited(1),
  description: delimited(2),
  unit: delimited(3),
  gauge: delimited(5),
  sum: delimited(7),
  histogram: delimited(9),
  exponentialHistogram: delimited(10),
  summary: delimited(11),
  metadata: delimited(12),
} as const;
/** Gauge, Sum, Histogram, ExponentialHistogram and Summary. */
export const METRIC_DATA = { points: delimited(1), temporality: varint(2), monotonic: varint(3) } as const;

export const TRACE_ID_BYTES = 16;
export const SPAN_ID_BYTES = 8;
