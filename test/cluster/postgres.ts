// A real PostgreSQL on a free port, with its data in a temporary directory.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { chown, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { runTool } from '../interop/programs/cache.js';
import { freeAddresses } from '../interop/programs/server.js';

const DEBIAN = '/usr/lib/postgresql';
/** Not under the home directory, which the user that PostgreSQL runs as may be unable to enter. */
const CONDA = join(tmpdir(), `agentcol-postgresql-${process.getuid?.()}`);
const NOBODY = 65_534;
const READY_TIMEOUT_MS = 60_000;

/** The directory of the server's programs: Debian's newest, or else conda-forge's, which is installed once. */
export async function postgresPrograms(): Promise<string> {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((left, right) => Number(right) - Number(left)) : [];
  const candidates = [...versions.map((version) => join(DEBIAN, version, 'bin')), join(CONDA, 'bin')];
  const found = candidates.find((directory) => existsSync(join(directory, 'initdb')));
  if (found) return found;
  const remedy = "Install it, or Debian's postgresql package.";
  await runTool('micromamba', ['create', '-y', '-p', CONDA, '-c', 'conda-forge', 'postgresql'], tmpdir(), remedy);
  return join(CONDA, 'bin');
}

export interface Postgres {
  /** The URL of a new, empty database. */
  createDatabase(): Promise<string>;
  /** Stops it as a crash would, and starts it again on the same port and data. */
  restart(downMs?: number): Promise<void>;
  /** Of the postmaster. */
  pid(): number;
  stop(): Promise<void>;
}

export async function startPostgres(): Promise<Postgres> {
  const programs = await postgresPrograms();
  const directory = await mkdtemp(join(tmpdir(), 'agentcol-postgres-'));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) await chown(directory, NOBODY, NOBODY);
  const options = { ...user, cwd: directory, env: { PATH: process.env.PATH } };
  const initArguments = ['-D', 'data', '-U', 'agentcol', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  await promisify(execFile)(join(programs, 'initdb'), initArguments, options);
  const { address } = await freeAddresses('address');
  const urlOf = (database: string) => `postgres://agentcol@${address}/${database}`;

  async function execute(statement: string): Promise<void> {
    const client = new pg.Client(urlOf('postgres'));
    await client.connect();
    await client.query(statement).finally(() => client.end());
  }

  async function launch() {
    const port = address.split(':')[1] as string;
    const child = spawn(join(programs, 'postgres'), ['-D', 'data', '-h', '127.0.0.1', '-p', port, '-k', ''], options);
    const closed = once(child, 'close');
    const quit = () => child.kill('SIGQUIT');
    process.once('exit', quit);
    let output = '';
    child.stderr.on('data', (chunk) => {
      output = (output + chunk).slice(-10_000);
    });
    const answers = () =>
      execute('SELECT 1').then(
        () => true,
        () => false,
      );
    for (const deadline = Date.now() + READY_TIMEOUT_MS; !(await answers()); await sleep(50)) {
      if (child.exitCode !== null || Date.now() > deadline) throw new Error(`PostgreSQL did not start:\n${output}`);
    }
    return {
      pid: child.pid as number,
      async quit() {
        process.off('exit', quit);
        quit();
        await closed;
      },
    };
  }

  let server = await launch();
  let databases = 0;
  return {
    async createDatabase() {
      const name = `ledger_${++databases}`;
      await execute(`CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async restart(downMs = 0) {
      await server.quit();
      await sleep(downMs);
      server = await launch();
    },
    pid: () => server.pid,
    async stop() {
      await server.quit();
      await rm(directory, { recursive: true, force: true });
    },
  };
}
