import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type LabelSettings, labelAttributes } from '../../config/labels.js';
import type { Services } from '../../config/roles.js';
import type { AnswerEvents, EventSpend, EventsAnswer } from '../../net/budget-protocol.js';
import { type Ingest, LARGE_REQUEST_BYTES } from '../../otlp/batch.js';
import { free } from '../../otlp/free.js';
import { Refusal } from '../../otlp/refusal.js';
import { type AgentEvent, parseEvents } from './parse.js';
import { parseInThread } from './parse-in-thread.js';
import { toSpans } from './spans.js';
import type { Stamp, StampStore } from './stamps.js';

const STAMPS_FILE = 'events.sqlite';

/** Takes over the body's memory. */
export type TakeEvents = (
  body: Buffer,
  services: Services,
  idempotencyKey: string | undefined,
) => Promise<EventsAnswer>;

interface EventDependencies {
  readonly ingest: Ingest;
  readonly answerEvents: AnswerEvents;
  readonly now?: () => number;
}

function spendOf(event: AgentEvent, stamp: Stamp, labels: LabelSettings): EventSpend {
  const { agent, session, user, run = stamp.traceId.toString('hex'), type, model, inputTokens, outputTokens } = event;
  const labelled = Object.fromEntries(Object.keys(labels).map((name) => [`label.${name}`, event.labels.get(name)]));
  const spend = { ...labelled, service: agent, agent, session, user, run };
  return type === 'llm_call' ? { ...spend, call: { model, inputTokens, outputTokens } } : spend;
}

/** Turns AgentEvents into spans, which take the same path as any others. */
export function createEvents(
  directory: string,
  declared: LabelSettings,
  { ingest, answerEvents, now = Date.now }: EventDependencies,
) {
  const labels = labelAttributes(declared);
  let store: StampStore | undefined;

  // Most collectors never see an event, and get neither the library nor the file.
  async function openStore(): Promise<StampStore> {
    const { openStampStore } = await import('./stamps.js');
    store ??= openStampStore(join(directory, STAMPS_FILE), now);
    return store;
  }

  async function stamp(events: readonly AgentEvent[], key: string | undefined) {
    try {
      return (await openStore()).stamp(events, key);
    } catch (cause) {
      throw new Refusal('unavailable', `events cannot be recorded now: ${(cause as Error).message}`, { cause });
    }
  }

  const take: TakeEvents = async (body, services, key) => {
    const parse = body.length > LARGE_REQUEST_BYTES ? parseInThread : parseEvents;
    const parsed = await parse(body, Object.keys(labels));
    const { events } = parsed;
    const { stamps, undo } = await stamp(events, key);
    const bytes = toSpans(parsed, stamps, labels);
    free(parsed.metadata);
    const receipt = await ingest({ stage: 'raw', signal: 'traces', services, bytes, mayMove: true }).catch((error) => {
      try {
        undo();
      } catch {
        // The same full disk. The sender must hear of the first failure, which it can retry.
      }
      throw error;
    });
    if (receipt.rejected > 0) {
      throw new Refusal('malformed', `${receipt.rejected} of ${events.length} events were left out: ${receipt.reason}`);
    }
    const spend = services && 'service';
    return answerEvents(
      events.map((event, index) => ({ ...spendOf(event, stamps[index] as Stamp, labels), spend })),
      receipt.position,
    );
  };

  async function snapshot(to: string): Promise<void> {
    if (existsSync(join(directory, STAMPS_FILE))) await (await openStore()).copyTo(join(to, STAMPS_FILE));
  }

  return { take, snapshot, close: (): void => store?.close() };
}
