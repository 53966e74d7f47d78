import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Action } from '../actions/action.js';
import { ApiError, connect, type FilterOptions, queryOf } from './client.js';
import { formatDuration, formatFacts, formatTime } from './format.js';
import { print, printError } from './output.js';

const RECONNECT_MS = 1000;

/** The fields of each whole server-sent event. Ends when the connection does, for whatever reason. */
async function* eventsIn(response: IncomingMessage): AsyncGenerator<{ id?: string; data?: string }> {
  let rest = '';
  try {
    for await (const chunk of response.setEncoding('utf8')) {
      const events = (rest + chunk).split('\n\n');
      rest = events.pop() ?? '';
      for (const event of events) {
        yield Object.fromEntries(event.split('\n').map((line) => /^(\w+): (.*)$/s.exec(line)?.slice(1) ?? []));
      }
    }
  } catch {
    // The caller connects again.
  }
}

function lineOf(action: Action): string {
  const { time, run_id, author, kind, outcome, duration_ms } = action;
  const parts = [formatTime(time), run_id, author, kind, outcome, formatDuration(duration_ms), formatFacts(action)];
  return parts.filter(Boolean).join('  ');
}

export async function tail(options: FilterOptions): Promise<void> {
  const api = await connect(options);
  let after: string | undefined;
  const open = (): Promise<IncomingMessage> => api.open('/api/stream', { ...queryOf(options), after });

  async function reopen(): Promise<IncomingMessage> {
    printError('lost the collector; will go on from here when it is back');
    for (;;) {
      await sleep(RECONNECT_MS);
      try {
        return await open();
      } catch (error) {
        if (error instanceof ApiError && error.status < 500) throw error;
      }
    }
  }

  // With a time in the past, the stream begins with what is already recorded.
  if ('since' in options) after = '0';
  let response = await open();
  process.stderr.write('Waiting for actions. Stop with Ctrl-C.\n');
  for (;;) {
    for await (const { id, data } of eventsIn(response)) {
      if (data !== undefined) print(options.json ? data : lineOf(JSON.parse(data)));
      after = id ?? after;
    }
    response = await reopen();
  }
}
