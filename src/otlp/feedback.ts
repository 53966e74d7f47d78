// Feedback as OTLP: a log record with the conventions' evaluation event, and an id by which a later one replaces it.
import { ATTR, EVALUATION_EVENT, HOOKS_SCOPE } from '../conventions.js';
import { LOG_RECORD, REQUEST, RESOURCE, RESOURCE_GROUP, SCOPE, SCOPE_GROUP } from './fields.js';
import { MessageWriter } from './message-writer.js';
import { type Value, writeAttribute } from './values.js';

export interface FeedbackRecord {
  readonly service: string;
  /** In hex. Absent where only the invocation is known. */
  readonly traceId: string | undefined;
  /** Since the epoch. */
  readonly micros: number;
  readonly attributes: Readonly<Record<string, Value | undefined>>;
}

function writeRecord(out: MessageWriter, { traceId, micros, attributes }: FeedbackRecord): void {
  out.time(LOG_RECORD.time, micros);
  for (const [key, value] of Object.entries({ [ATTR.kind]: 'evaluation', ...attributes }))
    if (value !== undefined) writeAttribute(out, LOG_RECORD.attributes, key, value);
  if (traceId !== undefined) out.delimited(LOG_RECORD.traceId, Buffer.from(traceId, 'hex'));
  out.text(LOG_RECORD.eventName, EVALUATION_EVENT);
}

export function toFeedbackRequest(records: readonly FeedbackRecord[]): Buffer {
  const out = new MessageWriter();
  for (let index = 0; index < records.length; ) {
    const { service } = records[index] as FeedbackRecord;
    out.nested(REQUEST.resourceGroups, () => {
      out.nested(RESOURCE_GROUP.resource, () => writeAttribute(out, RESOURCE.attributes, ATTR.service, service));
      out.nested(RESOURCE_GROUP.scopeGroups, () => {
        out.nested(SCOPE_GROUP.scope, () => out.text(SCOPE.name, HOOKS_SCOPE));
        for (; records[index]?.service === service; index++)
          out.nested(SCOPE_GROUP.records, () => writeRecord(out, records[index] as FeedbackRecord));
      });
    });
  }
  return out.finish();
}
