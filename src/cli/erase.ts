import { type EraseAnswer, MAX_ERASED_IDS } from '../api/answers.js';
import { connect, type RemoteOptions } from './client.js';
import { plural } from './format.js';
import { readIds } from './id-file.js';
import { print, printJson, printTable } from './output.js';

type Options = RemoteOptions & Partial<Record<'user' | 'usersFrom' | 'session' | 'sessionsFrom', readonly string[]>>;

async function subjectsOf({ user, usersFrom, session, sessionsFrom }: Options) {
  const isOfUsers = Boolean(user ?? usersFrom);
  // Both at once read as a session of that user, and would erase all of the user.
  if (isOfUsers && (session ?? sessionsFrom)) throw new Error('erase either users or sessions in one command');
  const inFiles = await Promise.all((usersFrom ?? sessionsFrom ?? []).map(readIds));
  const ids = [...new Set([user ?? session ?? [], ...inFiles].flat())];
  if (ids.length === 0 || ids.includes('')) {
    throw new Error('say what to erase: --user ID, --session ID, --users-from FILE or --sessions-from FILE');
  }
  return { kind: isOfUsers ? 'user' : 'session', ids };
}

export async function erase(options: Options): Promise<void> {
  const { kind, ids } = await subjectsOf(options);
  const api = await connect(options);
  let erased: EraseAnswer = { runs: 0, actions: 0, trace_ids: [], unreachable: [] };
  for (let from = 0; from < ids.length; from += MAX_ERASED_IDS) {
    const more = await api.post<EraseAnswer>('/api/erase', { [`${kind}s`]: ids.slice(from, from + MAX_ERASED_IDS) });
    erased = {
      runs: erased.runs + more.runs,
      actions: erased.actions + more.actions,
      trace_ids: [...new Set([...erased.trace_ids, ...more.trace_ids])],
      unreachable: more.unreachable,
    };
  }
  if (options.json) return printJson(erased);
  const { runs, actions, trace_ids, unreachable } = erased;
  const asked = ids.length > 1 ? `, for ${plural(ids.length, kind)}` : '';
  print(
    `Erased ${plural(trace_ids.length, 'trace')}, with ${plural(runs, 'run')} and ${plural(actions, 'action')}${asked}.`,
  );
  if (unreachable.length === 0) return;
  print('', 'Erasure cannot reach what was already sent to these. --json lists the trace ids to remove there.');
  printTable(unreachable.map(({ name, address }) => [`  ${name}`, address]));
}
