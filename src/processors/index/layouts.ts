// What each field of each OTLP message is to the processors. A field that is not listed here is not forwarded.
import {
  ENTITY_REF,
  EVENT,
  LINK,
  LOG_RECORD,
  METRIC,
  METRIC_DATA,
  RESOURCE,
  SCOPE,
  SPAN,
  STATUS,
} from '../../otlp/fields.js';
import { DELIMITED, FIXED64, tagOf, VARINT } from '../../otlp/wire.js';

export const FIELD = {
  unknown: 0,
  /** A number, copied as it is. */
  number: 1,
  /** A string that a program gives when it makes a metric. It is only redacted. */
  text: 2,
  attribute: 3,
  /** A string that is content if it is prose. */
  name: 4,
  statusText: 5,
  body: 6,
  traceId: 7,
  spanId: 8,
  parentId: 9,
  packedFixed64: 10,
  packedVarints: 11,
  statusCode: 12,
  message: 13,
  // Strings that keep only their constant part, in every mode.
  id: 14,
  traceState: 15,
  severity: 16,
  schemaUrl: 17,
  /** In no layout: an attribute that passes as it is, whatever its record and mode. */
  clean: 18,
} as const;
type FieldKind = (typeof FIELD)[keyof typeof FIELD];

/** Where a message's attributes lie. Capture modes allow content only in the first two. */
export type ContentLocation = 'span' | 'event' | 'resource' | 'dataPoint' | 'elsewhere';

export interface Layout {
  readonly location: ContentLocation;
  /** By tag. */
  readonly kinds: readonly number[];
  readonly messages: readonly (Layout | undefined)[];
  /** 0 for a message without attributes. */
  readonly attributeTag: number;
}

/** Above every tag in OTLP. */
const TAG_LIMIT = 256;

type FieldLists = Partial<
  Record<Exclude<keyof typeof FIELD, 'unknown' | 'message' | 'clean'>, number | readonly number[]>
>;

function layout(location: ContentLocation, fields: FieldLists, nested: Record<number, Layout> = {}): Layout {
  const kinds = Array.from({ length: TAG_LIMIT }, (): number => FIELD.unknown);
  const messages = new Array<Layout | undefined>(TAG_LIMIT).fill(undefined);
  for (const [name, tags] of Object.entries(fields)) {
    const kind: FieldKind = FIELD[name as keyof FieldLists];
    for (const tag of [tags].flat()) kinds[tag] = kind;
  }
  for (const [tag, inner] of Object.entries(nested)) {
    kinds[Number(tag)] = FIELD.message;
    messages[Number(tag)] = inner;
  }
  return { location, kinds, messages, attributeTag: Math.max(kinds.indexOf(FIELD.attribute), 0) };
}

export const RESOURCE_LAYOUT = layout(
  'resource',
  { attribute: RESOURCE.attributes, number: RESOURCE.droppedAttributes },
  {
    [RESOURCE.entityRefs]: layout('elsewhere', {
      schemaUrl: ENTITY_REF.schemaUrl,
      id: [ENTITY_REF.type, ENTITY_REF.idKeys, ENTITY_REF.descriptionKeys],
    }),
  },
);

export const SCOPE_LAYOUT = layout('elsewhere', {
  id: [SCOPE.name, SCOPE.version],
  attribute: SCOPE.attributes,
  number: SCOPE.droppedAttributes,
});

const EVENT_LAYOUT = layout('event', {
  name: EVENT.name,
  attribute: EVENT.attributes,
  number: [EVENT.time, EVENT.droppedAttributes],
});

export const SPAN_LAYOUT = layout(
  'span',
  {
    traceId: SPAN.traceId,
    spanId: SPAN.spanId,
    parentId: SPAN.parentSpanId,
    traceState: SPAN.traceState,
    name: SPAN.name,
    attribute: SPAN.attributes,
    number: [
      SPAN.kind,
      SPAN.startTime,
      SPAN.endTime,
      SPAN.droppedAttributes,
      SPAN.droppedEvents,
      SPAN.droppedLinks,
      SPAN.flags,
    ],
  },
  {
    [SPAN.events]: EVENT_LAYOUT,
    [SPAN.links]: layout('span', {
      traceId: LINK.traceId,
      spanId: LINK.spanId,
      traceState: LINK.traceState,
      attribute: LINK.attributes,
      number: [LINK.droppedAttributes, LINK.flags],
    }),
    [SPAN.status]: layout('span', { statusText: STATUS.message, statusCode: STATUS.code }),
  },
);

export const LOG_LAYOUT = layout('event', {
  traceId: LOG_RECORD.traceId,
  spanId: LOG_RECORD.spanId,
  severity: LOG_RECORD.severityText,
  name: LOG_RECORD.eventName,
  body: LOG_RECORD.body,
  attribute: LOG_RECORD.attributes,
  number: [
    LOG_RECORD.time,
    LOG_RECORD.observedTime,
    LOG_RECORD.severityNumber,
    LOG_RECORD.droppedAttributes,
    LOG_RECORD.flags,
  ],
});

// Nothing reads the fields of data points, so they are listed by number, with their names beside them.
const delimited = (field: number): number => tagOf(field, DELIMITED);
const varints = (...fields: number[]): number[] => fields.map((field) => tagOf(field, VARINT));
const fixed64s = (...fields: number[]): number[] => fields.map((field) => tagOf(field, FIXED64));

const exemplar = layout('elsewhere', {
  number: fixed64s(2, 3, 6), // time, as_double, as_int
  spanId: delimited(4),
  traceId: delimited(5),
  attribute: delimited(7),
});
const buckets = layout('elsewhere', { number: varints(1, 2), packedVarints: delimited(2) }); // offset, counts
const quantile = layout('elsewhere', { number: fixed64s(1, 2) }); // quantile, value

function metricData(fields: FieldLists, nested: Record<number, Layout>): Layout {
  const points = { [METRIC_DATA.points]: layout('dataPoint', fields, nested) };
  return layout('elsewhere', { number: [METRIC_DATA.temporality, METRIC_DATA.monotonic] }, points);
}

const numberData = metricData(
  // start, time, as_double, as_int; flags
  { attribute: delimited(7), number: [...fixed64s(2, 3, 4, 6), ...varints(8)] },
  { [delimited(5)]: exemplar },
);

export const METRIC_LAYOUT = layout(
  // Its metadata describes it as a resource's attributes do.
  'resource',
  { text: [METRIC.name, METRIC.description, METRIC.unit], attribute: METRIC.metadata },
  {
    [METRIC.gauge]: numberData,
    [METRIC.sum]: numberData,
    [METRIC.histogram]: metricData(
      {
        attribute: delimited(9),
        // start, time, count, sum, bucket_counts and explicit_bounds when not packed, min, max; flags
        number: [...fixed64s(2, 3, 4, 5, 6, 7, 11, 12), ...varints(10)],
        packedFixed64: [delimited(6), delimited(7)],
      },
      { [delimited(8)]: exemplar },
    ),
    [METRIC.exponentialHistogram]: metricData(
      // start, time, count, sum, zero_count, min, max, zero_threshold; scale, flags
      { attribute: delimited(1), number: [...fixed64s(2, 3, 4, 5, 7, 12, 13, 14), ...varints(6, 10)] },
      { [delimited(8)]: buckets, [delimited(9)]: buckets, [delimited(11)]: exemplar },
    ),
    [METRIC.summary]: metricData(
      // start, time, count, sum; flags
      { attribute: delimited(7), number: [...fixed64s(2, 3, 4, 5), ...varints(8)] },
      { [delimited(6)]: quantile },
    ),
  },
);
