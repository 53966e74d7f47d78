import { randomUUID } from 'node:crypto';
import { context } from '@opentelemetry/api';
import { ATTR, CONTENT } from '../../conventions.js';
import { type Ending, type HookOptions, infoOf, type ToolInfo } from '../callbacks.js';
import { AgentPausedError } from '../collector/budget.js';
import { describeArguments } from '../content/arguments.js';
import { capture } from '../content/capture.js';
import { unlessOnlyScoring } from '../evaluations.js';
import type { RunConfig } from '../mode.js';
import { errorInResult, markBlocked, markPending } from '../outcome.js';
import { newRun, type Run, scopeIn, withScope } from '../scope.js';
import { joinSdk } from '../sdk/join.js';
import { type ModelCall, type Stream, wrapModel, wrapModelStream } from './model.js';
import { perform, type Step, startStep } from './step.js';

export interface RunOptions {
  /** Wraps the work in an `agent` of this name as well. */
  readonly agent?: string;
  /** Default: a new UUID. */
  readonly invocationId?: string;
  readonly session?: string;
  readonly user?: string;
  readonly runConfig?: RunConfig;
}

export interface ToolCall<Args> {
  readonly name: string;
  readonly args?: Args;
  readonly callId?: string;
  /** The call only starts the work. It stays `pending` until `record.toolResult` names its `callId`. */
  readonly longRunning?: boolean;
}

/** Each wrapper gives what its work gives, or the value with which a before-callback overrode it. */
export interface Hooks {
  /** One invocation, with a capture mode of its own. */
  run<T>(options: RunOptions, work: () => T): Promise<Awaited<T>>;
  /** An agent's turn. Outside any run it starts one. */
  agent<T>(name: string, work: () => T): Promise<Awaited<T>>;
  model<T>(call: ModelCall<Awaited<T>>, work: () => T): Promise<Awaited<T>>;
  /** The call begins when its first chunk is asked for, and ends with the loop that reads it. */
  modelStream<Chunk>(call: ModelCall<Chunk>, work: () => Stream<Chunk>): AsyncGenerator<Chunk, void>;
  tool<Args, T>(call: ToolCall<Args>, work: (args: Args) => T): Promise<Awaited<T>>;
}

function startRun(options: HookOptions, { invocationId, session, user, runConfig }: RunOptions): Run {
  joinSdk();
  return newRun({ ...options, id: invocationId ?? randomUUID(), session, user, runConfig });
}

/** An agent that its budget stopped has not failed. */
function concludeAgent(step: Step, ending: Ending): Ending {
  if (!(ending.error instanceof AgentPausedError)) return ending;
  markBlocked(step, { policy: 'budget', reason: ending.error.reason });
  return { ...ending, outcome: 'blocked' };
}

function wrapTurn<T>(options: HookOptions, step: Step, kind: 'Run' | 'Agent', work: () => T): Promise<Awaited<T>> {
  step.context = withScope(step.context, step);
  const plan = {
    before: options[`before${kind}`],
    after: options[`after${kind}`],
    info: () => infoOf(step),
    conclude: (ending: Ending) => concludeAgent(step, ending),
  };
  return perform(step, plan, work);
}

function wrapAgent<T>(options: HookOptions, agent: string, work: () => T): Promise<Awaited<T>> {
  const parent = context.active();
  const outer = scopeIn(parent)?.run;
  const run = outer?.id === undefined ? startRun(options, {}) : outer;
  run.outermostAgent ??= agent;
  const step = startStep(parent, { run, agent, kind: 'agent', operation: 'invoke_agent', target: agent });
  return wrapTurn(options, step, 'Agent', work);
}

function wrapRun<T>(options: HookOptions, given: RunOptions, work: () => T): Promise<Awaited<T>> {
  const { agent } = given;
  const run = startRun(options, given);
  const step = startStep(context.active(), { run, agent, kind: 'run', operation: 'invoke_workflow', target: agent });
  const own = given.invocationId === undefined ? work : () => unlessOnlyScoring(step, work) as T;
  return wrapTurn(options, step, 'Run', agent === undefined ? own : () => wrapAgent(options, agent, own) as T);
}

function concludeTool(step: Step, isLongRunning: boolean | undefined, ending: Ending): Ending {
  capture(step, CONTENT.result, ending.result);
  if (ending.outcome !== 'ok') return ending;
  const error = errorInResult(ending.result);
  if (error) return { ...ending, outcome: 'error', error };
  if (!isLongRunning) return ending;
  markPending(step, 'long_running');
  return { ...ending, outcome: 'pending' };
}

function wrapTool<Args, T>(options: HookOptions, call: ToolCall<Args>, work: (args: Args) => T): Promise<Awaited<T>> {
  const { name, args, callId } = call;
  const parent = context.active();
  const outer = scopeIn(parent);
  const run = outer?.run ?? newRun(options);
  const step = startStep(parent, {
    run,
    agent: outer?.agent,
    kind: 'tool_call',
    operation: 'execute_tool',
    target: name,
  });
  const plan = {
    before: options.beforeTool,
    after: options.afterTool,
    returnsErrors: true,
    info: (): ToolInfo => ({ ...infoOf(step), name, args: args ?? {}, callId }),
    describe() {
      step.span.setAttribute(ATTR.tool, name);
      if (callId) step.span.setAttribute(ATTR.toolCallId, callId);
      capture(step, CONTENT.arguments, args);
      describeArguments(step, args);
    },
    conclude: (ending: Ending) => concludeTool(step, call.longRunning, ending),
  };
  return perform(step, plan, () => work(args as Args));
}

/** Wrappers for an agent loop of any kind. */
export function createHooks(options: HookOptions = {}): Hooks {
  return {
    run: (given, work) => wrapRun(options, given, work),
    agent: (name, work) => wrapAgent(options, name, work),
    model: (call, work) => wrapModel(options, call, work),
    modelStream: (call, work) => wrapModelStream(options, call, work, context.active()),
    tool: (call, work) => wrapTool(options, call, work),
  };
}
