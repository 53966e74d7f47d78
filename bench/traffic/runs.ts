// Agent runs in the GenAI conventions, as OTLP JSON records with marks for their ids and times.
import { PLANTED, prose } from './prose.js';
import { type Random, seededRandom } from './random.js';
import { idMark, timeMark } from './template.js';

const TEAMS = ['support', 'billing', 'shipping', 'sales'];
const ROLES = ['triage', 'research', 'resolver', 'reviewer', 'planner'];
const TOOLS = ['get', 'search', 'update', 'create', 'check'].flatMap((verb) =>
  ['order', 'customer', 'refund', 'shipment', 'invoice', 'stock'].map((noun) => `${verb}_${noun}`),
);
const MODELS = [
  { provider: 'gcp.gemini', model: 'gemini-2.5-flash' },
  { provider: 'openai', model: 'gpt-4o-mini' },
  { provider: 'anthropic', model: 'claude-sonnet-4-5' },
];
const SYSTEM_WORDS = 250;
const ATTACHMENT_WORDS = 122_000;
const ATTACHMENT_IMAGE_BYTES = 225_000;
const SPAN_KIND = { internal: 1, client: 3 };
const STATUS_ERROR = 2;
const TOOL_FAILURE_SHARE = 0.02;
const RUN_FAILURE_SHARE = 0.02;
export const RUN_ERROR_TYPE = 'RateLimitError';
const TENANTS = 200;
export const VERSIONS = ['1.3', '1.4'];
const ENVIRONMENTS = ['production', 'production', 'production', 'staging'];

export const tenantOf = (user = ''): string => `tenant-${Number(user.replace('user-', '')) % TENANTS}`;

/** The first ids that a writer marks are those that all spans of its first run share: session, trace and root. */
export const RUN_ID_MARKS = 3;

/** Every system instruction holds this, so a sink can tell whether content was kept. */
export const CONTENT_SIGN = 'Your role is';

const AGENTS_BY_TEAM = TEAMS.map((team, teamIndex) =>
  ROLES.map((role, roleIndex) => {
    const random = seededRandom(teamIndex * ROLES.length + roleIndex);
    const instruction = prose(random, SYSTEM_WORDS, () => `ORD-${random.hex(8)}`);
    return {
      service: `${team}-agents`,
      name: `${team}_${role}`,
      system: JSON.stringify([{ type: 'text', content: `${CONTENT_SIGN} ${role}. ${instruction}` }]),
      ...random.pick(MODELS),
    };
  }),
);
type Agent = (typeof AGENTS_BY_TEAM)[number][number];

type Values = Record<string, string | number | string[]>;

function anyValue(value: Values[string]): object {
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  if (typeof value === 'string') return { stringValue: value };
  return Number.isInteger(value) ? { intValue: value } : { doubleValue: value };
}

export const attributes = (values: Values): object[] =>
  Object.entries(values).map(([key, value]) => ({ key, value: anyValue(value) }));

export interface Span {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  name: string;
  kind: number;
  startTimeUnixNano: string;
  endTimeUnixNano: string;
  attributes: object[];
  status: { code?: number };
}

export interface Usage {
  modelCalls: number;
  inputTokens: number;
  outputTokens: number;
}

export interface WriterOptions {
  withContent?: boolean;
  /**
   * Gives queries something to group by: a version, an environment, a tenant on each agent span, and failed runs. Its
   * ids are fresh in every digit, so that a store of copies compresses no better than one of real runs.
   */
  labelled?: boolean;
  /** The session of every run. Without it, each has its own. */
  session?: string;
}

/** Collects the spans of one request. As with a real sender, they all come from one service. */
export class RunWriter {
  readonly spans: Span[] = [];
  /** Of each model call's span. */
  readonly usage = new Map<Span, Usage>();
  readonly resource: Values;
  private readonly agents: Agent[];
  private marks = 0;

  constructor(
    private readonly random: Random,
    private readonly options: WriterOptions,
  ) {
    this.agents = random.pick(AGENTS_BY_TEAM);
    this.resource = {
      'service.name': (this.agents[0] as Agent).service,
      'telemetry.sdk.language': 'nodejs',
      ...(options.labelled && {
        'service.version': random.pick(VERSIONS),
        'deployment.environment.name': random.pick(ENVIRONMENTS),
      }),
    };
  }

  /** Adds twice as many spans as `modelCalls`: those, a tool call between each two, and the agent's. */
  addRun(modelCalls: number): void {
    const run = this.startRun();
    const steps = Array.from({ length: 2 * modelCalls - 1 }, (_, step) =>
      step % 2 === 0 ? this.random.between(300, 2500) : this.random.between(10, 400),
    );
    const totalMs = steps.reduce((sum, ms) => sum + ms);
    const agentSpanId = this.id(16);
    const history: object[] = [{ role: 'user', parts: [this.textPart(35, 110)] }];
    let agoMs = totalMs;
    const nextStep = (): Placement => {
      const startAgoMs = agoMs;
      agoMs -= steps.shift() as number;
      return { parentSpanId: agentSpanId, startAgoMs, endAgoMs: agoMs };
    };
    for (let call = 1; call <= modelCalls; call++) {
      const toolCall = call < modelCalls ? this.toolCall() : undefined;
      this.addModelCall(run, nextStep(), history, toolCall);
      if (toolCall) this.addToolCall(run, nextStep(), history, toolCall);
    }
    const placement = { spanId: agentSpanId, startAgoMs: totalMs, endAgoMs: 0 };
    const user = `user-${this.random.between(1, 9999)}`;
    const failed = this.options.labelled && this.random.fraction() < RUN_FAILURE_SHARE;
    const span = this.addSpan(run, placement, 'invoke_agent', run.agent.name, {
      'user.id': user,
      ...(this.options.labelled && { 'tenant.id': tenantOf(user) }),
      ...(failed && { 'error.type': RUN_ERROR_TYPE }),
    });
    if (failed) span.status.code = STATUS_ERROR;
  }

