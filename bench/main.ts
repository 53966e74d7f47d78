// `npm run bench`: progress goes to stderr, and the report, in Markdown, to stdout. docs/benchmark.md has the method.
import { availableParallelism, cpus } from 'node:os';
import { Command, Option } from 'commander';
import { OTELCOL_VERSION } from '../test/interop/programs/otelcol.js';
import { positive } from './flags.js';
import { measureInterfaces } from './interfaces/measure.js';
import { type Cell, selectCells } from './throughput/cells.js';
import { measureCell, type Schedule, type Starters } from './throughput/measure.js';
import { type OurOptions, startOurs } from './throughput/ours.js';
import { startPeer, startRelay } from './throughput/peer.js';
import { type CellResult, rate, SUBJECTS, type SubjectName, throughputReport } from './throughput/report.js';
import { LONG_RUN_SPANS } from './traffic.js';

const STORE_SIZES = [10_000, 10_000_000];

interface Options extends Schedule, OurOptions {
  cells?: string[];
  length: number;
  subjects?: SubjectName[];
  interfaces?: boolean;
  stored?: string[];
}

function startersFor(cell: Cell, options: Options): Starters {
  const all = {
    agentcol: (cell: Cell, sinkUrl: string) => startOurs(cell, sinkUrl, options),
    peer: startPeer,
    relay: startRelay,
  };
  const names = options.subjects ?? SUBJECTS.filter((name) => name !== 'relay' || cell.withRelay);
  return new Map(names.map((name) => [name, all[name]]));
}

async function measureThroughput(cells: Cell[], options: Options): Promise<string> {
  const results: CellResult[] = [];
  for (const cell of cells) {
    const result = await measureCell(cell, startersFor(cell, options), options);
    results.push(result);
    for (const [subject, outcome] of Object.entries(result.outcomes)) {
      console.error(
        `${cell.name} ${subject}: ${rate(outcome)}${outcome instanceof Error ? `: ${outcome.message}` : ''}`,
      );
      if (outcome instanceof Error) process.exitCode = 1;
    }
  }
  const long = cells.some((cell) => cell.fixedJob) ? `, and of ${options.longRounds} for \`long\`` : '';
  return `Median of ${options.rounds} rounds of ${options.seconds} s${long}. ${throughputReport(results)}`;
}

async function run(options: Options): Promise<void> {
  const cells = selectCells(options.cells, Math.ceil(options.length));
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}`;
  console.log(`${machine}, Node ${process.version}, OpenTelemetry Collector ${OTELCOL_VERSION}.\n`);
  if (options.cells || !options.interfaces) console.log(`${await measureThroughput(cells, options)}\n`);
  if (options.interfaces || !(options.cells || options.subjects)) {
    console.log(await measureInterfaces(options.stored?.map(positive) ?? STORE_SIZES));
  }
}

const program = new Command('npm run bench --')
  .option('--cells <names...>', 'cells (strip/grpc), workloads (strip) or variants (grpc)')
  .addOption(new Option('--subjects <names...>', 'what to run').choices(SUBJECTS))
  .option('--interfaces', 'start-up, /metrics, alerts and the live stream')
  .option('--stored <spans...>', 'the sizes of the store on which those are timed')
  .option('--rounds <count>', 'measured rounds', positive, 3)
  .option('--seconds <seconds>', 'the length of a round', positive, 3)
  .option('--length <spans>', 'the spans of each run of `long`', positive, LONG_RUN_SPANS)
  .option('--long-rounds <count>', 'measured rounds of `long`, each of them whole runs', positive, 1)
  .option('--warm-up-seconds <seconds>', 'the CPU time that a subject works before them', positive, 5)
  .option('--workers <count>', "agentcol's `workers` setting")
  .option('--profile <directory>', 'write CPU profiles of agentcol')
  .action(run);
await program.parseAsync().catch((error) => program.error(error.message));
