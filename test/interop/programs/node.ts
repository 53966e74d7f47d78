// The newest Node that we support, which the newest OpenTelemetry SDK needs. `.ci/run` uses the same one.
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CACHE, runTool } from './cache.js';

const PREFIX = join(CACHE, 'node24');

export async function newestNodeProgram(): Promise<string> {
  const program = join(PREFIX, 'bin/node');
  const args = ['create', '-y', '-q', '-p', PREFIX, '-c', 'conda-forge', 'nodejs=24'];
  if (!existsSync(program)) await runTool('micromamba', args, tmpdir(), 'Install micromamba to fetch Node 24.');
  return program;
}
