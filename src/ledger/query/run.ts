// One run in full. It is assembled from its observations, which alone have its settings and lead to its content.
import { ATTR_EXCEPTION_MESSAGE } from '@opentelemetry/semantic-conventions';
import type { ActionDetail, ContentPart } from '../../actions/action.js';
import { type AssembledRun, assemble } from '../../actions/assemble.js';
import { detailOf, observationsByAction } from '../../actions/detail.js';
import type { Observation } from '../../actions/observation.js';
import { describeRun } from '../../actions/sentence.js';
import { covers } from '../../config/roles.js';
import { CONTENT } from '../../conventions.js';
import { traceIdOf } from '../columns.js';
import { unpackBlob } from '../content/blob.js';
import { contentIn } from '../content/parts.js';
import type { Context } from '../context.js';
import type { Chunk } from '../head/chunk.js';
import { readFamilies } from '../head/families.js';
import { partsOf } from '../head/parts.js';
import { keepingPrices } from '../head/prices.js';
import { type DecodedChunk, keyOf, observationsOf, pricesOf } from '../head/stored-trace.js';
import type { Ledger } from '../ledger.js';
import { attributesOf } from '../observations/decode.js';
import { ask, asRunId, clause, sql } from './conditions.js';

/** About how much content one run's answer holds. Each part gets an equal share, and never less than the minimum. */
const RUN_CONTENT_CHARACTERS = 4_000_000;
const MIN_PART_CHARACTERS = 200;
const WHOLE_VALUES: ReadonlySet<string> = new Set([...Object.values(CONTENT), ATTR_EXCEPTION_MESSAGE]);

interface Found {
  readonly assembled: AssembledRun;
  readonly chunks: readonly DecodedChunk[];
}

/** The run with this id, and else the first of its trace. */
async function findInTrace({ store, price, services }: Context, runId: string): Promise<Found | undefined> {
  // A link that was made while the run was going may name a part that has since found its place in another run.
  let first: Found | undefined;
  for (const part of await partsOf(store.database, [traceIdOf(runId)])) {
    const [family = []] = await readFamilies(store, store.database, [keyOf(part)]);
    const runs = assemble(family.flatMap(observationsOf), keepingPrices(price, pricesOf(family), [])).filter(
      ({ run }) => covers(services, run.service),
    );
    const chunks = family.flatMap((trace) => trace.chunks);
    const assembled = runs.find(({ run }) => run.id === runId);
    if (assembled) return { assembled, chunks };
    first ??= runs[0] && { assembled: runs[0], chunks };
  }
  return first;
}

async function findRun(context: Context, id: string): Promise<Found | undefined> {
  const runId = asRunId(id);
  const found = runId === undefined ? undefined : await findInTrace(context, runId);
  if (found) return found;
  const [row] = await context.store.query({ tables: ['runs'] }, async (reader) => {
    const runs = await reader.runs({ names: [[id]] });
    return ask<{ run_id: string }>(
      reader,
      sql`SELECT run_id FROM ${runs} r WHERE ${clause('invocation_id = ?', id)} ORDER BY is_counted DESC, time DESC LIMIT 1`,
    );
  });
  return row && findInTrace(context, row.run_id);
}

function cut(part: ContentPart, length: number): ContentPart {
  if (part.text.length <= length) return part;
  // Through bytes, so that the slice neither keeps the whole text alive nor ends in half a character.
  return { ...part, text: Buffer.from(part.text.slice(0, length)).toString(), truncated: true };
}

/** The content of each list of observations. What a span and its event or duplicate both hold is given once. */
async function contentOf(
  { store, storage, now }: Context,
  { chunks }: Found,
  lists: readonly Observation[][],
  length: number,
) {
  const wanted = new Set(lists.flat());
  const parts = new Map<Observation, ContentPart[]>();
  const expired = now() - storage.retention.content;
  for (const { chunk, observations } of chunks) {
    const holders = observations.filter(({ hasContent }) => hasContent);
    if (!chunk.content || chunk.receivedAt <= expired || !holders.some((holder) => wanted.has(holder))) continue;
    const blob = await store.content.read(store.database, chunk.content);
    for (const [index, record] of (blob ? unpackBlob(blob) : []).entries()) {
      const holder = holders[index] as Observation;
      if (wanted.has(holder))
        parts.set(
          holder,
          contentIn(record, holder.source).map((part) => cut(part, length)),
        );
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

export function runQueries(context: Context): Pick<Ledger, 'run' | 'content'> {
  return {
    async run(id) {
      const found = await findRun(context, id);
      if (!found) return undefined;
      const { run, actions } = found.assembled;
      const lists = observationsByAction(found.assembled);
      const holders = lists.flat().filter(({ hasContent }) => hasContent).length;
      const share = Math.max(MIN_PART_CHARACTERS, Math.floor(RUN_CONTENT_CHARACTERS / (3 * holders)));
      const content = await contentOf(context, found, lists, share);
      const chunkOf = new Map<Observation, Chunk>();
      for (const { chunk, observations } of found.chunks)
        for (const observation of observations) chunkOf.set(observation, chunk);
      const attributes = (observation: Observation) => attributesOf(chunkOf.get(observation) as Chunk, observation);
      const details = actions.map(
        (action, index): ActionDetail => detailOf(action, lists[index] ?? [], content[index] ?? [], attributes),
      );
      const shown = details.filter(({ service }) => covers(context.services, service));
      return { ...run, sentence: describeRun(shown, run), actions: shown };
    },

    async content(runId, actionId) {
      const found = await findRun(context, runId);
      const index =
        found?.assembled.actions.findIndex(({ id, service }) => id === actionId && covers(context.services, service)) ??
        -1;
      if (!found || index < 0) return undefined;
      const observations = observationsByAction(found.assembled)[index] ?? [];
      return (await contentOf(context, found, [observations], Number.POSITIVE_INFINITY))[0];
    },
  };
}
