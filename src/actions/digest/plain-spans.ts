import { SPAN, SPAN_ID_BYTES, TRACE_ID_BYTES } from '../../otlp/fields.js';
import { hashBytes } from '../../otlp/hash.js';
import type { Fields } from '../../otlp/wire.js';

const CAPACITY = 2 ** 17;
const ENTRY_BYTES = 2 * SPAN_ID_BYTES;

/**
 * The ids of the latest spans that are no agent telemetry. Such a span, an HTTP call for one, is stored only once it
 * is the missing parent of a report, so ordinary traces cost no more than a place in this ring.
 */
export class PlainSpans {
  /** How many were ever added. An entry's number counts from 1. */
  count = 0;
  private readonly ids = Buffer.alloc(CAPACITY * ENTRY_BYTES);
  private readonly traces = new Float64Array(CAPACITY);
  /** Chains of entries, newest first, by the trace's hash. */
  private readonly newest = new Float64Array(CAPACITY);
  private readonly older = new Float64Array(CAPACITY);

  add(span: Fields): void {
    const slot = ++this.count % CAPACITY;
    const { ids } = this;
    let trace = 0;
    for (let index = SPAN_ID_BYTES; index < ENTRY_BYTES; index++) ids[slot * ENTRY_BYTES + index] = 0;
    for (const field = span.inner(); field.next(); ) {
      const { bytes, tag, start } = field;
      const size = field.end - start;
      if (tag === SPAN.traceId && size === TRACE_ID_BYTES) trace = hashBytes(bytes, start, field.end);
      if (size !== SPAN_ID_BYTES || (tag !== SPAN.spanId && tag !== SPAN.parentSpanId)) continue;
      const to = slot * ENTRY_BYTES + (tag === SPAN.spanId ? 0 : SPAN_ID_BYTES);
      for (let index = 0; index < size; index++) ids[to + index] = bytes[start + index] as number;
    }
    this.traces[slot] = trace;
    this.older[slot] = this.newest[trace % CAPACITY] as number;
    this.newest[trace % CAPACITY] = this.count;
  }

  /** The hashes of the traces that were added to after `count` stood at `mark`. */
  tracesSince(mark: number): Set<number> {
    const traces = new Set<number>();
    for (let entry = Math.max(mark, this.count - CAPACITY) + 1; entry <= this.count; entry++) {
      traces.add(this.traces[entry % CAPACITY] as number);
    }
    return traces;
  }

  /** For each span id of the trace, that id and its parent's. Valid until the next `add`. */
  of(trace: number): Map<string, Buffer> | undefined {
    let spans: Map<string, Buffer> | undefined;
    const oldest = Math.max(0, this.count - CAPACITY);
    for (let entry = this.newest[trace % CAPACITY] as number; entry > oldest; ) {
      const slot = entry % CAPACITY;
      if (this.traces[slot] === trace) {
        const ids = this.ids.subarray(slot * ENTRY_BYTES, (slot + 1) * ENTRY_BYTES);
        spans = (spans ?? new Map()).set(ids.toString('hex', 0, SPAN_ID_BYTES), ids);
      }
      entry = this.older[slot] as number;
    }
    return spans;
  }
}
