// What the reader has the collector do. One command runs at a time, so a click is never taken for the next row's.
import type { RequestFailed } from './request.js';
import { shared } from './shared.js';

/** After a command the buttons rest this long, which outlasts a double click and a key that is pressed twice. */
const REST_MS = 700;

export const isBusy = shared(false);
/** Why the last command failed. The shell shows it. */
export const commandProblem = shared<string | undefined>(undefined);

/** `what` completes "Could not", as in "pause the agent". */
export async function runCommand(what: string, command: () => Promise<unknown>): Promise<void> {
  isBusy.set(true);
  commandProblem.set(undefined);
  await command().catch(({ message }: RequestFailed) => commandProblem.set(`Could not ${what}: ${message}`));
  setTimeout(() => isBusy.set(false), REST_MS);
}
