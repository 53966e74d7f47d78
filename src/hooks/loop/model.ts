import { type Context, context, SpanKind } from '@opentelemetry/api';
import { ATTR } from '../../conventions.js';
import { type Ending, type HookOptions, infoOf, type ModelInfo } from '../callbacks.js';
import { secondsSince } from '../clock.js';
import { AgentPausedError, findPause } from '../collector/budget.js';
import { capturesContent } from '../content/capture.js';
import { learnCaptures } from '../content/on-demand.js';
import { isRecord } from '../content/serialize.js';
import { safely } from '../safely.js';
import { newRun, scopeIn } from '../scope.js';
import { captureRequest, type ModelReport, ModelReports, readResponse } from './model-report.js';
import { blockStep, endStep, isGated, type Plan, passGate, perform, type Step, startStep } from './step.js';

export interface ModelCall<Response = unknown> {
  readonly model: string;
  /** Such as `openai`, `anthropic` or `gcp.gemini`. */
  readonly provider?: string;
  /** Default: `chat`. */
  readonly operation?: string;
  readonly system?: unknown;
  /** A prompt, or the history as it goes to the model. */
  readonly messages?: unknown;
  /** For a client whose responses or chunks are not understood by default. */
  readonly read?: (response: Response) => ModelReport;
}

interface ModelStep<Response> {
  readonly step: Step;
  readonly plan: Plan<ModelInfo>;
  report(response: Response): void;
}

async function refuseIfPaused(step: Step): Promise<void> {
  const pause = await findPause(step);
  if (!pause) return;
  blockStep(step, pause);
  throw new AgentPausedError(pause);
}

function startModelCall<Response>(
  options: HookOptions,
  call: ModelCall<Response>,
  parent: Context,
): ModelStep<Response> {
  const outer = scopeIn(parent);
  const step = startStep(parent, {
    run: outer?.run ?? newRun(options),
    agent: outer?.agent,
    kind: 'model_call',
    operation: call.operation ?? 'chat',
    target: call.model,
    spanKind: SpanKind.CLIENT,
  });
  const reports = new ModelReports(step);
  const plan: Plan<ModelInfo> = {
    before: options.beforeModel,
    after: options.afterModel,
    guard: options.guardBudget ? () => refuseIfPaused(step) : undefined,
    info: () => ({ ...infoOf(step), model: call.model, request: call.messages }),
    describe() {
      step.span.setAttribute(ATTR.requestModel, call.model);
      if (call.provider) step.span.setAttribute(ATTR.provider, call.provider);
      captureRequest(step, call.system, call.messages);
    },
    conclude(ending) {
      if (ending.outcome === 'ok' && ending.result !== undefined) report(ending.result as Response);
      reports.close();
      return ending;
    },
  };
  function report(response: Response): void {
    reports.add(call.read ? call.read(response) : readResponse(response, capturesContent(step)));
  }
  return { step, plan, report };
}

export function wrapModel<T>(options: HookOptions, call: ModelCall<Awaited<T>>, work: () => T): Promise<Awaited<T>> {
  const { step, plan } = startModelCall(options, call, context.active());
  return perform(step, plan, work);
}

export type Stream<Chunk> = AsyncIterable<Chunk> | PromiseLike<AsyncIterable<Chunk>>;

/** An override of a stream is its chunks, or its only chunk. */
const chunksOf = <Chunk>(override: unknown): AsyncIterable<Chunk> | Chunk[] =>
  Array.isArray(override) || (isRecord(override) && Symbol.asyncIterator in override)
    ? (override as Chunk[])
    : [override as Chunk];

export async function* wrapModelStream<Chunk>(
  options: HookOptions,
  call: ModelCall<Chunk>,
  work: () => Stream<Chunk>,
  parent: Context,
): AsyncGenerator<Chunk, void> {
  const { step, plan, report } = startModelCall(options, call, parent);
  if (step.run.onDemand) await learnCaptures(step);
  safely(() => plan.describe?.());
  let ending: Ending = { outcome: 'ok' };
  try {
    const override = isGated(plan) ? await passGate(step, plan) : undefined;
    if (step.blocked) return yield* chunksOf<Chunk>(override);
    const iterator = (await context.with(step.context, work))[Symbol.asyncIterator]();
    // A generator's body runs in the context of whoever asks for its next chunk.
    const next = context.bind(step.context, () => iterator.next());
    let isFirst = true;
    for await (const chunk of { [Symbol.asyncIterator]: () => ({ next, return: iterator.return?.bind(iterator) }) }) {
      if (isFirst) step.span.setAttribute(ATTR.timeToFirstChunk, secondsSince(step.startedAt));
      isFirst = false;
      safely(() => report(chunk));
      yield chunk;
    }
  } catch (error) {
    ending = { outcome: 'error', error };
    throw error;
  } finally {
    endStep(step, plan, ending);
  }
}
