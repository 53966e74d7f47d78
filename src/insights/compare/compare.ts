// Compares the runs of two values of a dimension, or of two stretches of time.
import type { ScoreSettings } from '../../config/scores.js';
import { BadQuery, type Ledger } from '../../ledger/ledger.js';
import { ask, type Clause, sql, together } from '../../ledger/query/conditions.js';
import { newestFirst } from '../../ledger/query/pages.js';
import type { Reader } from '../../ledger/store.js';
import type { Change, Comparison } from '../answers.js';
import { reportsCache, sideWithoutCache, withoutZeroCache } from './cache.js';
import { findOwnPaths, judgePaths } from './paths.js';
import { type RunSamples, type Sample, sampleRuns, sampleScores, sampleTools } from './samples.js';
import { type BySide, bySide, type Compared, type CompareQuery, comparedRuns, type SideName } from './sides.js';
import { FALSE_VERDICTS, RISK_SHARES, ratioOf } from './statistics.js';
import { judge } from './verdicts.js';
import { summarise } from './wording.js';

const EXAMPLES = 3;

/** For each side, SQL for the runs that lie on its side of the middle between the two. */
function showing(change: Change | undefined, samples: readonly Sample[]): BySide<Clause | string> {
  const sample = samples.find(
    ({ measure, name, label }) => measure === change?.measure && name === change.name && label === change.label,
  );
  if (!sample || !change?.differs) return bySide(() => 'TRUE');
  const { a, b } = bySide((side) => ratioOf(sample.sums[side]) as number);
  const { more, less } = sample.showing((a + b) / 2);
  return b > a ? { a: less, b: more } : { a: more, b: less };
}

async function findExamples(reader: Reader, compared: Compared, side: SideName, condition: Clause | string) {
  const rows = await newestFirst(reader, { ...compared.times[side], count: EXAMPLES }, async (since) =>
    ask<{ run_id: string }>(
      reader,
      sql`SELECT run_id FROM ${await compared.runs({ ...compared.times[side], since })} WHERE in_${side} = 1 AND is_compared = 1 AND ${condition}
      ORDER BY time DESC, run_id DESC LIMIT ${String(EXAMPLES)}`,
    ),
  );
  return rows.map(({ run_id }) => run_id);
}

/** Undefined if it needs the actions, and the reader has none. */
async function measure(reader: Reader, compared: Compared, withActions: boolean): Promise<RunSamples | undefined> {
  const runs = await compared.runs();
  const ofRuns = await sampleRuns(reader, runs);
  const uncached = sideWithoutCache(ofRuns.samples);
  if (uncached && !withActions) return undefined;
  const isZeroKnown = uncached && (await reportsCache(reader, compared.scope, runs, uncached));
  const hasBoth = ofRuns.runs.a > 0 && ofRuns.runs.b > 0;
  const samples = [
    ...(isZeroKnown ? ofRuns.samples : withoutZeroCache(ofRuns.samples)),
    ...(hasBoth && ofRuns.hasScores ? await sampleScores(reader, runs) : []),
    ...(hasBoth ? await sampleTools(reader, runs, ofRuns.runs) : []),
  ];
  return { ...ofRuns, samples };
}

/** `risk` is how often it may find a difference between equal behaviours. */
export async function compare(
  ledger: Pick<Ledger, 'read'>,
  query: CompareQuery,
  scores: ScoreSettings,
  risk = FALSE_VERDICTS,
): Promise<Comparison> {
  const { by } = query;
  if (query.a.value === query.b.value) throw new BadQuery('a and b are the same; name two different values');
  /** Undefined if it needs the actions after all, which take time to make ready. */
  const attempt = (withActions: boolean) =>
    ledger.read(withActions ? ['runs', 'actions'] : ['runs'], async (tables) => {
      const { reader } = tables;
      const compared = await comparedRuns(tables, query);
      const [measured, paths] = await together(
        measure(reader, compared, withActions),
        findOwnPaths(reader, await compared.runs(), compared.scope),
      );
      if (!measured) return undefined;
      const { runs: counts, leftOut, samples } = measured;
      const changes = judge(samples, scores, risk);
      const own = judgePaths(counts.a > 0 && counts.b > 0 ? paths : [], measured, risk * RISK_SHARES.paths);
      const conditions = showing(changes[0], samples);
      const describe = async (side: SideName) => ({
        value: query[side].value,
        runs: counts[side],
        left_out: leftOut[side],
        examples: counts[side] > 0 ? await findExamples(reader, compared, side, conditions[side]) : [],
      });
      const [a, b] = await together(describe('a'), describe('b'));
      const findings = { by, a, b, changes, appeared: own.b, vanished: own.a };
      return { summary: summarise(findings), ...findings };
    });
  return (await attempt(by === 'provider')) ?? ((await attempt(true)) as Comparison);
}
