// `npx tsx bench/queries.ts`: what users call, on a small and a large store. docs/benchmark.md has the method.
import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { figure, markdownTable, median, percentile } from './figures.js';
import { positive } from './flags.js';
import { INGEST_SPANS_PER_SECOND, measureStore, type Row, type Sizes } from './queries/measure.js';
import { filledStore, type Store } from './queries/store.js';

const STORE_SIZES = [10_000, 10_000_000];

interface Options extends Sizes {
  keep?: string;
}

interface Result extends Store {
  rows: Row[];
  peakMegabytes: number;
}

const RESOURCES: { name: string; goal: number; of(result: Result): number }[] = [
  { name: 'Disk, bytes a span', goal: 60, of: ({ bytes, spans }) => bytes / spans },
  { name: 'Peak memory while filling, MB', goal: 350, of: (result) => result.fillingPeakMegabytes },
  { name: 'Peak memory with the queries, MB', goal: 512, of: (result) => result.peakMegabytes },
];

async function measure(spans: number, options: Options): Promise<Result> {
  const scratch = await mkdtemp(join(tmpdir(), 'agentcol-bench-'));
  try {
    const directory = join(scratch, 'data');
    const kept = options.keep && resolve(options.keep, `${spans}-spans`);
    const store = await filledStore(kept || directory, spans);
    // Measuring changes a store, so it gets a copy.
    if (kept) await cp(kept, directory, { recursive: true });
    return { ...store, ...(await measureStore(directory, store, options)) };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

const judged = (timings: number[], { isCeiling }: Row): number => percentile(timings, isCeiling ? 1 : 0.95);

/** `rows` holds the same row of each store. */
function timingCells(rows: Row[]): string[] {
  const { name, goalMs, isCeiling } = rows[0] as Row;
  const cells = rows.map((row) => {
    if (typeof row.timing === 'string') return row.timing;
    const missed = goalMs !== undefined && judged(row.timing, row) > goalMs;
    return `${figure(median(row.timing))} (${figure(judged(row.timing, row))})${missed ? ', missed' : ''}`;
  });
  return [name, ...cells, goalMs === undefined ? '' : `${isCeiling ? 'worst ' : ''}${figure(goalMs)}`];
}

function report(results: Result[]): string {
  const columns = [...results.map(({ spans }) => `${figure(spans)} spans at the start`), 'Goal'];
  const timings = (results[0]?.rows ?? []).map((_, index) =>
    timingCells(results.map(({ rows }) => rows[index] as Row)),
  );
  const resources = RESOURCES.map(({ name, goal, of }) => [
    name,
    ...results.map(of).map((value) => `${figure(value)}${value > goal ? ', missed' : ''}`),
    figure(goal),
  ]);
  return [
    `Milliseconds, median (p95, or worst where the goal says so), while ${figure(INGEST_SPANS_PER_SECOND)} spans a second arrive:`,
    markdownTable(['Interface', ...columns], timings),
    markdownTable(['Resource', ...columns], resources),
  ].join('\n\n');
}

async function run(sizes: string[], options: Options): Promise<void> {
  const results: Result[] = [];
  for (const spans of sizes.length > 0 ? sizes.map(positive) : STORE_SIZES) results.push(await measure(spans, options));
  console.log(report(results));
  if (results.some(({ rows }) => rows.some(({ timing }) => timing === 'wrong answer'))) process.exitCode = 1;
}

const program = new Command('npx tsx bench/queries.ts')
  .argument('[spans...]', 'the sizes of the stores')
  .option('--keep <directory>', 'keep the filled stores here, and reuse those that are here')
  .option('--samples <count>', 'the most times that a query is timed', positive, 60)
  .option('--session-runs <count>', 'the runs of the long session', positive, 50_000)
  .option('--pauses <count>', 'also time GET /budget with this many pauses', positive)
  .action(run);
await program.parseAsync().catch((error) => program.error(error.message));
