import type { EraseAnswer } from '../api/answers.js';
import { connect, type RemoteOptions } from './client.js';
import { plural } from './format.js';
import { print, printJson, printTable } from './output.js';

export async function erase({
  user,
  session,
  ...options
}: RemoteOptions & { user?: string; session?: string }): Promise<void> {
  if (!user && !session) throw new Error('say what to erase: --user ID or --session ID');
  const api = await connect(options);
  const answer = await api.post<EraseAnswer>('/api/erase', { user, session });
  if (options.json) return printJson(answer);
  const { runs, actions, trace_ids, unreachable } = answer;
  print(`Erased ${plural(trace_ids.length, 'trace')}, with ${plural(runs, 'run')} and ${plural(actions, 'action')}.`);
  if (unreachable.length === 0) return;
  print('', 'Erasure cannot reach what was already sent to these. --json lists the trace ids to remove there.');
  printTable(unreachable.map(({ name, address }) => [`  ${name}`, address]));
}
