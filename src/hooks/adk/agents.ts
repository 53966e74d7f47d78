// ADK never calls a plugin's agent callbacks, tells it of no error that an agent throws, and runs an AgentTool without
// plugins. So each agent gets a before-callback of ours, and a wrapper around its implementation. Both do nothing
// under a Runner without the plugin.
import { trace } from '@opentelemetry/api';
import { type Ending, infoOf, REFUSAL, runAfter, runBefore, takeVerdict } from '../callbacks.js';
import { isRecord } from '../content/serialize.js';
import { noteVerdict } from '../outcome.js';
import { safely } from '../safely.js';
import { watchLiveSession } from './live.js';
import { guessPolicy, type Plugin, pluginOf, putFirst } from './plugins.js';
import { activeAdkSpan, spanOf } from './runs.js';
import type { AdkSpan } from './spans.js';
import type { CallbackContext, Event, InvocationContext, Override, Tool } from './types.js';

type Events = AsyncGenerator<Event, void, void>;

interface Agent {
  readonly rootAgent: Agent;
  readonly subAgents: readonly Agent[];
  beforeAgentCallback: ((context: CallbackContext) => unknown)[];
  runAsyncImpl(context: InvocationContext): Events;
  runLiveImpl?(context: InvocationContext): Events;
}

const AGENT = Symbol.for('google.adk.baseAgent');
const LLM_AGENT = Symbol.for('google.adk.llmAgent');
const AGENT_TOOL = Symbol.for('google.adk.agentTool');

const isAgent = (value: unknown): value is Agent => isRecord(value) && AGENT in value;

const watched = new WeakSet<Agent>();
/** The plugin whose run last called an agent as a tool, and the app name that such a sub-run has. */
const callers = new WeakMap<Agent, { readonly plugin: Plugin; readonly appName: string }>();

function pluginOfCaller(agent: Agent, context: InvocationContext): Plugin | undefined {
  const caller = callers.get(agent.rootAgent);
  if (caller?.appName !== context.session.appName) return undefined;
  // Only the spans tell which run is calling. Without them nothing is recorded, but the guardrails still apply.
  return trace.getActiveSpan()?.isRecording() ? activeAdkSpan()?.run.plugin : caller.plugin;
}

async function enter(agent: Agent, { invocationContext: context }: CallbackContext): Promise<Override> {
  const plugin = pluginOf(context) ?? pluginOfCaller(agent, context);
  if (!plugin) return undefined;
  putFirst(plugin, context);
  const { options } = plugin;
  const span = spanOf(plugin, context);
  span.onClose = () => {
    if (context.endInvocation) span.blockedBy = { policy: guessPolicy(context, 'Agent'), ...span.verdict };
  };
  const override = await runBefore(options.beforeAgent, infoOf(span), span);
  if (override !== undefined) runAfter(options.afterAgent, { ...infoOf(span), outcome: 'blocked', result: override });
  return asContent(override);
}

/** A text or other scalar is taken as the agent's answer. ADK would let the step go ahead on `false` or `0`. */
export function asContent(override: unknown): Override {
  const answer = textOfRefusal(override);
  if (answer === undefined || isRecord(answer)) return answer as Override;
  return { role: 'model', parts: [{ text: String(answer) }] };
}

/** `{ error }` suits only a tool's result. */
export const textOfRefusal = (override: unknown): unknown =>
  isRecord(override) && override.error === REFUSAL ? REFUSAL : override;

async function* observe(span: AdkSpan, events: Events): Events {
  // The agent is running, so nothing overrode it.
  span.onClose = undefined;
  const verdict = takeVerdict(span);
  if (verdict) safely(() => noteVerdict(span, verdict));
  try {
    yield* events;
  } catch (error) {
    span.failure = error;
    if (span.parent && !span.parent.parent) span.parent.failure = error;
    throw error;
  } finally {
    runAfter(span.run.plugin.options.afterAgent, { ...infoOf(span), ...endingOf(span) });
  }
}

export function endingOf({ blockedBy, failure }: AdkSpan): Ending {
  if (blockedBy) return { outcome: 'blocked' };
  return failure === undefined ? { outcome: 'ok' } : { outcome: 'error', error: failure };
}

function watchTree(agent: Agent): void {
  if (watched.has(agent)) return;
  watched.add(agent);
  const agentcol = (context: CallbackContext): Promise<Override> => enter(agent, context);
  agent.beforeAgentCallback = [agentcol, ...agent.beforeAgentCallback];
  for (const method of ['runAsyncImpl', 'runLiveImpl'] as const) {
    const run = agent[method]?.bind(agent);
    if (!run) continue;
    agent[method] = (context) => {
      const plugin = pluginOf(context);
      if (!plugin) return run(context);
      const span = spanOf(plugin, context);
      const isLiveModel = method === 'runLiveImpl' && LLM_AGENT in agent;
      return observe(span, isLiveModel ? watchLiveSession(span, context, run) : run(context));
    };
  }
  for (const child of agent.subAgents) watchTree(child);
}

export function watchAgent(agent: unknown): void {
  if (isAgent(agent)) watchTree(agent.rootAgent);
}

/** Whether it is one. */
export function watchAgentTool(plugin: Plugin, tool: Tool): boolean {
  const { agent } = tool as { agent?: unknown };
  if (!(AGENT_TOOL in tool) || !isAgent(agent)) return false;
  callers.set(agent.rootAgent, { plugin, appName: tool.name });
  watchAgent(agent);
  return true;
}
