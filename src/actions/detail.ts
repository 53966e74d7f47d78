// What only the view of one run shows: settings, content, and why content is absent.
import { ATTR, CONTENT_ROLES, type ContentRole, PLACE, parseCaptureMode } from '../conventions.js';
import { EVENT, LOG_RECORD, SPAN, STATUS } from '../otlp/fields.js';
import { readMap, readValue, type Value } from '../otlp/values.js';
import { childOf, Fields } from '../otlp/wire.js';
import type { Action, ActionDetail, ContentPart, Scalar } from './action.js';
import type { AssembledRun } from './assemble.js';
import { isScalar } from './digest/attributes.js';
import { append } from './multimap.js';
import { type Report, SOURCE } from './report.js';
import type { Node } from './tree.js';

const SETTING = /^gen_ai\.(?:request\.(.+)|response\.(finish_reasons))$/;

/** For each action, the reports that tell of it: its own, and the log records that carry its span's messages. */
export function reportsByAction({ speakers, nodes }: AssembledRun): Report[][] {
  const carriers = new Map<Node, Report[]>();
  for (const { report, parent } of nodes.toSorted(
    (a, b) => a.report.start - b.report.start || a.report.seq - b.report.seq,
  )) {
    if (parent && report.kind === 'step' && report.source === SOURCE.log) append(carriers, parent, report);
  }
  return speakers.map((speaker) =>
    (speaker.group ?? [speaker]).flatMap((node) => [node.report, ...(carriers.get(node) ?? [])]),
  );
}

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

/** The content in the OTLP record that was stored for a report. */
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

export function detailOf(
  action: Action,
  reports: readonly Report[],
  content: readonly ContentPart[],
  attributesOf: (report: Report) => Iterable<[string, Value]>,
): ActionDetail {
  const settings = new Map<string, Scalar | Scalar[]>();
  const removed = new Set<string>();
  let mode = reports[0]?.origin.captureMode;
  for (const report of reports.toReversed()) {
    for (const [key, value] of attributesOf(report)) {
      const [, request, response] = SETTING.exec(key) ?? [];
      const setting = request ?? response;
      if (key === ATTR.captureMode) mode = parseCaptureMode(String(value));
      else if (key === ATTR.contentRemoved) for (const name of [value].flat()) removed.add(String(name));
      else if (setting && Array.isArray(value)) settings.set(setting, value.filter(isScalar));
      else if (setting && isScalar(value)) settings.set(setting, value);
    }
  }
  const refused = mode !== undefined && mode !== 'NO_CONTENT' && removed.size > 0;
  const absence = reports.some((report) => report.hasContent) ? 'expired' : refused ? 'not_permitted' : 'not_captured';
  // With the spread first, V8 takes twenty times as long, and a run can have ten thousand actions.
  return {
    response_id: reports.find((report) => report.responseId !== undefined)?.responseId,
    settings: settings.size > 0 ? Object.fromEntries(settings) : undefined,
    capture_mode: mode,
    content,
    content_absent: content.length === 0 ? absence : undefined,
    content_removed: removed.size > 0 ? [...removed] : undefined,
    ...action,
  };
}
