// The order in which spans arrived. The JavaScript SDK cuts a span's start to the millisecond, and a test with a scripted
// model makes several calls in one. An SDK exports spans as they end, so their arrival tells what their times do not.
import type { Action } from '../../actions/action.js';
import type { SafeBatch } from '../../otlp/batch.js';
import { SPAN } from '../../otlp/fields.js';
import { forEachRecord, traceIdOf } from '../../otlp/regroup.js';
import { childOf } from '../../otlp/wire.js';

export interface Arrivals {
  note(batch: SafeBatch): void;
  /** Higher for an action whose span came later. */
  rankOf(action: Action): number;
}

export function createArrivals(): Arrivals {
  const ranks = new Map<string, number>();
  return {
    note({ signal, bytes }) {
      if (signal !== 'traces') return;
      forEachRecord(bytes, (span) => {
        const key = traceIdOf(signal, span) + childOf(span, SPAN.spanId)?.hex();
        if (!ranks.has(key)) ranks.set(key, ranks.size);
      });
    },
    rankOf: ({ trace_id, span_id }) => ranks.get(`${trace_id}${span_id}`) ?? ranks.size,
  };
}
