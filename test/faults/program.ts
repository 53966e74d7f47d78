// The built collector as a process that can be killed and started again, on the same ports and data.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { metricTotal } from '../../bench/agentcol.js';
import { freeAddresses, getJson } from '../interop/programs/server.js';
import { temporaryDirectory } from '../queue/support.js';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const OUTPUT_KEPT_CHARACTERS = 50_000;

/** `FAULTS=long` takes each run to its full size. */
export const LONG = process.env.FAULTS === 'long';
export const SEED = Number(process.env.FAULTS_SEED ?? 1);

export interface ProgramOptions {
  nodeFlags?: string[];
  /** A command that ends by executing its arguments. */
  wrapper?: (directory: string) => string[];
}

export type Program = Awaited<ReturnType<typeof prepareProgram>>;

export async function prepareProgram(settings = {}, { nodeFlags = [], wrapper }: ProgramOptions = {}) {
  const home = await temporaryDirectory();
  const directory = join(home, 'data');
  const configFile = join(home, 'collector.yaml');
  const { http, grpc, metrics, ui } = await freeAddresses('http', 'grpc', 'metrics', 'ui');
  let child: ChildProcess;
  let ended: Promise<unknown> = Promise.resolve();
  let output = '';

  function configure({ receivers, exporters, storage, ...rest }) {
    const config = {
      ...rest,
      receivers: { ...receivers, otlp: { protocols: { http: { endpoint: http }, grpc: { endpoint: grpc } } } },
      exporters: { ...exporters, prometheus: { ...exporters?.prometheus, endpoint: metrics } },
      storage: { directory, ...storage },
      ui: { endpoint: ui },
    };
    writeFileSync(configFile, stringify(config));
  }

  /** Resolves with the exit code. */
  function launch() {
    const node = [process.execPath, ...nodeFlags, MAIN, 'run', '--config', configFile];
    const [command, ...args] = [...(wrapper?.(directory) ?? []), ...node];
    child = spawn(command, args, { cwd: home, env: { PATH: process.env.PATH } });
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        output = (output + chunk).slice(-OUTPUT_KEPT_CHARACTERS);
      });
    }
    ended = once(child, 'close').then(([code]) => code);
    return ended;
  }

  async function readiness() {
    const response = await fetch(`http://${ui}/readyz`).catch(() => undefined);
    return { status: response?.status, text: await response?.text() };
  }

  async function start() {
    launch();
    const isUp = async () => child.exitCode !== null || (await readiness()).status === 200;
    await expect.poll(isUp, { interval: 20 }).toBe(true);
    if (child.exitCode !== null) throw new Error(`The collector did not start:\n${output}`);
  }

  /** Resolves with the exit code. */
  function stop(signal: NodeJS.Signals = 'SIGTERM') {
    child?.kill(signal);
    return ended;
  }

  configure(settings);
  onTestFinished(async ({ task }) => {
    await stop('SIGKILL');
    if (task.result?.state === 'fail') console.error(output.slice(-3000));
  });
  return {
    home,
    directory,
    configFile,
    httpUrl: `http://${http}`,
    grpcAddress: grpc,
    metricsAddress: metrics,
    configure,
    launch,
    start,
    stop,
    readiness,
    pid: () => child.pid,
    isRunning: () => child.exitCode === null && child.signalCode === null,
    output: () => output,
    api: (path: string) => getJson(`http://${ui}/api/${path}`),
    metric: async (name: string) => metricTotal(await (await fetch(`http://${metrics}/metrics`)).text(), name),
  };
}

export async function startProgram(settings = {}, options: ProgramOptions = {}) {
  const program = await prepareProgram(settings, options);
  await program.start();
  return program;
}
