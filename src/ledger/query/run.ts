// One run in full. It is assembled from its observations, which alone have its settings and lead to its content.
import type { ActionDetail } from '../../actions/action.js';
import { assemble } from '../../actions/assemble.js';
import { detailOf, observationsByAction } from '../../actions/detail.js';
import type { Observation } from '../../actions/observation.js';
import { describeRun } from '../../actions/sentence.js';
import { covers } from '../../config/roles.js';
import { traceIdOf } from '../columns.js';
import { conversationOfAction, conversationOfRun, previewsOf } from '../content/conversation.js';
import { asContentPart, contentOf, cut, type Found, shareOf } from '../content/read.js';
import type { Context } from '../context.js';
import type { Chunk } from '../head/chunk.js';
import { readFamilies } from '../head/families.js';
import { partsOf } from '../head/parts.js';
import { keepingPrices } from '../head/prices.js';
import { keyOf, observationsOf, pricesOf } from '../head/stored-trace.js';
import type { Ledger } from '../ledger.js';
import { attributesOf } from '../observations/decode.js';
import { ask, asRunId, clause, sql } from './conditions.js';

/** About how many values with content a record has. */
const PARTS_PER_RECORD = 3;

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

export function runQueries(context: Context): Pick<Ledger, 'run' | 'content' | 'conversation'> {
  return {
    async run(id) {
      const found = await findRun(context, id);
      if (!found) return undefined;
      const { run, actions } = found.assembled;
      const lists = observationsByAction(found.assembled);
      const holders = lists.flat().filter(({ hasContent }) => hasContent).length;
      const share = shareOf(PARTS_PER_RECORD * holders);
      const content = await contentOf(context, found, lists, (parts) => parts.map((part) => cut(part, share)));
      const previews = holders > 0 ? previewsOf(actions, content) : undefined;
      const chunkOf = new Map<Observation, Chunk>();
      for (const { chunk, observations } of found.chunks)
        for (const observation of observations) chunkOf.set(observation, chunk);
      const attributes = (observation: Observation) => attributesOf(chunkOf.get(observation) as Chunk, observation);
      const details = actions.map(
        (action, index): ActionDetail =>
          detailOf(
            action,
            lists[index] ?? [],
            content[index]?.map(asContentPart) ?? [],
            attributes,
            previews?.get(action.id),
          ),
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
      return (await contentOf(context, found, [observations]))[0]?.map(asContentPart);
    },

    async conversation(runId, actionId) {
      const found = await findRun(context, runId);
      if (!found) return undefined;
      return actionId === undefined
        ? conversationOfRun(context, found)
        : conversationOfAction(context, found, actionId);
    },
  };
}
