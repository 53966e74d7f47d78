// Outside programs are built once and kept outside the checkout.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const CACHE = process.env.AGENTCOL_CACHE ?? join(homedir(), '.cache', 'agentcol');

/**
 * The path of the program `name`, which `build` makes if the cache lacks it. `build` gets an empty directory and
 * returns the file that it made there. The file moves into place whole, so two processes may ask at once.
 */
export async function cachedProgram(name: string, build: (directory: string) => Promise<string>): Promise<string> {
  const path = join(CACHE, name);
  if (existsSync(path)) return path;
  console.error(`Building ${name} in ${CACHE}. This takes some minutes, once.`);
  await mkdir(CACHE, { recursive: true });
  const directory = await mkdtemp(join(CACHE, 'build-'));
  try {
    await rename(await build(directory), path);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
  return path;
}

/** Runs a build tool and returns what it printed. `remedy` says how to get the tool if it is missing. */
export async function runTool(tool: string, args: string[], cwd: string, remedy: string): Promise<string> {
  try {
    const env = { ...process.env, CGO_ENABLED: '0', GOWORK: 'off' };
    return (await promisify(execFile)(tool, args, { cwd, env, maxBuffer: 1 << 26 })).stdout;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ENOENT') throw cause;
    throw new Error(`\`${tool}\` is not on PATH. ${remedy}`, { cause });
  }
}
