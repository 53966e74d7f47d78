import type { Capture } from '../captures/capture.js';
import { connect } from './client.js';
import { formatTime } from './format.js';
import { print, printJson, printTable } from './output.js';
import { type Options, targetOf } from './pause.js';

type CaptureOptions = Options & { readonly for?: string; readonly end?: boolean };

async function listCaptures(options: CaptureOptions): Promise<void> {
  if (options.end || options.for !== undefined) {
    throw new Error('say whose content: an agent, --session, --run, --user or --label; `agentcol capture` lists them');
  }
  const answer = await (await connect(options)).get<{ captures: Capture[] }>('/api/captures');
  const captures = answer.captures.filter(({ service }) => !options.service || !service || service === options.service);
  if (options.json) return printJson({ captures });
  if (captures.length === 0) return print('No capture is on. To start one: agentcol capture --user ID --for 1h');
  printTable([
    ['CAPTURED', 'ID', 'SERVICE', 'UNTIL', 'BY'],
    ...captures.map(({ scope, id, service, until, by }) => [scope, id, service, formatTime(until), by]),
  ]);
}

export async function capture(agent: string | undefined, options: CaptureOptions): Promise<void> {
  const target = targetOf(agent, options);
  if (!target) return listCaptures(options);
  const client = await connect(options);
  if (options.end) {
    const answer = await client.post<{ ended: boolean }>('/api/captures/end', target.body);
    if (options.json) return printJson(answer);
    const outcome = answer.ended ? 'is no longer captured' : 'has no such capture; `agentcol capture` lists them';
    return print(`${target.words} ${outcome}.`);
  }
  const started = await client.post<Capture>('/api/captures', { ...target.body, for: options.for });
  if (options.json) return printJson(started);
  print(`${target.words} is captured until ${formatTime(started.until)}, where the agent's code has opted in.`);
}
