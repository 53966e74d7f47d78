// A run's row has no cached tokens both where the cache missed and where its calls did not say.
import { ask, type Clause, sql } from '../../ledger/query/conditions.js';
import type { Reader, Scope } from '../../ledger/store.js';
import type { Sample } from './samples.js';
import { bySide, type SideName } from './sides.js';
import { ratioOf } from './statistics.js';

const isCacheHitRate = ({ measure }: Sample): boolean => measure === 'cache_hit_rate';

/** The side without a cached token, if the other has some. Only its calls tell whether it has lost the cache. */
export function sideWithoutCache(samples: readonly Sample[]): SideName | undefined {
  const { sums } = samples.find(isCacheHitRate) as Sample;
  const { a, b } = bySide((side) => ratioOf(sums[side]));
  if (a === 0 && b) return 'a';
  return b === 0 && a ? 'b' : undefined;
}

export async function reportsCache(reader: Reader, scope: Scope, runs: Clause, side: SideName): Promise<boolean> {
  const rows = await ask(
    reader,
    sql`SELECT 1 FROM ${await reader.actions({ since: scope.since })} a WHERE cache_read_tokens IS NOT NULL
      AND run_key IN (SELECT run_key FROM ${runs} WHERE in_${side} = 1 AND is_compared = 1) LIMIT 1`,
  );
  return rows.length > 0;
}

/** Makes a cache hit rate of zero unknown. */
export const withoutZeroCache = (samples: readonly Sample[]): Sample[] =>
  samples.map((sample) =>
    isCacheHitRate(sample)
      ? { ...sample, sums: bySide((side) => (ratioOf(sample.sums[side]) ? sample.sums[side] : [])) }
      : sample,
  );
