import { append } from '../../actions/multimap.js';
import type { Writer } from '../../otlp/wire.js';
import type { Context } from '../context.js';
import type { Sql } from '../sql.js';
import { type ContentRecord, packBlob } from './blob.js';
import { type ContentRef, segmentSpanMs } from './store.js';

export interface WithContent {
  readonly receivedAt: number;
  readonly observations: readonly ContentRecord[];
  content: ContentRef | undefined;
}

/** Stores the content of each chunk that has some, and sets its `content`. `out` is scratch space. */
export async function putContent(
  { store, storage, now }: Context,
  sql: Sql,
  chunks: readonly WithContent[],
  out: Writer,
): Promise<void> {
  const span = segmentSpanMs(storage.retention.content);
  const expired = now() - storage.retention.content;
  const byEnd = new Map<number, WithContent[]>();
  for (const chunk of chunks) {
    if (chunk.receivedAt <= expired || !chunk.observations.some(({ content }) => content)) continue;
    append(byEnd, Math.ceil(chunk.receivedAt / span) * span, chunk);
  }
  for (const [endsAt, together] of byEnd) {
    out.length = 0;
    const sizes = together.map(({ observations }) => {
      const start = out.length;
      packBlob(out, observations);
      return out.length - start;
    });
    const id = await store.reserve(sql, 1);
    const refs = await store.content.put(sql, { bytes: out.finish(), sizes, endsAt, id });
    for (const [index, chunk] of together.entries()) chunk.content = refs[index];
  }
}
