// Runs Python scripts in the cached virtual environment that holds the plugin and the real OTLP exporters.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const run = promisify(execFile);

/** `script` is relative to the repository. `env` is its whole environment, so no other endpoint can reach it. */
export type Python = (script: string, args: string[], env: Record<string, string>) => Promise<{ stderr: string }>;

/** The path of the environment's interpreter. */
export async function pythonProgram(): Promise<string> {
  const { stdout: venv } = await run(join(ROOT, 'python/make-venv'));
  return join(venv.trim(), 'bin/python');
}

export async function installPython(): Promise<Python> {
  const program = await pythonProgram();
  return (script, args, env) => run(program, [join(ROOT, script), ...args], { env });
}
