import type { AnswerEvents, EventSpend, EventsAnswer } from '../../net/budget-protocol.js';
import type { Ingest } from '../../otlp/batch.js';
import { Refusal } from '../../otlp/refusal.js';
import { type AgentEvent, parseEvents } from './parse.js';
import type { Place, Places } from './places.js';
import { toSpans } from './spans.js';

export type TakeEvents = (body: Buffer, idempotencyKey: string | undefined) => Promise<EventsAnswer>;

interface EventDependencies {
  readonly ingest: Ingest;
  readonly answerEvents: AnswerEvents;
  readonly now?: () => number;
}

function spendOf(
  { agent, session, run, type, model, inputTokens, outputTokens }: AgentEvent,
  place: Place,
): EventSpend {
  const spend = { service: agent, agent, session, run: run ?? place.traceId.toString('hex') };
  return type === 'llm_call' ? { ...spend, call: { model, inputTokens, outputTokens } } : spend;
}

/** Turns AgentEvents into spans, which take the same path as any others. */
export function createEvents(directory: string, { ingest, answerEvents, now = Date.now }: EventDependencies) {
  let store: Places | undefined;

  async function place(events: readonly AgentEvent[], key: string | undefined) {
    try {
      // Most collectors never see an event, and get neither the library nor the file.
      const { openPlaces } = await import('./places.js');
      store ??= openPlaces(directory, now);
      return store.place(events, key);
    } catch (cause) {
      throw new Refusal('unavailable', `events cannot be recorded now: ${(cause as Error).message}`, { cause });
    }
  }

  const take: TakeEvents = async (body, key) => {
    const events = parseEvents(body);
    const { places, undo } = await place(events, key);
    const receipt = await ingest({ stage: 'raw', signal: 'traces', bytes: toSpans(events, places) }).catch((error) => {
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
    return answerEvents(
      events.map((event, index) => spendOf(event, places[index] as Place)),
      receipt.position,
    );
  };

  return { take, close: (): void => store?.close() };
}
