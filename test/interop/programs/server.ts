// Starts and stops a server process in a temporary directory.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const READY_TIMEOUT_MS = 120_000;
const READY_POLL_MS = 10;
const STOP_TIMEOUT_MS = 20_000;
const OUTPUT_KEPT_CHARACTERS = 20_000;

export interface Server {
  pid: number;
  /** The working directory, which `stop` removes. */
  directory: string;
  /** From the start of the process to its first answer. */
  readyAfterMs: number;
  /** The end of what the process has printed. */
  output(): string;
  stop(): Promise<void>;
}

export interface ServerOptions {
  program: string;
  args: string[];
  /** Written to the working directory first, by name. */
  files?: Record<string, string>;
  env?: Record<string, string>;
  /** The server is ready once this answers with a status below 500. */
  readyUrl: string;
}

/** A free `127.0.0.1:PORT` for each name. */
export async function freeAddresses<Name extends string>(...names: Name[]): Promise<Record<Name, string>> {
  // All stay open until the last is known, so that no port is given twice.
  const servers = names.map(() => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const addresses = servers.map((server) => `127.0.0.1:${(server.address() as AddressInfo).port}`);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return Object.fromEntries(names.map((name, index) => [name, addresses[index]])) as Record<Name, string>;
}

/** A file of config/, with the texts that differ outside Docker replaced. A text that the file lacks is an error. */
export async function shippedConfig(name: string, replacements: Record<string, string> = {}): Promise<string> {
  let text = await readFile(new URL(`../../../config/${name}`, import.meta.url), 'utf8');
  for (const [shipped, local] of Object.entries(replacements)) {
    if (!text.includes(shipped)) throw new Error(`config/${name} no longer holds "${shipped}"`);
    text = text.replaceAll(shipped, local);
  }
  return text;
}

export async function getJson<Body>(url: string): Promise<Body> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as Body;
}

async function answers(url: string): Promise<boolean> {
  const response = await fetch(url).catch(() => undefined);
  await response?.arrayBuffer();
  return response !== undefined && response.status < 500;
}

export async function startServer({ program, args, files = {}, env, readyUrl }: ServerOptions): Promise<Server> {
  const directory = await mkdtemp(join(tmpdir(), 'agentcol-server-'));
  for (const [name, text] of Object.entries(files)) await writeFile(join(directory, name), text);

  const startedAt = performance.now();
  // Only PATH is inherited: a developer's OTEL_* variables would send the server's own telemetry elsewhere.
  const child = spawn(program, args, { cwd: directory, env: { PATH: process.env.PATH, ...env } });
  await once(child, 'spawn');
  const closed = once(child, 'close');
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output = (output + chunk).slice(-OUTPUT_KEPT_CHARACTERS);
    });
  }

  async function stop(): Promise<void> {
    child.kill('SIGTERM');
    const timer = setTimeout(kill, STOP_TIMEOUT_MS);
    await closed;
    clearTimeout(timer);
    process.off('exit', kill);
    await rm(directory, { recursive: true, force: true });
  }

  while (!(await answers(readyUrl))) {
    if (child.exitCode !== null || child.signalCode !== null || performance.now() - startedAt > READY_TIMEOUT_MS) {
      await stop();
      throw new Error(`${program} did not start:\n${output}`);
    }
    await sleep(READY_POLL_MS);
  }
  return {
    pid: child.pid as number,
    directory,
    readyAfterMs: performance.now() - startedAt,
    output: () => output,
    stop,
  };
}
