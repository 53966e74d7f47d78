// In a live (bidirectional) run ADK makes no model spans and calls no model callbacks. So the model's calls are read
// from the agent's events, and the budget is checked on what the application sends.
import { randomUUID } from 'node:crypto';
import { ROOT_CONTEXT, SpanKind, trace } from '@opentelemetry/api';
import { ATTR } from '../../conventions.js';
import { now, toHrTime } from '../clock.js';
import { findPause } from '../collector/budget.js';
import { isRecord } from '../content/serialize.js';
import { type Step, startStep } from '../loop/step.js';
import { markBlocked } from '../outcome.js';
import { safely } from '../safely.js';
import type { Verdict } from '../scope.js';
import { noteUsage, readUsage } from '../usage.js';
import { pausedResponse } from './events.js';
import type { AdkSpan } from './spans.js';
import type { Event, InvocationContext, LiveRequestQueue } from './types.js';

type Events = AsyncGenerator<Event, void, void>;

interface LiveContext extends InvocationContext {
  readonly agent?: { readonly name: string; readonly canonicalModel?: { readonly model: string } };
  liveRequestQueue?: LiveRequestQueue;
}

/** Audio comes in dozens of pieces a second. */
const MEDIA_CHECK_INTERVAL_MS = 1000;

/** A call lasts from the model's first response to its report of usage, which comes before or after the turn's end. */
class LiveCalls {
  private open: Step | undefined;
  private turnEndedAt: number | undefined;
  /** After the report, ADK still repeats the turn's text as a whole. */
  private isTurnReported = false;

  constructor(
    private readonly agent: AdkSpan,
    private readonly context: LiveContext,
  ) {}

  note({ usageMetadata, turnComplete, content, outputTranscription }: Event): void {
    const hasOutput = outputTranscription || content?.parts?.some((part) => !part.functionResponse);
    if (hasOutput && this.turnEndedAt !== undefined) this.end();
    if (hasOutput && !this.isTurnReported) this.start();
    if (isRecord(usageMetadata)) {
      noteUsage(this.start().span, readUsage(usageMetadata));
      this.isTurnReported = this.turnEndedAt === undefined;
      this.end();
    }
    if (!turnComplete) return;
    this.isTurnReported = false;
    if (this.open) this.turnEndedAt ??= now();
  }

  block(pause: Verdict): void {
    this.end();
    markBlocked(this.start(), pause);
    this.end();
  }

  end(): void {
    this.open?.span.end(toHrTime(this.turnEndedAt ?? now()));
    this.open = undefined;
    this.turnEndedAt = undefined;
  }

  private start(): Step {
    if (this.open) return this.open;
    const { run, agent, span } = this.agent;
    const target = this.context.agent?.canonicalModel?.model;
    const call = { kind: 'model_call', operation: 'generate_content', spanKind: SpanKind.CLIENT } as const;
    this.open = startStep(trace.setSpan(ROOT_CONTEXT, span), { run, agent, target, ...call });
    this.open.span.setAttributes({ [ATTR.requestModel]: target });
    return this.open;
  }
}

/** Gives ADK a request to close in place of one that is refused. The application's own queue stays as it is. */
function guardedQueue(queue: LiveRequestQueue, isPaused: () => Promise<boolean>): LiveRequestQueue {
  let checkedAt = now();
  const get: LiveRequestQueue['get'] = async (signal) => {
    const request = await queue.get(signal);
    if (request.close || (request.blob && now() - checkedAt < MEDIA_CHECK_INTERVAL_MS)) return request;
    checkedAt = now();
    return (await isPaused()) ? { close: true } : request;
  };
  return new Proxy(queue, { get: (target, key) => (key === 'get' ? get : Reflect.get(target, key)) });
}

function pausedEvent({ invocationId, agent, branch }: InvocationContext, pause: Verdict): Event {
  const changes = { stateDelta: {}, artifactDelta: {}, requestedAuthConfigs: {}, requestedToolConfirmations: {} };
  return {
    [Symbol.for('google.adk.event')]: true,
    ...{ id: randomUUID(), timestamp: Date.now(), invocationId, author: agent?.name, branch, longRunningToolIds: [] },
    // Nothing else ends a LoopAgent, which would connect again at once.
    actions: { ...changes, escalate: true },
    ...pausedResponse(pause),
  };
}

/** Runs an LlmAgent's live session. A pause closes the connection, and what the model still reports is recorded. */
export async function* watchLiveSession(
  span: AdkSpan,
  context: LiveContext,
  run: (context: LiveContext) => Events,
): Events {
  const { agent, liveRequestQueue: queue } = context;
  const { guardBudget } = span.run.plugin.options;
  const calls = new LiveCalls(span, context);
  let pause: Verdict | undefined;
  async function isPaused(): Promise<boolean> {
    // After a handoff the session is the other agent's, which has a guard of its own.
    if (guardBudget && context.agent === agent) pause ??= await findPause(span);
    return pause !== undefined;
  }
  if (guardBudget && queue) context.liveRequestQueue = guardedQueue(queue, isPaused);
  try {
    for await (const event of (await isPaused()) ? [] : run(context)) {
      if (event.author === agent?.name && context.agent === agent) safely(() => calls.note(event));
      // A model that calls tools in a circle needs no request from the application.
      if (event.usageMetadata && !pause && (await isPaused())) safely(() => queue?.send({ close: true }));
      yield event;
    }
  } finally {
    safely(() => (pause ? calls.block(pause) : calls.end()));
  }
  if (pause) yield pausedEvent(context, pause);
}
