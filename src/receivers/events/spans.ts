import type { LabelSettings } from '../../config/labels.js';
import { ATTR, type CaptureMode, CONTENT_EVENT, HOOKS_SCOPE } from '../../conventions.js';
import {
  EVENT,
  REQUEST,
  RESOURCE,
  RESOURCE_GROUP,
  SCOPE,
  SCOPE_GROUP,
  SPAN,
  STATUS,
  STATUS_CODE_ERROR,
} from '../../otlp/fields.js';
import { MessageWriter } from '../../otlp/message-writer.js';
import { type Value, writeAttribute } from '../../otlp/values.js';
import type { AgentEvent, ParsedEvents } from './parse.js';
import type { Stamp } from './stamps.js';

/** Content, like every attribute that no dialect lists. It stays a map, so that its keys guide the redaction. */
const METADATA_KEY = 'agentcol.event.metadata';
const SPAN_KIND_INTERNAL = 1;
/** About what a span takes without its metadata. */
const SPAN_BYTES = 512;
/** The conventions' word for an error of no known class. */
const OTHER_ERROR = '_OTHER';

type Attributes = Record<string, Value | undefined>;

function describe(event: AgentEvent): { operation: string; target: string | undefined; attributes: Attributes } {
  switch (event.type) {
    case 'llm_call':
      return {
        operation: 'chat',
        target: event.model,
        attributes: {
          [ATTR.kind]: 'model_call',
          [ATTR.requestModel]: event.model,
          [ATTR.inputTokens]: event.inputTokens,
          [ATTR.outputTokens]: event.outputTokens,
        },
      };
    case 'tool_call':
      return {
        operation: 'execute_tool',
        target: event.tool,
        attributes: { [ATTR.kind]: 'tool_call', [ATTR.tool]: event.tool },
      };
    default:
      return {
        operation: 'invoke_agent',
        target: event.agent,
        attributes: { [ATTR.kind]: 'agent', [ATTR.bracket]: event.type === 'agent_start' ? 'start' : 'end' },
      };
  }
}

/** Writes the attribute, if there is anything in it, that `toSpans` copies into a span or a span event. */
export function writeMetadata(
  out: MessageWriter,
  metadata: Record<string, Value>,
  mode: CaptureMode | undefined,
): void {
  if (Object.keys(metadata).length > 0)
    writeAttribute(out, mode === 'EVENT_ONLY' ? EVENT.attributes : SPAN.attributes, METADATA_KEY, metadata);
}

function copyMetadata(
  out: MessageWriter,
  { mode, metadata: { start, end } }: AgentEvent,
  stamp: Stamp,
  source: Buffer,
): void {
  if (start === end) return;
  if (mode !== 'EVENT_ONLY') {
    out.copy(source, start, end);
    return;
  }
  out.nested(SPAN.events, () => {
    out.time(EVENT.time, stamp.micros);
    out.text(EVENT.name, CONTENT_EVENT);
    out.copy(source, start, end);
  });
}

function writeSpan(out: MessageWriter, event: AgentEvent, stamp: Stamp, labels: LabelSettings, metadata: Buffer): void {
  const { operation, target, attributes } = describe(event);
  out.delimited(SPAN.traceId, stamp.traceId);
  out.delimited(SPAN.spanId, stamp.spanId);
  out.text(SPAN.name, target === undefined ? operation : `${operation} ${target}`);
  out.number(SPAN.kind, SPAN_KIND_INTERNAL);
  out.time(SPAN.startTime, stamp.micros);
  out.time(SPAN.endTime, stamp.micros);
  const all: Attributes = {
    ...attributes,
    [ATTR.operation]: operation,
    [ATTR.agent]: event.agent,
    [ATTR.invocationId]: event.run,
    [ATTR.session]: event.session,
    [ATTR.user]: event.user,
    [ATTR.errorType]: event.failed ? OTHER_ERROR : undefined,
    [ATTR.captureMode]: event.mode,
  };
  for (const [name, [key = '']] of Object.entries(labels)) all[key] ??= event.labels.get(name);
  for (const [key, value] of Object.entries(all))
    if (value !== undefined) writeAttribute(out, SPAN.attributes, key, value);
  copyMetadata(out, event, stamp, metadata);
  if (event.failed) out.nested(SPAN.status, () => out.number(STATUS.code, STATUS_CODE_ERROR));
}

/** An OTLP request with a span for each event. Each agent is a service of the same name. */
export function toSpans({ events, metadata }: ParsedEvents, stamps: readonly Stamp[], labels: LabelSettings): Buffer {
  const out = new MessageWriter(metadata.length + events.length * SPAN_BYTES);
  for (let index = 0; index < events.length; ) {
    const { agent } = events[index] as AgentEvent;
    out.nested(REQUEST.resourceGroups, () => {
      out.nested(RESOURCE_GROUP.resource, () => writeAttribute(out, RESOURCE.attributes, ATTR.service, agent));
      out.nested(RESOURCE_GROUP.scopeGroups, () => {
        out.nested(SCOPE_GROUP.scope, () => out.text(SCOPE.name, HOOKS_SCOPE));
        for (; events[index]?.agent === agent; index++) {
          out.nested(SCOPE_GROUP.records, () =>
            writeSpan(out, events[index] as AgentEvent, stamps[index] as Stamp, labels, metadata),
          );
        }
      });
    });
  }
  return out.finish();
}
