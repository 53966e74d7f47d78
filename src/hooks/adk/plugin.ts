import { ATTR } from '../../conventions.js';
import { type HookOptions, infoOf, type ModelInfo, runAfter, runBefore, takeVerdict } from '../callbacks.js';
import { now } from '../clock.js';
import { findPause } from '../collector/budget.js';
import { capturesContent } from '../content/capture.js';
import { learnCaptures } from '../content/on-demand.js';
import { noteVerdict } from '../outcome.js';
import { safely } from '../safely.js';
import { joinSdk } from '../sdk/join.js';
import { asContent, endingOf, textOfRefusal, watchAgent, watchAgentTool } from './agents.js';
import { pausedResponse, recordEvent, recordUserEvent } from './events.js';
import { newMessages } from './messages.js';
import { guessPolicy, PLUGIN_NAME, putFirst } from './plugins.js';
import { activeAdkSpan, beginRun, rootOf, spanOf } from './runs.js';
import { type AdkSpan, ModelSpan } from './spans.js';
import { endToolCall, type ToolCall, toolInfo } from './tools.js';
import type {
  CallbackContext,
  Event,
  InvocationContext,
  LlmRequest,
  LlmResponse,
  Override,
  ToolParams,
} from './types.js';

interface RunParams {
  readonly invocationContext: InvocationContext;
}

interface ModelParams {
  readonly callbackContext: CallbackContext;
  readonly llmRequest: LlmRequest;
}

/** ADK throws this in place of a model call. */
const CALL_LIMIT = /^Max number of llm calls/;

/**
 * Records everything that an ADK Runner's agents do: `new Runner({ plugins: [new AgentcolPlugin()] })`.
 * An error in a plugin would end the run, so all recording happens `safely`.
 */
export class AgentcolPlugin {
  readonly name = PLUGIN_NAME;
  /** By the `actions` that all callbacks of one model call share. */
  readonly #modelCalls = new WeakMap<object, ModelInfo>();
  readonly #toolCalls = new WeakMap<CallbackContext, ToolCall>();

  constructor(readonly options: HookOptions = {}) {
    joinSdk();
  }

