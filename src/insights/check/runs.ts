// Gathers the runs to check, from recordings and from a command. They are assembled just as the collector would.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import type { Action, Run } from '../../actions/action.js';
import { pathOf } from '../../actions/path.js';
import type { Config } from '../../config/schema.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { Observability } from '../../observability.js';
import { openReplay, type Replay } from '../../replay.js';
import { compareText } from '../../sort.js';
import { type Arrivals, createArrivals } from './arrivals.js';
import { type RunWithPath, SCENARIO_LABEL } from './trajectory.js';

/** Unless the configuration declares the label. The second is OpenTelemetry's name for a test. */
const SCENARIO_ATTRIBUTES = ['scenario', 'test.case.name'];
/** A name that is hashed must come out the same in every check. */
const HASH_KEY = Buffer.alloc(32);
const PAGE = 1000;
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export interface Sources {
  readonly recordings: readonly string[];
  /** A program and its arguments, or nothing. */
  readonly command: readonly string[];
  /** The file descriptor that the command's standard output goes to. */
  readonly commandOutput: number;
}

export interface Gathered {
  /** Oldest first. */
  readonly runs: readonly RunWithPath[];
  /** Why these may not be all the runs. */
  readonly problems: readonly string[];
}

/** Resolves to what went wrong, if anything did. */
async function runToEnd({ command, commandOutput }: Sources, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const [program = '', ...words] = command;
  const child = spawn(program, words, { env, stdio: ['inherit', commandOutput, 'inherit'] });
  let stoppedBy: NodeJS.Signals | undefined;
  function passOn(signal: NodeJS.Signals): void {
    stoppedBy = signal;
    child.kill(signal);
  }
  for (const signal of STOP_SIGNALS) process.on(signal, passOn);
  try {
    const [code, signal] = await once(child, 'exit');
    if (stoppedBy ?? signal) return `the command was stopped by ${stoppedBy ?? signal}`;
    return code === 0 ? undefined : `the command failed with exit code ${code}`;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return `cannot run ${program}: ${code === 'ENOENT' ? 'there is no such program' : message}`;
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, passOn);
  }
}

async function hearCommand(
  config: Config,
  sources: Sources,
  add: Replay['add'],
  log: Observability['log'],
): Promise<string[]> {
  const { startPrivateReceiver } = await import('./receiver.js');
  const problems: string[] = [];
  const receiver = await startPrivateReceiver(
    config,
    async (raw) => {
      const { rejected, reason } = await add(raw);
      if (rejected > 0) problems.push(`the command sent invalid records: ${reason}`);
      return { rejected, reason, position: 0 };
    },
    { log, registry: new Registry() },
  );
  const failure = await runToEnd(sources, receiver.environment).finally(receiver.close);
  return failure ? [failure, ...problems] : problems;
}

type ActionsOf = (run: Run) => Promise<readonly Action[]>;

/** Reading a run back assembles its whole trace, which may hold all of a suite's runs. So actions are noted on commit. */
function followActions(ledger: Ledger): ActionsOf {
  const noted = new Map<string, readonly Action[]>();
  ledger.onCommit((changes) => {
    for (const { run, actions, isWhole } of changes) if (isWhole) noted.set(run.id, actions);
  });
  return async ({ id, action_count }) => {
    const last = noted.get(id);
    return last?.length === action_count ? last : ((await ledger.run(id))?.actions ?? []);
  };
}

async function readRuns(ledger: Ledger, actionsOf: ActionsOf, { rankOf }: Arrivals): Promise<RunWithPath[]> {
  // Calls that came as log records or as events of one span have equal ranks.
  const inOrder = (left: Action, right: Action): number =>
    left.time - right.time || rankOf(left) - rankOf(right) || compareText(left.tool ?? '', right.tool ?? '');
  await ledger.settle();
  const found: { run: Run; actions: Action[]; rank: number }[] = [];
  let cursor: string | undefined;
  do {
    const page = await ledger.runs({ cursor, limit: PAGE });
    for (const run of page.runs) {
      const listed = await actionsOf(run);
      // Scores that belong to no run are listed like one.
      if (listed.length > 0 && listed.every(({ kind }) => kind === 'evaluation')) continue;
      const actions = listed.toSorted(inOrder);
      found.push({ run, actions, rank: actions[0] ? rankOf(actions[0]) : 0 });
    }
    cursor = page.next ?? undefined;
  } while (cursor !== undefined);
  const showsTools = found.some(({ actions }) =>
    actions.some(({ kind }) => kind === 'tool_call' || kind === 'handoff'),
  );
  return found
    .reverse()
    .sort((left, right) => left.run.time - right.run.time || left.rank - right.rank)
    .map(({ run, actions }) => ({
      ...run,
      path: pathOf(actions, true),
      hidesTools: !showsTools && actions.some(({ finish_reason }) => finish_reason === 'tool_call'),
    }));
}

export async function gatherRuns(given: Config, sources: Sources): Promise<Gathered> {
  const config = { ...given, labels: { [SCENARIO_LABEL]: SCENARIO_ATTRIBUTES, ...given.labels } };
  const problems: string[] = [];
  // The receivers and the ledger warn of what they refuse or drop, and then some runs may be missing.
  function noteWarning(line: string): void {
    const { msg, signal } = JSON.parse(line) as { msg: string; signal?: string };
    if (signal !== 'other' && signal !== 'metrics') problems.push(msg);
  }
  const log = pino({ level: 'warn' }, { write: noteWarning });
  const replay = await openReplay(config, HASH_KEY, { log, registry: new Registry() });
  const actionsOf = followActions(replay.ledger);
  const arrivals = createArrivals();
  const add: Replay['add'] = async (raw) => {
    const processed = await replay.add(raw);
    arrivals.note(processed.batch);
    return processed;
  };
  try {
    for (const file of sources.recordings) {
      for await (const { batch, rejected, reason } of replay.addFile(file)) {
        arrivals.note(batch);
        if (rejected > 0) problems.push(`${file}: it holds invalid records: ${reason}`);
      }
    }
    if (sources.command.length > 0) problems.push(...(await hearCommand(config, sources, add, log)));
    const runs = await readRuns(replay.ledger, actionsOf, arrivals);
    if (runs.length === 0 && problems.length === 0) {
      problems.push(
        sources.command.length > 0
          ? 'the command sent no agent runs; it must export to OTEL_EXPORTER_OTLP_ENDPOINT, and flush before it exits'
          : 'the recordings hold no agent runs',
      );
    }
    return { runs, problems: [...new Set(problems)] };
  } finally {
    await replay.ledger.close();
  }
}
