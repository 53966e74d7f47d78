// The runs of many traces as they stand now, assembled from their observations.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type AssembledRun, assemble } from '../../actions/assemble.js';
import { traceIdOf } from '../columns.js';
import type { Context } from '../context.js';
import { NO_ADDITIONS, toFamilies } from '../head/families.js';
import { partsOf } from '../head/parts.js';
import { keepingPrices } from '../head/prices.js';
import { keyOf, observationsOf, pricesOf } from '../head/stored-trace.js';
import type { TraceRuns } from '../ledger.js';

/** About how much of the stored traces is in memory at once. */
const READ_BYTES = 1 << 20;

const liesIn = (id: string, { run, actions }: AssembledRun): boolean =>
  run.trace_id === id || actions.some(({ trace_id }) => trace_id === id);

/** `settle` assembles those of the keys that wait for it, which raises their alerts. */
export async function* runsOfTraces(
  { store, price }: Context,
  ids: readonly string[],
  settle: (keys: readonly string[]) => Promise<void>,
): AsyncGenerator<TraceRuns> {
  const { database } = store;
  const readAll = (keys: readonly string[]) => store.read(database, keys, Number.POSITIVE_INFINITY);
  const left = new Set((await partsOf(database, ids)).map(keyOf));
  await settle([...left]);
  while (left.size > 0) {
    for (const family of await toFamilies(await store.read(database, [...left], READ_BYTES), readAll, NO_ADDITIONS)) {
      const runs = assemble(family.flatMap(observationsOf), keepingPrices(price, pricesOf(family), []));
      for (const { key, chunks } of family) {
        if (!left.delete(key) || !chunks[0]) continue;
        const id = traceIdOf(key);
        yield { id, receivedAt: chunks[0].chunk.receivedAt, runs: runs.filter((run) => liesIn(id, run)) };
      }
    }
    await nextTurn();
  }
}