  async onUserMessageCallback({ invocationContext }: RunParams): Promise<undefined> {
    safely(() => this.#beginRun(invocationContext));
  }

  async beforeRunCallback({ invocationContext: context }: RunParams): Promise<Override> {
    const root = rootOf(context) ?? safely(() => this.#beginRun(context));
    if (!root) return undefined;
    // By now the Runner has chosen the agent that resumes the session.
    root.agent = context.agent?.name;
    root.run.outermostAgent = root.agent;
    root.span.setAttributes({ [ATTR.agent]: root.agent });
    if (root.run.onDemand) await learnCaptures(root);
    safely(() => recordUserEvent(root, context.session.events));
    const override = await runBefore(this.options.beforeRun, infoOf(root), root);
    if (override !== undefined) root.blockedBy = takeVerdict(root);
    return asContent(override);
  }

  #beginRun(context: InvocationContext): AdkSpan {
    joinSdk();
    putFirst(this, context);
    const root = beginRun(this, context);
    watchAgent(context.agent);
    root.onClose = () => {
      // The Runner gives an override this author, and shows it to no plugin.
      const last = context.session.events.at(-1);
      if (last?.author === 'model' && last.invocationId === context.invocationId) {
        root.blockedBy ??= { policy: guessPolicy(context, 'Run'), ...root.verdict };
      } else if (root.verdict) noteVerdict(root, root.verdict);
      runAfter(this.options.afterRun, { ...infoOf(root), ...endingOf(root) });
    };
    return root;
  }

  async onEventCallback({ event }: RunParams & { readonly event: Event }): Promise<undefined> {
    const invocation = activeAdkSpan();
    if (invocation) safely(() => recordEvent(invocation, event));
  }

  async afterRunCallback({ invocationContext }: RunParams): Promise<void> {
    // Without an SDK there is no span for ADK to end.
    const root = rootOf(invocationContext);
    if (root && !root.span.isRecording()) root.close();
  }

  async beforeNodeCallback({ node }: { readonly node: unknown }): Promise<undefined> {
    safely(() => watchAgent(node));
  }

  async beforeModelCallback({ callbackContext, llmRequest }: ModelParams): Promise<Override> {
    const { invocationContext: context, actions } = callbackContext;
    const span = spanOf(this, context);
    if (span.run.onDemand) await learnCaptures(span);
    if (span instanceof ModelSpan) safely(() => describeRequest(span, context, llmRequest));
    const { beforeModel, afterModel, guardBudget } = this.options;
    if (!beforeModel && !afterModel && !guardBudget) return undefined;

    const info = { ...infoOf(span), model: llmRequest.model, request: llmRequest };
    this.#modelCalls.set(actions, info);
    const override = textOfRefusal(await runBefore(beforeModel, info, span));
    const result = override ?? (guardBudget ? await refuseIfPaused(span, callbackContext) : undefined);
    if (result === undefined) return undefined;
    runAfter(afterModel, { ...info, outcome: 'blocked', result });
    return typeof result === 'object' ? (result as Override) : { content: asContent(result) };
  }

  async afterModelCallback(params: { callbackContext: CallbackContext; llmResponse: LlmResponse }): Promise<undefined> {
    const { callbackContext, llmResponse: result } = params;
    const span = activeAdkSpan();
    if (span instanceof ModelSpan) safely(() => span.respond(result));
    const info = this.#modelCalls.get(callbackContext.actions);
    if (!info || result.partial) return;
    runAfter(this.options.afterModel, { ...info, outcome: result.errorCode ? 'error' : 'ok', result });
  }

  async onModelErrorCallback({ callbackContext, error }: ModelParams & { readonly error: Error }): Promise<undefined> {
    const span = activeAdkSpan();
    if (span instanceof ModelSpan) {
      // ADK also reports here what fails after the model has answered, such as a call to a tool that does not exist.
      if (span.progress === 'complete' || (span.yielded && span.progress === 'none')) return;
      span.stopClock();
      if (CALL_LIMIT.test(error.message)) span.blockedBy = { policy: 'max_llm_calls', reason: 'limit_exceeded' };
      span.failure = error;
    }
    const info = this.#modelCalls.get(callbackContext.actions);
    if (info) runAfter(this.options.afterModel, { ...info, outcome: 'error', error });
  }

  async beforeToolCallback(params: ToolParams): Promise<Record<string, unknown> | undefined> {
    const caller = spanOf(this, params.toolContext.invocationContext);
    const call: ToolCall = { caller, startedAt: now(), overridden: false };
    // A verdict from the model's callbacks is not this call's.
    takeVerdict(caller);
    this.#toolCalls.set(params.toolContext, call);
    caller.callsAgentTool = safely(() => watchAgentTool(this, params.tool)) ?? false;
    if (!this.options.beforeTool) return undefined;
    const override = await runBefore(this.options.beforeTool, toolInfo(call, params), caller);
    call.overridden = override !== undefined;
    return override as Record<string, unknown> | undefined;
  }

  async onToolErrorCallback({ toolContext, error }: ToolParams & { readonly error: Error }): Promise<undefined> {
    const call = this.#toolCalls.get(toolContext);
    if (call) call.error = error;
  }

  async afterToolCallback(params: ToolParams & { readonly result: unknown }): Promise<undefined> {
    const call = this.#toolCalls.get(params.toolContext);
    const ending = call && safely(() => endToolCall(call, params, params.result));
    if (ending) runAfter(this.options.afterTool, { ...toolInfo(call, params), ...ending });
  }

  // The rest of ADK's plugin interface.
  async beforeAgentCallback(): Promise<undefined> {}
  async afterAgentCallback(): Promise<undefined> {}
  async afterNodeCallback(): Promise<undefined> {}
  async beforeToolSelection(): Promise<undefined> {}
  async beforeContextCompaction(): Promise<void> {}
  async afterContextCompaction(): Promise<void> {}
}

function describeRequest(span: ModelSpan, context: InvocationContext, request: LlmRequest): void {
  span.begin(context, request.model, () => guessPolicy(context, 'Model'));
  if (!capturesContent(span)) return;
  span.run.tempTexts.note(context.session.state);
  span.captureRequest(request.config?.systemInstruction, newMessages(context));
}

async function refuseIfPaused(span: AdkSpan, context: CallbackContext): Promise<LlmResponse | undefined> {
  const pause = await findPause(span);
  if (!pause) return undefined;
  span.blockedBy = pause;
  // Nothing else ends a LoopAgent, which would ask again at once.
  context.actions.escalate = true;
  const key = `${context.invocationContext.invocationId} ${span.agent}`;
  const isRepeat = span.run.refused.has(key);
  span.run.refused.add(key);
  // A Workflow takes the text for the agent's output and goes on, so only a refusal without one ends a cycle.
  return { ...pausedResponse(pause), ...(isRepeat && { content: undefined }) };
}
