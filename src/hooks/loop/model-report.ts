// Reads the responses and stream chunks of the OpenAI, Anthropic, Gemini and Vercel AI clients.
import { ATTR, CONTENT, type Incubating } from '../../conventions.js';
import { capture, captureMessage, capturesContent, partsOf } from '../content/capture.js';
import { isRecord, MAX_CONTENT_LENGTH } from '../content/serialize.js';
import type { Scope } from '../scope.js';
import { mergeUsage, noteUsage, readUsage, type Usage } from '../usage.js';

/** What a response or a stream chunk says about its call. */
export interface ModelReport {
  readonly id?: string | undefined;
  readonly model?: string | undefined;
  /** In a stream, the totals so far. */
  readonly usage?: Usage | undefined;
  readonly finishReason?: string | undefined;
  /** In a stream, the new text. */
  readonly output?: unknown;
}

const fieldsOf = (value: unknown): Record<string, unknown> | undefined => (isRecord(value) ? value : undefined);
const firstOf = (list: unknown): Record<string, unknown> | undefined => fieldsOf(fieldsOf(list)?.[0]);
const textOf = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);

/** Gemini's parts, as one text when that is all they hold, so that a stream's chunks join up. */
function geminiOutput(parts: unknown[]): unknown {
  const texts = parts.map((part) => (fieldsOf(part)?.thought ? undefined : textOf(fieldsOf(part)?.text)));
  return texts.includes(undefined) ? parts : texts.join('');
}

/** Typed stream events also announce, repeat and reason. These bring new text. */
const TEXT_EVENTS: readonly unknown[] = ['content_block_delta', 'response.output_text.delta', 'text-delta'];

function outputOf(response: Record<string, unknown>): unknown {
  const { type, delta, content, text, output } = response;
  if (TEXT_EVENTS.includes(type)) return textOf(fieldsOf(delta)?.text ?? delta ?? text);
  if (type !== undefined && type !== 'message') return undefined;
  const choice = firstOf(response.choices);
  const message = fieldsOf(choice?.message ?? choice?.delta ?? response.message);
  if (message) return message.tool_calls ? [message] : message.content;
  const parts = fieldsOf(firstOf(response.candidates)?.content)?.parts;
  return Array.isArray(parts) ? geminiOutput(parts) : (content ?? textOf(text) ?? output);
}

export function readResponse(response: unknown, withOutput: boolean): ModelReport {
  if (!isRecord(response)) return { output: response };
  // Anthropic's and OpenAI's stream events wrap the response.
  const body = (typeof response.type === 'string' && fieldsOf(response.message ?? response.response)) || response;
  const choice = firstOf(body.choices ?? body.candidates) ?? fieldsOf(body.delta) ?? body;
  return {
    // Without a model beside it, an id is that of a part or a tool call.
    id: body.model || body.modelVersion ? textOf(body.id ?? body.responseId) : undefined,
    model: textOf(body.model ?? body.modelVersion),
    usage: fieldsOf(body.totalUsage ?? body.usage ?? body.usageMetadata),
    finishReason: textOf(choice.finish_reason ?? choice.finishReason ?? choice.stop_reason),
    output: withOutput ? outputOf(response) : undefined,
  };
}

const MAX_STREAMED_PARTS = 1024;

/** Adds up the reports of one call. */
export class ModelReports {
  private usage: Readonly<Record<string, unknown>> | undefined;
  private text = '';
  private readonly parts: unknown[] = [];

  constructor(private readonly scope: Scope) {}

  add({ id, model, usage, finishReason, output }: ModelReport): void {
    const { span, run } = this.scope;
    run.answered = true;
    if (id) span.setAttribute(ATTR.responseId, id);
    if (model) span.setAttribute(ATTR.responseModel, model);
    if (finishReason)
      span.setAttribute('gen_ai.response.finish_reasons' satisfies Incubating, [finishReason.toLowerCase()]);
    this.usage = mergeUsage(this.usage, usage);
    if (output == null || !capturesContent(this.scope)) return;
    if (typeof output !== 'string')
      this.parts.push(...partsOf(output).slice(0, MAX_STREAMED_PARTS - this.parts.length));
    else if (this.text.length < MAX_CONTENT_LENGTH) this.text += output;
  }

  close(): void {
    if (this.usage) noteUsage(this.scope.span, readUsage(this.usage));
    if (this.text) this.parts.unshift(...partsOf(this.text));
    if (this.parts.length > 0) captureMessage(this.scope, 'assistant', this.parts);
  }
}

const roleOf = (message: unknown): unknown => fieldsOf(message)?.role;
const isInstruction = (message: unknown): boolean => roleOf(message) === 'system' || roleOf(message) === 'developer';
const isQuestion = (message: unknown): boolean => roleOf(message) === 'user';
const isAnswer = (message: unknown): boolean =>
  roleOf(message) === 'assistant' || roleOf(message) === 'model' || fieldsOf(message)?.type === 'function_call';

function inConventionalForm(message: unknown): unknown {
  if (!isRecord(message)) return { role: 'user', parts: partsOf(message) };
  const { content, ...rest } = message;
  return content == null ? message : { ...rest, parts: partsOf(content) };
}

/**
 * Records only the messages that are new to the model. The rest of the history is either on this run's earlier calls
 * already, or comes from earlier runs, which may have captured nothing.
 */
export function captureRequest(scope: Scope, system: unknown, messages: unknown): void {
  if (!capturesContent(scope)) return;
  const instructions = system === undefined ? [] : [...partsOf(system)];
  const history: unknown[] = [];
  for (const message of Array.isArray(messages) ? messages : [messages]) {
    if (isInstruction(message)) instructions.push(...partsOf(fieldsOf(message)?.content));
    else if (message !== undefined) history.push(message);
  }
  if (instructions.length > 0) capture(scope, CONTENT.system, instructions);
  const lastAnswer = scope.run.answered ? history.findLastIndex(isAnswer) : -1;
  const fresh = lastAnswer < 0 ? history.slice(-1).filter((last) => !isAnswer(last)) : history.slice(lastAnswer + 1);
  // An earlier run that failed leaves its question unanswered.
  const own = fresh.slice(Math.max(0, fresh.findLastIndex(isQuestion)));
  if (own.length > 0) capture(scope, CONTENT.input, own.map(inConventionalForm));
}
