// The log records that the collector writes itself, such as those of feedback.
import { ATTR, HOOKS_SCOPE } from '../conventions.js';
import { LOG_RECORD, REQUEST, RESOURCE, RESOURCE_GROUP, SCOPE, SCOPE_GROUP } from './fields.js';
import { MessageWriter } from './message-writer.js';
import { type Value, writeAttribute } from './values.js';

export interface OwnLogRecord {
  readonly service: string;
  readonly eventName?: string;
  /** In hex. */
  readonly traceId: string | undefined;
  readonly spanId?: string;
  /** Since the epoch. */
  readonly micros: number;
  readonly attributes: Readonly<Record<string, Value | undefined>>;
}

function writeRecord(out: MessageWriter, { eventName, traceId, spanId, micros, attributes }: OwnLogRecord): void {
  out.time(LOG_RECORD.time, micros);
  for (const [key, value] of Object.entries(attributes))
    if (value !== undefined) writeAttribute(out, LOG_RECORD.attributes, key, value);
  if (traceId !== undefined) out.delimited(LOG_RECORD.traceId, Buffer.from(traceId, 'hex'));
  if (spanId !== undefined) out.delimited(LOG_RECORD.spanId, Buffer.from(spanId, 'hex'));
  if (eventName !== undefined) out.text(LOG_RECORD.eventName, eventName);
}

export function toLogRequest(records: readonly OwnLogRecord[]): Buffer {
  const out = new MessageWriter();
  for (let index = 0; index < records.length; ) {
    const { service } = records[index] as OwnLogRecord;
    out.nested(REQUEST.resourceGroups, () => {
      out.nested(RESOURCE_GROUP.resource, () => writeAttribute(out, RESOURCE.attributes, ATTR.service, service));
      out.nested(RESOURCE_GROUP.scopeGroups, () => {
        out.nested(SCOPE_GROUP.scope, () => out.text(SCOPE.name, HOOKS_SCOPE));
        for (; records[index]?.service === service; index++)
          out.nested(SCOPE_GROUP.records, () => writeRecord(out, records[index] as OwnLogRecord));
      });
    });
  }
  return out.finish();
}
