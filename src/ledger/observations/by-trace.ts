// Sorts the records of some batches by trace, without reading more of them than that takes.

import { HashChains, NONE } from '../../actions/hash-chains.js';
import { ATTR } from '../../conventions.js';
import type { QueuedBatch } from '../../otlp/batch.js';
import { LOG_RECORD, REQUEST, RESOURCE_GROUP, SCOPE, SCOPE_GROUP, SPAN, TRACE_ID_BYTES } from '../../otlp/fields.js';
import { hashBytes, hashWords } from '../../otlp/hash.js';
import { sourceOf } from '../../otlp/source.js';
import { hashResource, maySpanTraces, spansTraces, standInId } from '../../otlp/stand-in.js';
import { childOf, Fields } from '../../otlp/wire.js';
import { areEqual } from './writer.js';

/** One scope of one resource of a batch. */
export interface Sender {
  readonly batch: QueuedBatch;
  readonly view: DataView;
  readonly resource: Fields | undefined;
  readonly scopeHash: number;
  /** For log records only. */
  readonly resourceHash: number;
  readonly maySpanTraces: boolean;
}

/** Records of one trace that follow each other. */
interface Stretch {
  readonly sender: Sender;
  readonly start: number;
  end: number;
}

export interface TraceRecords {
  /** Where the trace's id lies. */
  readonly view: DataView;
  readonly at: number;
  readonly stretches: Stretch[];
}

/** Log records matter only where they are agent telemetry. */
const AGENT_MARK = Buffer.from(ATTR.kind);
const SCOPE_HASH_RANGE = 2 ** 28;
const NO_TRACE = new DataView(new ArrayBuffer(TRACE_ID_BYTES));

const chains = new HashChains();

class Sorter {
  readonly traces: TraceRecords[] = [];
  private last: TraceRecords | undefined;

  addAll(scopeGroup: Fields, sender: Sender): void {
    const { view, resourceHash } = sender;
    const areLogs = sender.batch.signal === 'logs';
    const idTag = areLogs ? LOG_RECORD.traceId : SPAN.traceId;
    const field = scopeGroup.inner();
    for (const record = scopeGroup.inner(); record.next(); ) {
      if (record.tag !== SCOPE_GROUP.records) continue;
      field.seek(record.start, record.end);
      let at = -1;
      while (at < 0 && field.next())
        if (field.tag === idTag && field.end - field.start === TRACE_ID_BYTES) at = field.start;
      if (sender.maySpanTraces && spansTraces(record)) at = -1;
      if (areLogs && (at < 0 || areEqual(view, at, NO_TRACE, 0, TRACE_ID_BYTES))) {
        const id = standInId(record, resourceHash);
        this.add(new DataView(id.buffer), id.byteOffset, record, sender);
      } else if (at >= 0) this.add(view, at, record, sender);
    }
  }

  private add(view: DataView, at: number, { from, end }: Fields, sender: Sender): void {
    let trace = this.last;
    if (!trace || !areEqual(view, at, trace.view, trace.at, TRACE_ID_BYTES)) trace = this.find(view, at);
    if (!trace) {
      trace = { view, at, stretches: [{ sender, start: from, end }] };
      chains.add(hashWords(view, at, TRACE_ID_BYTES), this.traces.push(trace) - 1);
    } else {
      const stretch = trace.stretches[trace.stretches.length - 1] as Stretch;
      if (stretch.sender === sender && stretch.end === from) stretch.end = end;
      else trace.stretches.push({ sender, start: from, end });
    }
    this.last = trace;
  }

  private find(view: DataView, at: number): TraceRecords | undefined {
    for (let place = chains.first(hashWords(view, at, TRACE_ID_BYTES)); place !== NONE; place = chains.next(place)) {
      const trace = this.traces[place] as TraceRecords;
      if (areEqual(view, at, trace.view, trace.at, TRACE_ID_BYTES)) return trace;
    }
    return undefined;
  }
}

function senderOf(batch: QueuedBatch, view: DataView, resource: Fields | undefined, scopeGroup: Fields): Sender {
  const name = childOf(childOf(scopeGroup, SCOPE_GROUP.scope), SCOPE.name);
  const scopeHash = name ? hashBytes(batch.bytes, name.start, name.end) % SCOPE_HASH_RANGE : 0;
  const areLogs = batch.signal === 'logs';
  return {
    batch,
    view,
    resource,
    scopeHash,
    resourceHash: areLogs ? hashResource(resource) : 0,
    maySpanTraces: areLogs && maySpanTraces(batch.bytes.subarray(scopeGroup.start, scopeGroup.end)),
  };
}

/** In the order of their first records. */
export function sortByTrace(batches: readonly QueuedBatch[]): TraceRecords[] {
  const sorter = new Sorter();
  chains.reset(batches.reduce((records, batch) => records + batch.records, 0));
  for (const batch of batches) {
    const { bytes, signal } = batch;
    if (signal === 'metrics' || (signal === 'logs' && !bytes.includes(AGENT_MARK))) continue;
    const { view } = sourceOf(bytes);
    for (const group = new Fields(bytes); group.next(); ) {
      if (group.tag !== REQUEST.resourceGroups) continue;
      const resource = childOf(group, RESOURCE_GROUP.resource);
      for (const scopeGroup = group.inner(); scopeGroup.next(); ) {
        if (scopeGroup.tag !== RESOURCE_GROUP.scopeGroups) continue;
        sorter.addAll(scopeGroup, senderOf(batch, view, resource, scopeGroup));
      }
    }
  }
  return sorter.traces;
}
