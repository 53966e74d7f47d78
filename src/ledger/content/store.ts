// Content lies apart from the actions, in segments: one for each few minutes of arrival, dropped whole when it expires.
import { append } from '../../actions/multimap.js';
import type { Sql } from '../sql.js';

/** Where a content blob lies. */
export interface ContentRef {
  readonly segment: number;
  readonly at: number;
  readonly size: number;
}

/** Blobs that follow each other in `bytes`. */
export interface Blobs {
  readonly bytes: Buffer;
  readonly sizes: readonly number[];
  /** All of them were received in the span before this time. */
  readonly endsAt: number;
  /** A number that no other call has, for a segment that this one begins. */
  readonly id: number;
}

export interface ContentStore {
  /** Resolves once the blobs are as safe as the transaction will be. */
  put(sql: Sql, blobs: Blobs): Promise<ContentRef[]>;
  /** Undefined when it is gone. */
  read(sql: Sql, ref: ContentRef): Promise<Buffer | undefined>;
  erase(sql: Sql, refs: readonly ContentRef[]): Promise<void>;
}

export function bySegment(refs: readonly ContentRef[]): Map<number, ContentRef[]> {
  const segments = new Map<number, ContentRef[]>();
  for (const ref of refs) append(segments, ref.segment, ref);
  return segments;
}

const MAX_SEGMENT_MS = 300_000;

export const segmentSpanMs = (retentionMs: number): number => Math.ceil(Math.min(MAX_SEGMENT_MS, retentionMs / 4));
