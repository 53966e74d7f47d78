// The constant part of each kind of text. Every function here returns its input if all of it is constant, and an empty
// text if nothing is.
import * as semconv from '@opentelemetry/semantic-conventions/incubating';
import { pick, type Syntax, wordOf } from '../../../dialects/dialect.js';
import { keysNamed } from '../../../dialects/keys.js';
import type { Value } from '../../../otlp/values.js';
import { sanitiseStackTrace } from '../../../stack-trace.js';
import { structureOf } from '../../index/attribute.js';
import { FIELD } from '../../index/layouts.js';
import type { TelemetryRecord } from '../../recognise/record.js';
import { isId } from '../prose.js';
import { sanitiseClientAddress, sanitiseTraceState, sanitiseUserAgent } from './headers.js';
import { sanitiseMessage } from './message.js';
import { sanitiseStatement } from './statement.js';
import { isFilledTemplate, templateOf } from './template.js';
import { sanitiseQuery, sanitiseRoute, sanitiseUrl } from './url.js';

const STANDARD = keysNamed({
  route: semconv.ATTR_HTTP_ROUTE,
  nextRoute: 'next.route',
  system: semconv.ATTR_DB_SYSTEM_NAME,
  olderSystem: semconv.ATTR_DB_SYSTEM,
  operation: semconv.ATTR_DB_OPERATION_NAME,
  olderOperation: semconv.ATTR_DB_OPERATION,
});

/** On agent telemetry and under `strict`, only these leave anything. */
export const SANITISED_ON_AGENTS: ReadonlySet<Syntax> = new Set(['route', 'host', 'userAgent', 'stackTrace']);

/** The route that the record's path gives way to. A client's span may carry the route of the request that it serves. */
export function routeOf(record: TelemetryRecord): string | undefined {
  const route = record.text(STANDARD.route) ?? record.text(STANDARD.nextRoute);
  return route === undefined || record.isClient ? undefined : sanitiseRoute(route) || undefined;
}

export const databaseOf = (record: TelemetryRecord): string | undefined =>
  wordOf(record.text(STANDARD.system) ?? record.text(STANDARD.olderSystem))?.toLowerCase();

const operationOf = (record: TelemetryRecord): string | undefined =>
  wordOf(record.text(STANDARD.operation) ?? record.text(STANDARD.olderOperation));

/** There is no `record` for what belongs to a resource, a scope or a metric. */
export function sanitise(syntax: Syntax, text: string, record: TelemetryRecord | undefined): string {
  switch (syntax) {
    case 'url':
      return sanitiseUrl(text, record?.derived(routeOf));
    case 'query':
      return sanitiseQuery(text);
    case 'route':
      return sanitiseRoute(text);
    case 'host':
      return sanitiseUrl(text);
    case 'clientAddress':
      return sanitiseClientAddress(text);
    case 'userAgent':
      return sanitiseUserAgent(text);
    case 'statement':
      return sanitiseStatement(text, record?.derived(databaseOf) ?? '', record?.derived(operationOf) ?? '');
    case 'message':
      return sanitiseMessage(text);
    case 'template':
      return text === record?.derived(templateIn) ? text : sanitiseMessage(text);
    case 'stackTrace':
      return sanitiseStackTrace(text);
  }
}

const templateIn = (record: TelemetryRecord): string | undefined => templateOf(record.message);

/** Where structured loggers put the line itself. */
const MESSAGE_MEMBERS = ['message', 'msg', 'event'];
const MAX_STRUCTURED_LENGTH = 16_384;

export function sanitiseBody(body: Value, record: TelemetryRecord): string {
  const template = record.derived(templateIn);
  if (template !== undefined) return template;
  if (typeof body === 'string' && isFilledTemplate(body, record.message)) return body;
  const structure = typeof body === 'string' && body.length > MAX_STRUCTURED_LENGTH ? body : structureOf(body);
  const message = [structure, ...MESSAGE_MEMBERS.map((member) => pick(structure, member))].find(
    (each) => typeof each === 'string',
  );
  return sanitiseMessage(message ?? '');
}

const STANDARD_SCHEMA = /^https:\/\/opentelemetry\.io\/schemas\/[\d.]{1,16}$/;
const LEVEL =
  /^(?:trace|verbose|silly|fine(?:r|st)?|debug|config|http|log|info(?:rmation(?:al)?)?|success|notice|warn(?:ing)?|err(?:or)?|severe|crit(?:ical)?|alert|emerg(?:ency)?|d?panic|fatal|unknown|level)(?:[ +-]?\d{1,2})?$/i;

/** For the fields of OTLP that are no content in any mode, by their kind in `FIELD`. */
export function sanitiseField(kind: number, text: string): string {
  if (kind === FIELD.traceState) return sanitiseTraceState(text);
  if (kind === FIELD.severity) return LEVEL.test(text) ? text : '';
  if (kind === FIELD.schemaUrl) return STANDARD_SCHEMA.test(text) ? text : sanitiseUrl(text);
  return isId(text) ? text : '';
}
