// Reads the content of a run's observations from its blobs.

import { ATTR_EXCEPTION_MESSAGE } from '@opentelemetry/semantic-conventions';
import type { ContentPart } from '../../actions/action.js';
import type { AssembledRun } from '../../actions/assemble.js';
import { isFeedback } from '../../actions/feedback.js';
import type { Observation } from '../../actions/observation.js';
import { covers } from '../../config/roles.js';
import { CONTENT } from '../../conventions.js';
import type { Recorded } from '../../dialects/conversation/read.js';
import type { Context } from '../context.js';
import type { DecodedChunk } from '../head/stored-trace.js';
import { unpackBlob } from './blob.js';
import { contentIn } from './parts.js';

/** About how much content one run's answer holds. Each part gets an equal share, and never less than the minimum. */
const RUN_CONTENT_CHARACTERS = 4_000_000;
const MIN_PART_CHARACTERS = 200;
const WHOLE_VALUES: ReadonlySet<string> = new Set([...Object.values(CONTENT), ATTR_EXCEPTION_MESSAGE]);

export interface Found {
  readonly assembled: AssembledRun;
  readonly chunks: readonly DecodedChunk[];
}

export type StoredPart = Recorded & ContentPart;

export const asContentPart = ({ role, key, text, truncated }: StoredPart): ContentPart =>
  truncated ? { role, key, text, truncated } : { role, key, text };

export const shareOf = (parts: number): number =>
  Math.max(MIN_PART_CHARACTERS, Math.floor(RUN_CONTENT_CHARACTERS / parts));

export function cut<Part extends { readonly text: string }>(part: Part, length: number): Part {
  if (part.text.length <= length) return part;
  // Through bytes, so that the slice neither keeps the whole text alive nor ends in half a character.
  return { ...part, text: Buffer.from(part.text.slice(0, length)).toString(), truncated: true };
}

/**
 * The content of each list of observations. What a span and its event or duplicate both hold is given once. `keep` sees
 * each record's content, the last to arrive first, and says how much of it stays in memory.
 */
export async function contentOf(
  { store, storage, now, services }: Context,
  { chunks }: Found,
  lists: readonly Observation[][],
  keep = (parts: StoredPart[], _holder: Observation): StoredPart[] => parts,
): Promise<StoredPart[][]> {
  // One action can be merged from the reports of several services.
  const wanted = new Set(lists.flat().filter((one) => isFeedback(one) || covers(services, one.resource.service)));
  const parts = new Map<Observation, StoredPart[]>();
  const expired = now() - storage.retention.content;
  for (const { chunk, observations } of chunks.toReversed()) {
    const holders = observations.filter(({ hasContent }) => hasContent);
    if (!chunk.content || chunk.receivedAt <= expired || !holders.some((holder) => wanted.has(holder))) continue;
    const blob = await store.content.read(store.database, chunk.content);
    for (const [index, record] of [...(blob ? unpackBlob(blob) : []).entries()].reverse()) {
      const holder = holders[index] as Observation;
      if (wanted.has(holder)) parts.set(holder, keep(contentIn(record, holder.source), holder));
    }
  }
  return lists.map((observations) => {
    const seen = new Set<string>();
    // Single messages, which lie under other keys, can well be equal.
    const isRepeat = ({ key, text }: ContentPart): boolean =>
      WHOLE_VALUES.has(key) && seen.size === seen.add(key + text).size;
    return observations.flatMap((observation) => parts.get(observation) ?? []).filter((part) => !isRepeat(part));
  });
}
