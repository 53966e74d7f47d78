// The pieces of content in a stored OTLP record, as the processors marked them.
import { SOURCE } from '../../actions/observation.js';
import { ATTR, CONTENT_ROLES, type ContentRole, PLACE } from '../../conventions.js';
import type { Recorded } from '../../dialects/conversation/read.js';
import { EVENT, KEY_VALUE, LOG_RECORD, SPAN, STATUS } from '../../otlp/fields.js';
import { exactJsonOf, readValue } from '../../otlp/values.js';
import { childOf, Fields } from '../../otlp/wire.js';

/** Where a log record has its name, if not in the field for it. */
const EVENT_NAME = 'event.name';

/** The AnyValues by their keys, not yet decoded. */
function attributesOf(holder: Fields, tag: number): Map<string, Fields | undefined> {
  const attributes = new Map<string, Fields | undefined>();
  for (const pair = holder.inner(); pair.next(); ) {
    if (pair.tag === tag) attributes.set(childOf(pair, KEY_VALUE.key)?.text() ?? '', childOf(pair, KEY_VALUE.value));
  }
  return attributes;
}

const decoded = (value: Fields | undefined) => value && readValue(value.bytes, value.start, value.end);

function textOf(value: Fields | undefined): string | undefined {
  const read = decoded(value);
  if (value === undefined || read === null) return undefined;
  return typeof read === 'string' ? read : exactJsonOf(value);
}

function markedParts(
  attributes: Map<string, Fields | undefined>,
  places: Record<string, () => string | undefined>,
  event?: string,
): Recorded[] {
  const marks = decoded(attributes.get(ATTR.contentKept));
  return (Array.isArray(marks) ? marks : []).flatMap((mark) => {
    const [named, ...rest] = String(mark).split(':');
    const key = rest.join(':');
    const text = Object.hasOwn(places, key) ? places[key]?.() : textOf(attributes.get(key));
    const role: ContentRole = CONTENT_ROLES.find((known) => known === named) ?? 'other';
    return text === undefined ? [] : [{ role, key, text, event }];
  });
}

function eventParts(event: Fields, attributes = attributesOf(event, EVENT.attributes)): Recorded[] {
  const name = childOf(event, EVENT.name)?.text();
  return markedParts(attributes, { [PLACE.name]: () => name }, name);
}

function logParts(record: Fields): Recorded[] {
  const attributes = attributesOf(record, LOG_RECORD.attributes);
  const name = childOf(record, LOG_RECORD.eventName)?.text();
  const places = { [PLACE.name]: () => name, [PLACE.body]: () => textOf(childOf(record, LOG_RECORD.body)) };
  return markedParts(attributes, places, name || textOf(attributes.get(EVENT_NAME)));
}

/** The content in the OTLP record that was stored for an observation. */
export function contentIn(bytes: Buffer, source: number): Recorded[] {
  const record = new Fields(bytes);
  record.end = bytes.length;
  if (source === SOURCE.event) return eventParts(record);
  if (source === SOURCE.log) return logParts(record);
  const own = markedParts(attributesOf(record, SPAN.attributes), {
    [PLACE.name]: () => childOf(record, SPAN.name)?.text(),
    [PLACE.status]: () => childOf(childOf(record, SPAN.status), STATUS.message)?.text(),
  });
  for (const event = record.inner(); event.next(); ) {
    if (event.tag !== SPAN.events) continue;
    const attributes = attributesOf(event, EVENT.attributes);
    const isAction = (textOf(attributes.get(ATTR.kind)) ?? 'step') !== 'step';
    if (!isAction) own.push(...eventParts(event, attributes));
  }
  return own;
}
