// ADK's spans, each held back at its end just long enough to be repaired.
import type { Span } from '@opentelemetry/api';
import { ATTR, CONTENT, type RecordKind } from '../../conventions.js';
import { takeVerdict } from '../callbacks.js';
import { now, secondsSince, toHrTime } from '../clock.js';
import { capture, captureMessage, capturesContent } from '../content/capture.js';
import { markBlocked, markFailed, noteVerdict } from '../outcome.js';
import { safely } from '../safely.js';
import { attachScope, identityOf, type Run, type Scope, type Verdict } from '../scope.js';
import { mergeUsage } from '../usage.js';
import { convertParts } from './messages.js';
import { completeUsage, removeNativeContent } from './native.js';
import type { Plugin } from './plugins.js';
import type { InvocationContext, LlmResponse, Part } from './types.js';

/** What the plugin keeps for one outermost invocation, its AgentTool sub-runs included. */
export interface AdkRun extends Run {
  readonly plugin: Plugin;
  /** The last `escalation_reason` and `transfer_reason` that this run wrote. */
  readonly reasons: Map<string, unknown>;
  /** The tool call that asked for a handoff, by target. */
  readonly handoffCalls: Map<string, string | undefined>;
  /** Changes that were recorded, and that ADK will report once more. */
  readonly echoes: Map<string, unknown>;
  /** The agents whose model call a pause has refused, each with its invocation's id. */
  readonly refused: Set<string>;
}

export class AdkSpan implements Scope {
  verdict: Verdict | undefined;
  /** Set once the step is known to have been overridden. */
  blockedBy: Verdict | undefined;
  failure: unknown;
  /** The span of the tool that ADK ran last under this one. */
  lastTool: ToolSpan | undefined;
  /** Whether the tool that is running under this span is an AgentTool whose agent the plugin watches. */
  callsAgentTool = false;
  /** Runs just before the repair. */
  onClose: (() => void) | undefined;
  readonly startedAt = now();
  readonly isSampled: boolean;
  protected endedAt: number | undefined;
  private readonly open = new Set<AdkSpan>();
  private endSpan: Span['end'] | undefined;

  constructor(
    readonly run: AdkRun,
    public agent: string | undefined,
    readonly span: Span,
    readonly parent?: AdkSpan,
    kind?: RecordKind,
  ) {
    parent?.open.add(this);
    this.isSampled = span.isRecording();
    attachScope(span, this);
    span.setAttributes({ ...identityOf(run, agent), [ATTR.kind]: kind });
    this.endSpan = span.end.bind(span);
    span.end = () => this.onEnd();
  }

  adopt(span: Span, name: string): Scope | undefined {
    // Any other Runner that a tool starts makes no callbacks to this run.
    if (name === 'invocation' && !this.parent?.callsAgentTool) return undefined;
    const [operation, target] = name.split(/ (.*)/);
    if (operation === 'call_llm') return new ModelSpan(this.run, this.agent, span, this, 'model_call');
    if (operation === 'invoke_agent') {
      span.setAttribute(ATTR.operation, operation);
      return new AdkSpan(this.run, target, span, this, 'agent');
    }
    if (operation === 'execute_tool' && target !== '(merged)') {
      this.lastTool = new ToolSpan(this.run, this.agent, span, this, 'tool_call');
      return this.lastTool;
    }
    return new AdkSpan(this.run, this.agent, span, this, 'step');
  }

  /** The innermost open span, below this one, of the agent with that name. */
  findAgent(name: string | undefined): AdkSpan | undefined {
    for (const child of this.open) {
      const found = child.findAgent(name) ?? (child.agent === name && child.isAgent ? child : undefined);
      if (found) return found;
    }
    return undefined;
  }

  private get isAgent(): boolean {
    return (this.span as { name?: string }).name === `invoke_agent ${this.agent}`;
  }

  get openModel(): ModelSpan | undefined {
    return [...this.open].find((child) => child instanceof ModelSpan);
  }

  protected onEnd(): void {
    this.endedAt ??= now();
    this.close();
  }

  /** Also ends the spans below, which ADK leaves open when the caller stops reading events. */
  close(): void {
    for (const child of this.open) child.close();
    this.parent?.open.delete(this);
    this.lastTool = undefined;
    this.send();
  }

