// The pieces of content in a stored OTLP record, as the processors marked them.
import type { ContentPart } from '../../actions/action.js';
import { SOURCE } from '../../actions/observation.js';
import { ATTR, CONTENT_ROLES, type ContentRole, PLACE } from '../../conventions.js';
import { EVENT, LOG_RECORD, SPAN, STATUS } from '../../otlp/fields.js';
import { readMap, readValue, type Value } from '../../otlp/values.js';
import { childOf, Fields } from '../../otlp/wire.js';

function markedParts(
  holder: Fields,
  attributesTag: number,
  places: Record<string, () => Value | undefined>,
): ContentPart[] {
  const attributes = readMap(holder.inner(), attributesTag);
  const marks = attributes[ATTR.contentKept];
  return (Array.isArray(marks) ? marks : []).flatMap((mark) => {
    const [named, ...rest] = String(mark).split(':');
    const key = rest.join(':');
    const value = Object.hasOwn(places, key)
      ? places[key]?.()
      : Object.hasOwn(attributes, key)
        ? attributes[key]
        : null;
    if (value === undefined || value === null) return [];
    const role: ContentRole = CONTENT_ROLES.find((known) => known === named) ?? 'other';
    return [{ role, key, text: typeof value === 'string' ? value : JSON.stringify(value) }];
  });
}

const eventParts = (event: Fields): ContentPart[] =>
  markedParts(event, EVENT.attributes, { [PLACE.name]: () => childOf(event, EVENT.name)?.text() });

/** The content in the OTLP record that was stored for an observation. */
export function contentIn(bytes: Buffer, source: number): ContentPart[] {
  const record = new Fields(bytes);
  record.end = bytes.length;
  if (source === SOURCE.event) return eventParts(record);
  if (source === SOURCE.log) {
    const body = childOf(record, LOG_RECORD.body);
    return markedParts(record, LOG_RECORD.attributes, {
      [PLACE.name]: () => childOf(record, LOG_RECORD.eventName)?.text(),
      [PLACE.body]: () => body && readValue(bytes, body.start, body.end),
    });
  }
  const own = markedParts(record, SPAN.attributes, {
    [PLACE.name]: () => childOf(record, SPAN.name)?.text(),
    [PLACE.status]: () => childOf(childOf(record, SPAN.status), STATUS.message)?.text(),
  });
  const isAction = (event: Fields): boolean =>
    (readMap(event.inner(), EVENT.attributes)[ATTR.kind] ?? 'step') !== 'step';
  for (const event = record.inner(); event.next(); ) {
    if (event.tag === SPAN.events && !isAction(event)) own.push(...eventParts(event));
  }
  return own;
}
