import type { Pause } from '../budgets/budget.js';
import { labelOfScope } from '../conventions.js';
import { subjectsOf } from '../net/budget-protocol.js';
import { connect, type FilterOptions } from './client.js';
import { formatTime } from './format.js';
import { print, printJson, printTable } from './output.js';

export type Options = FilterOptions & Partial<Record<'agent' | 'session' | 'run' | 'user' | 'service', string>>;

/** Undefined when nothing is named. */
export function targetOf(
  argument: string | undefined,
  { agent = argument, session, run, user, label, service }: Options,
) {
  const body = { agent, session, run, user, ...label, service };
  const [named, ...more] = subjectsOf(body);
  if (more.length > 0 || (argument !== undefined && argument !== agent)) {
    throw new Error('name one agent, or one of --session, --run, --user and --label');
  }
  return named && { body, words: `The ${labelOfScope(named[0]) ?? named[0]} ${named[1]}` };
}

async function listPauses(options: Options): Promise<void> {
  const { pauses } = await (await connect(options)).get<{ pauses: Pause[] }>('/api/budgets');
  if (options.json) return printJson({ pauses });
  if (pauses.length === 0) return print('Nothing is paused. To pause an agent: agentcol pause AGENT');
  printTable([
    ['PAUSED', 'ID', 'SERVICE', 'SINCE', 'REASON'],
    ...pauses.map(({ scope, id, service, since, reason }) => [scope, id, service, formatTime(since), reason]),
  ]);
}

export async function pause(agent: string | undefined, options: Options): Promise<void> {
  const target = targetOf(agent, options);
  if (!target) return listPauses(options);
  const answer = await (await connect(options)).post('/api/pause', target.body);
  if (options.json) return printJson(answer);
  print(`${target.words} is paused. Where guarding is on, its next model call is refused.`);
}

export async function resume(agent: string | undefined, options: Options): Promise<void> {
  const target = targetOf(agent, options);
  if (!target)
    throw new Error('say what to resume: an agent, --session, --run, --user or --label; `agentcol pause` lists them');
  const answer = await (await connect(options)).post<{ resumed: boolean }>('/api/resume', target.body);
  if (options.json) return printJson(answer);
  print(
    answer.resumed
      ? `${target.words} is resumed.`
      : `${target.words} has no such pause; \`agentcol pause\` lists them.`,
  );
}
