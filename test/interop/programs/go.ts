import { join } from 'node:path';
import { cachedProgram, runTool } from './cache.js';

export const go = (directory: string, ...args: string[]): Promise<string> =>
  runTool('go', args, directory, 'The real programs are built from their Go modules: install Go 1.26 or later.');

/** Builds a main package in the module at `directory` and returns the program's path. */
export async function goBuild(directory: string, main: string, ...flags: string[]): Promise<string> {
  const program = join(directory, 'program');
  await go(directory, 'build', '-mod=mod', '-buildvcs=false', '-ldflags=-s -w', ...flags, '-o', program, main);
  return program;
}

/** A published main package, built as it is. */
export function goProgram(name: string, main: string, version: string, ...flags: string[]): Promise<string> {
  return cachedProgram(`${name}-${version}`, async (directory) => {
    await go(directory, 'mod', 'init', 'programs');
    await go(directory, 'get', '-tool', `${main}@${version}`);
    return goBuild(directory, main, ...flags);
  });
}
