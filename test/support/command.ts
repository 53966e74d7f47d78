// The built command, as a user runs it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { builtCommand } from '../../bench/agentcol.js';

/** `ended` resolves with the exit code. The process is killed when the test ends. */
export function startCommand(args: string[], { env = {}, cwd = undefined } = {}) {
  const [program, ...before] = builtCommand();
  const child = spawn(program, [...before, ...args], { cwd, env: { PATH: process.env.PATH, ...env } });
  const command = { child, stdout: '', stderr: '', ended: once(child, 'close').then(([code]) => code) };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (command[name] += text));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await command.ended;
  });
  return command;
}

export async function runCommand(args: string[], options = {}) {
  const command = startCommand(args, options);
  const code = await command.ended;
  return { code, stdout: command.stdout, stderr: command.stderr };
}