  /** Adds one model span of about 1 MB: a long document and an image. */
  addAttachmentCall(): void {
    const image = Buffer.from(Array.from({ length: ATTACHMENT_IMAGE_BYTES }, () => this.random.between(0, 255)));
    const parts = [
      this.textPart(ATTACHMENT_WORDS, ATTACHMENT_WORDS),
      { type: 'blob', modality: 'image', mime_type: 'image/png', content: this.id(8) + image.toString('base64') },
    ];
    this.addModelCall(this.startRun(), { startAgoMs: 9000, endAgoMs: 0 }, [{ role: 'user', parts }]);
  }

  private startRun(): Run {
    const digits = this.id(32);
    // A dash inside a mark would break it, so a labelled session has its dashes between the marks.
    const session = this.options.labelled
      ? digits.replace(/.{8}(?!$)/g, '$&-')
      : digits.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    return { agent: this.random.pick(this.agents), traceId: this.id(32), session: this.options.session ?? session };
  }

  private id(characters: number): string {
    if (this.options.labelled) return Array.from({ length: characters / 8 }, () => idMark(this.marks++)).join('');
    return idMark(this.marks++) + this.random.hex(characters - 8);
  }

  /** Each text holds a marked order id, so that no copy of the request repeats a text of another. */
  private text(minWords: number, maxWords: number): string {
    if (!this.options.withContent) return '';
    const orderId = () => `ORD-${this.id(8)}`;
    return `${orderId()}: ${prose(this.random, this.random.between(minWords, maxWords), orderId)}`;
  }

  private textPart(minWords: number, maxWords: number): object {
    return { type: 'text', content: this.text(minWords, maxWords) };
  }

  private toolCall(): ToolCall {
    const args = { query: this.text(4, 12), limit: this.random.between(1, 50) };
    return { type: 'tool_call', id: `call_${this.id(24)}`, name: this.random.pick(TOOLS), arguments: args };
  }

  private addModelCall(run: Run, placement: Placement, history: object[], toolCall?: ToolCall): void {
    const { provider, model, system } = run.agent;
    const parts = toolCall ? [this.textPart(15, 55), toolCall] : [this.textPart(40, 120)];
    const finishReason = toolCall ? 'tool_call' : 'stop';
    const inputTokens = 300 + 120 * history.length + this.random.between(0, 99);
    const outputTokens = this.random.between(20, 250);
    const metadata = {
      'gen_ai.provider.name': provider,
      'gen_ai.request.model': model,
      'gen_ai.request.temperature': 0.2,
      'gen_ai.response.id': `resp_${this.id(24)}`,
      'gen_ai.response.finish_reasons': [finishReason],
      'gen_ai.usage.input_tokens': inputTokens,
      'gen_ai.usage.output_tokens': outputTokens,
    };
    const content = {
      'gen_ai.system_instructions': system,
      'gen_ai.input.messages': JSON.stringify(history),
      'gen_ai.output.messages': JSON.stringify([{ role: 'assistant', parts, finish_reason: finishReason }]),
    };
    const span = this.addSpan(run, placement, 'chat', model, metadata, content);
    span.kind = SPAN_KIND.client;
    this.usage.set(span, { modelCalls: 1, inputTokens, outputTokens });
    history.push({ role: 'assistant', parts });
  }

  private addToolCall(run: Run, placement: Placement, history: object[], call: ToolCall): void {
    const failed = this.random.fraction() < TOOL_FAILURE_SHARE;
    const response = {
      status: failed ? 'failed' : 'ok',
      total: this.random.between(100, 99_999) / 100,
      ...(this.random.fraction() < 0.1 && { 'temp:cursor': `${PLANTED.temp}${this.random.hex(12)}` }),
      detail: this.text(45, 145),
    };
    const metadata = {
      'gen_ai.tool.name': call.name,
      'gen_ai.tool.type': 'function',
      'gen_ai.tool.call.id': call.id,
      ...(failed && { 'error.type': 'TimeoutError' }),
    };
    const content = {
      'gen_ai.tool.call.arguments': JSON.stringify(call.arguments),
      'gen_ai.tool.call.result': JSON.stringify(response),
    };
    const span = this.addSpan(run, placement, 'execute_tool', call.name, metadata, content);
    if (failed) span.status.code = STATUS_ERROR;
    history.push({ role: 'tool', parts: [{ type: 'tool_call_response', id: call.id, response }] });
  }

  private addSpan(
    run: Run,
    at: Placement,
    operation: string,
    target: string,
    metadata: Values,
    content?: Values,
  ): Span {
    const span = {
      traceId: run.traceId,
      spanId: at.spanId ?? this.id(16),
      parentSpanId: at.parentSpanId,
      name: `${operation} ${target}`,
      kind: SPAN_KIND.internal,
      startTimeUnixNano: timeMark(at.startAgoMs),
      endTimeUnixNano: timeMark(at.endAgoMs),
      attributes: attributes({
        'gen_ai.operation.name': operation,
        'gen_ai.agent.name': run.agent.name,
        'gen_ai.conversation.id': run.session,
        ...metadata,
        ...(this.options.withContent && content),
      }),
      status: {},
    };
    this.spans.push(span);
    return span;
  }
}

interface Run {
  agent: Agent;
  traceId: string;
  session: string;
}

interface Placement {
  spanId?: string;
  parentSpanId?: string;
  startAgoMs: number;
  endAgoMs: number;
}

interface ToolCall {
  type: 'tool_call';
  id: string;
  name: string;
  arguments: object;
}
