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
  replay: Replay,
  log: Observability['log'],
): Promise<string[]> {
  const { startPrivateReceiver } = await import('./receiver.js');
  const problems: string[] = [];
  const receiver = await startPrivateReceiver(
    config,
    async (raw) => {
      const { rejected, reason } = await replay.add(raw);
      if (rejected > 0) problems.push(`the command sent invalid records: ${reason}`);
      return { rejected, reason, position: 0 };
    },
    { log, registry: new Registry() },
  );
  const failure = await runToEnd(sources, receiver.environment).finally(receiver.close);
  return failure ? [failure, ...problems] : problems;
}

/** Undefined for scores that belong to no run, which the ledger lists like one. */
const pathOfRun = (actions: readonly Action[]): string[] | undefined =>
  actions.length > 0 && actions.every(({ kind }) => kind === 'evaluation') ? undefined : pathOf(actions);

/** Reading a run back assembles its whole trace, which may hold all of a suite's runs. So paths are noted on commit. */
function followPaths(ledger: Ledger): (run: Run) => Promise<string[] | undefined> {
  const noted = new Map<string, { actionCount: number; path: string[] | undefined }>();
  ledger.onCommit((changes) => {
    for (const { run, actions, isWhole } of changes)
      if (isWhole) noted.set(run.id, { actionCount: actions.length, path: pathOfRun(actions) });
  });
  return async ({ id, action_count }) => {
    const last = noted.get(id);
    return last?.actionCount === action_count ? last.path : pathOfRun((await ledger.run(id))?.actions ?? []);
  };
}

async function readRuns(ledger: Ledger, findPath: ReturnType<typeof followPaths>): Promise<RunWithPath[]> {
  await ledger.settle();
  const runs: RunWithPath[] = [];
  let cursor: string | undefined;
  do {
    const page = await ledger.runs({ cursor, limit: PAGE });
    for (const run of page.runs) {
      const path = await findPath(run);
      if (path) runs.push({ ...run, path });
    }
    cursor = page.next ?? undefined;
  } while (cursor !== undefined);
  return runs.reverse();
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
  const findPath = followPaths(replay.ledger);
  try {
    for (const file of sources.recordings) {
      for await (const { rejected, reason } of replay.addFile(file))
        if (rejected > 0) problems.push(`${file}: it holds invalid records: ${reason}`);
    }
    if (sources.command.length > 0) problems.push(...(await hearCommand(config, sources, replay, log)));
    const runs = await readRuns(replay.ledger, findPath);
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
