import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { condaProgram } from './conda.js';

const VERSION = '5.5.1';
const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const run = promisify(execFile);

/** Docker's Compose plugin if it is installed, else conda-forge's build. Reading a file needs no Docker engine. */
export async function composeCommand(): Promise<[string, ...string[]]> {
  const installed = await run('docker', ['compose', 'version']).catch(() => undefined);
  if (installed) return ['docker', 'compose'];
  return [await condaProgram('docker-compose', VERSION)];
}

export interface ComposeService {
  image?: string;
  command?: string[];
  environment?: Record<string, string>;
  ports?: { host_ip?: string; target: number; published: string }[];
  volumes?: { type: string; source: string; target: string }[];
}

/** The services of a compose file, as `docker compose config` resolves them with no variable set. */
export async function composeServices(file = 'docker-compose.yml'): Promise<Record<string, ComposeService>> {
  const [program, ...args] = await composeCommand();
  const env = { PATH: process.env.PATH, HOME: process.env.HOME };
  const { stdout } = await run(program, [...args, '--file', file, 'config', '--format', 'json'], { cwd: ROOT, env });
  return JSON.parse(stdout).services;
}
