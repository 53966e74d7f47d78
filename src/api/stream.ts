import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { z } from 'zod';
import type { Feed, FeedQuery, Ledger, Queries } from '../ledger/ledger.js';
import { traceOf } from '../observability.js';
import { Refusal } from '../otlp/refusal.js';
import { watchLateMatches } from './late-matches.js';
import { filtered, kind, withLabels } from './queries.js';
import { type Route, route } from './route.js';

const MAX_STREAMS = 100;
const PAGE_SIZE = 200;
/** Commits are gathered for this long, so that watchers cost ingest little. */
const PACE_MS = 100;
/** Other collectors that share the ledger commit without telling this one. */
const POLL_MS = 500;
/** Keeps proxies from closing a quiet stream. */
const HEARTBEAT_MS = 15_000;
const RECONNECT_MS = 1000;

export interface Streams {
  readonly route: Route;
  /** Their readers connect again, and so show their token again. */
  endAll(): void;
}

/** The closing id lets a reader resume behind what its filter skipped. */
function eventsOf({ entries, next }: Feed): string {
  const events = entries.map(({ seq, action }) => `id: ${seq}\nevent: action\ndata: ${JSON.stringify(action)}\n\n`);
  return `${events.join('')}id: ${next}\n\n`;
}

export function createStreams(
  ledger: Pick<Ledger, 'within' | 'onCommit' | 'head'>,
  labels: readonly string[],
  log: Logger,
): Streams {
  const open = new Set<ServerResponse>();

  async function pump(
    response: ServerResponse,
    queries: Queries,
    query: FeedQuery,
    isResumed: boolean,
    signal: AbortSignal,
  ): Promise<void> {
    let { after } = query;
    const lateMatches = await watchLateMatches(queries, query, isResumed);
    let committed = false;
    let sentAt = performance.now();
    async function send(feed: Feed): Promise<void> {
      sentAt = performance.now();
      // A slow reader falls behind in the ledger, not in memory.
      if (!response.write(eventsOf(feed))) await once(response, 'drain', { signal });
    }
    const stopListening = ledger.onCommit(() => {
      committed = true;
    });
    try {
      while (!signal.aborted) {
        committed = false;
        const feed = await queries.feed({ ...query, after, limit: PAGE_SIZE });
        for await (const late of lateMatches(after, feed)) await send(late);
        after = feed.next;
        if (feed.entries.length > 0 || performance.now() - sentAt > HEARTBEAT_MS) await send(feed);
        if (feed.more) await sleep(0, undefined, { signal });
        else {
          for (let waited = 0; waited === 0 || (!committed && waited < POLL_MS); waited += PACE_MS) {
            await sleep(PACE_MS, undefined, { signal });
          }
        }
      }
    } finally {
      stopListening();
    }
  }

  return {
    route: route({
      method: 'GET',
      path: '/api/stream',
      role: 'view',
      heedsServices: true,
      summary: 'New actions as server-sent events named `action`. It resumes from `Last-Event-ID`.',
      query: filtered(labels, {
        kind,
        after: z.coerce.number().int().min(0).optional().describe('The last id seen, or 0 for all. Else from now on.'),
      }),
      isEndless: true,
      answer: ['text/event-stream'],
      async handle({ services, query, request, reply }) {
        const head = await ledger.head();
        if (open.size >= MAX_STREAMS) throw new Refusal('unavailable', `there are already ${MAX_STREAMS} streams`);
        const lastSeen = /^\d+$/.exec(String(request.headers['last-event-id']))?.[0];
        // An id beyond the head is from another ledger, and would hide all that is to come.
        const after = Math.min(Number(lastSeen ?? query.after ?? head), head);
        const response = reply.hijack().raw;
        if (request.raw.socket.destroyed) return reply;
        const closed = new AbortController();
        open.add(response);
        response.once('close', () => closed.abort());
        response.writeHead(200, { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
        response.write(`retry: ${RECONNECT_MS}\nid: ${after}\n\n`);
        try {
          const isResumed = (lastSeen ?? query.after) !== undefined;
          await pump(response, ledger.within(services), { ...withLabels(query), after }, isResumed, closed.signal);
        } catch (error) {
          if (!response.destroyed) log.error({ error: traceOf(error) }, 'a stream failed');
        }
        open.delete(response);
        response.destroy();
        return reply;
      },
    }),
    endAll() {
      for (const response of open) response.destroy();
    },
  };
}
