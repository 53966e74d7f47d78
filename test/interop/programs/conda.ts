import { join } from 'node:path';
import { cachedProgram, runTool } from './cache.js';

/** A program from conda-forge that is one file. `from` is its package. */
export function condaProgram(name: string, version: string, from = name): Promise<string> {
  return cachedProgram(`${name}-${version}`, async (directory) => {
    const args = ['create', '--yes', '--prefix', join(directory, 'env'), '-c', 'conda-forge', `${from}=${version}`];
    await runTool('micromamba', args, directory, `Install micromamba, which fetches ${name}.`);
    return join(directory, 'env/bin', name);
  });
}