  protected send(): void {
    const { endSpan } = this;
    if (!endSpan) return;
    this.endSpan = undefined;
    safely(() => this.onClose?.());
    safely(() => this.repair());
    if (!this.parent) safely(() => this.run.held?.end(this.failure !== undefined));
    // The span waits in the exporter's queue, and must not keep the session alive.
    this.onClose = undefined;
    removeNativeContent(this.span);
    endSpan(toHrTime(this.endedAt ?? now()));
  }

  protected repair(): void {
    if (this.blockedBy) markBlocked(this, this.blockedBy);
    else if (this.failure !== undefined) markFailed(this, this.failure);
  }
}

/** ADK ends a tool's span before it tells plugins how the call went, so the plugin closes it. */
export class ToolSpan extends AdkSpan {
  protected override onEnd(): void {
    this.endedAt ??= now();
  }
}

const MAX_OUTPUT_PARTS = 1024;

export class ModelSpan extends AdkSpan {
  /** Whether the model has sent anything, and whether it has sent a whole response. */
  progress: 'none' | 'partial' | 'complete' = 'none';
  /** Whether an event has come from this call. */
  yielded = false;
  private defaultPolicy: (() => string) | undefined;
  private abortSignal: AbortSignal | undefined;
  private answeredAt: number | undefined;
  /** Time in which ADK ran tools, and the part of it that lies between two responses of one stream. */
  private toolTime = 0;
  private pausedTime = 0;
  private usage: Readonly<Record<string, unknown>> | undefined;
  private whole: Part[] = [];
  private chunks: Part[] = [];

  begin(context: InvocationContext, model: string | undefined, defaultPolicy: () => string): void {
    this.abortSignal = context.abortSignal;
    this.defaultPolicy = defaultPolicy;
    this.span.setAttributes({ [ATTR.operation]: 'generate_content', [ATTR.requestModel]: model });
  }

  override adopt(span: Span, name: string): Scope | undefined {
    // ADK would end the span after the agent that takes over, so agents that hand off in a circle would spend unseen.
    if (name.startsWith('invoke_agent') && this.usage) this.send();
    return super.adopt(span, name);
  }

  addToolTime(milliseconds: number): void {
    this.toolTime += milliseconds;
  }

  /** The call's own time ends here for now. ADK lets its span go on through the tools and agents that follow. */
  stopClock(): void {
    this.answeredAt = now();
    this.pausedTime = this.toolTime;
  }

  respond({ content, partial, usageMetadata, modelVersion, errorCode, errorMessage }: LlmResponse): void {
    // Before the first response, a verdict can only be that of a policy that let the call through.
    const verdict = this.progress === 'none' ? takeVerdict(this) : undefined;
    if (verdict) noteVerdict(this, verdict);
    if (partial && this.progress === 'none')
      this.span.setAttribute(ATTR.timeToFirstChunk, secondsSince(this.startedAt));
    this.progress = partial ? 'partial' : 'complete';
    this.stopClock();
    this.usage = mergeUsage(this.usage, usageMetadata);
    if (modelVersion) this.span.setAttribute(ATTR.responseModel, modelVersion);
    if (errorCode) this.failure = { name: errorCode, message: errorMessage };
    if (!capturesContent(this)) return;
    // A whole response repeats the chunks before it.
    if (!partial) this.chunks = [];
    const parts = partial ? this.chunks : this.whole;
    if (parts.length < MAX_OUTPUT_PARTS) parts.push(...(content?.parts ?? []));
  }

  protected override repair(): void {
    const wentOn = this.yielded || (this.endedAt !== undefined && !this.abortSignal?.aborted);
    if (wentOn && this.progress === 'none' && this.failure === undefined) {
      this.blockedBy ??= { policy: this.defaultPolicy?.(), ...this.verdict };
    }
    super.repair();
    this.endedAt = this.answeredAt ?? now();
    this.span.setAttribute(ATTR.duration, (this.endedAt - this.startedAt - this.pausedTime) / 1000);
    if (this.usage) completeUsage(this.span, this.usage);
    const output = convertParts([...this.whole, ...this.chunks]);
    if (output.length > 0) captureMessage(this, 'assistant', output);
    this.whole = [];
    this.chunks = [];
    this.defaultPolicy = undefined;
  }

  captureRequest(system: unknown, messages: readonly object[]): void {
    capture(this, CONTENT.system, typeof system === 'string' ? [{ type: 'text', content: system }] : system);
    if (messages.length > 0) capture(this, CONTENT.input, messages);
  }
}
