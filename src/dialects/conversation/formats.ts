// The message formats of providers and frameworks. They are told apart by their shape, since any instrumentation may pass
// on any of them. What has no known shape becomes `data`, so nothing is lost.
import type { MessagePart, Speaker } from '../../conventions.js';
import { exactText, isJsonObject, type JsonObject } from '../../exact-json.js';

const listed = <Value extends string>(table: Record<Value, string>): ReadonlyMap<unknown, Value> =>
  new Map(
    Object.entries<string>(table).flatMap(([value, names]) => names.split(' ').map((name) => [name, value as Value])),
  );

/** In lower case, and without `Message` or `MessageChunk`, with which the names of classes end. */
const SPEAKERS = listed({
  system: 'system developer',
  user: 'user human',
  model: 'assistant model ai agent chatbot',
  tool: 'tool function',
});

/** A part is named by its type, or by the key that holds it. Here in lower case, without `_` and `-`. */
const PART_TYPES = listed({
  text: 'text inputtext outputtext refusal',
  reasoning: 'reasoning reasoningcontent thinking redactedthinking thought',
  call: 'toolcall tooluse toolrequest functioncall servertooluse servertoolcall mcptooluse customtoolcall',
  result: `toolcallresponse toolcallresult toolresult toolresponse toolreturn functionresponse functionresult functioncalloutput servertoolcallresponse mcptoolresult customtoolcalloutput`,
});

/** The names under which formats keep each thing. The first that is set wins. */
const NAMES = {
  type: ['type', 'block_type', 'part_kind'],
  said: ['parts', 'contents', 'blocks', 'content', 'text', 'refusal'],
  text: ['text', 'content', 'refusal'],
  reasoning: ['reasoning_content', 'reasoning', 'thinking', 'reasoningText', 'summary'],
  calls: ['tool_calls', 'toolCalls', 'function_call'],
  tool: ['name', 'toolName', 'tool_name'],
  callId: ['tool_call_id', 'call_id', 'toolCallId', 'toolUseId', 'tool_use_id', 'ref', 'id'],
  arguments: ['arguments', 'args', 'input'],
  result: ['response', 'result', 'output', 'content'],
  /** Of a request. */
  instructions: ['system', 'instructions', 'systemInstruction', 'system_instruction'],
  /** Of a request, a response or a serialised object: where its messages are. */
  messages: [
    ...['messages', 'contents', 'message', 'message_content', 'choices', 'candidates', 'generations', 'replies'],
    ...['items', 'delta', 'content', 'output', 'input', 'prompt', 'kwargs', 'args', 'data'],
  ],
} as const;

/** The members of a message that say something, and those that only identify it. */
const SPOKEN: ReadonlySet<string> = new Set([...NAMES.said, ...NAMES.calls, ...NAMES.reasoning]);
const BOOKKEEPING: ReadonlySet<string> = new Set([...NAMES.callId, 'role', 'name', 'index', 'finish_reason']);
/** Mastra's history has these in place of calls and results. */
const TOOL_MARKER = /^\[tool(-result)?: ([\w.-]+)\]$/;

export const isEmpty = (value: unknown): boolean =>
  value === undefined ||
  value === null ||
  value === '' ||
  (typeof value === 'object' && Object.keys(value).length === 0);

export const firstOf = (holder: JsonObject, names: readonly string[]): unknown =>
  names.map((name) => holder[name]).find((value) => !isEmpty(value));

function wordIn(holder: JsonObject, names: readonly string[]): string | undefined {
  const value = firstOf(holder, names);
  return typeof value === 'string' ? value : undefined;
}

const partType = (name: string | undefined) => PART_TYPES.get(name?.toLowerCase().replace(/[_-]/g, ''));
const speakerNamed = (name: unknown): Speaker | undefined =>
  typeof name === 'string' ? SPEAKERS.get(name.toLowerCase().replace(/message(chunk)?$/, '')) : undefined;

function callIn(call: JsonObject): MessagePart {
  const inner = [call.tool_call, call.function].find(isJsonObject);
  const own = inner && callIn(inner);
  const given = NAMES.arguments.map((name) => call[name]).find((value) => value !== undefined && value !== null);
  return {
    speaker: 'model',
    type: 'tool_call',
    text: own?.text || exactText(given),
    tool: own?.tool ?? wordIn(call, NAMES.tool),
    call_id: own?.call_id ?? wordIn(call, NAMES.callId),
  };
}

/** Takes off a wrapper that says nothing but the type of what is in it: `[{text}]`, `[{json}]`, `{type, value}`. */
export function unwrapped(result: unknown): unknown {
  const isBlock = Array.isArray(result) && result.length === 1;
  const block: unknown = isBlock ? result[0] : result;
  if (!isJsonObject(block)) return result;
  const [name = '', ...others] = Object.keys(block).filter((key) => key !== 'type' && !isEmpty(block[key]));
  const isTyped = typeof block.type === 'string' && /^(error-)?(text|json)$/.test(block.type);
  const isWrapper = isTyped
    ? /^(text|value|content)$/.test(name)
    : isBlock && !block.type && /^(text|json)$/.test(name);
  return isWrapper && others.length === 0 ? block[name] : result;
}

function resultIn(holder: JsonObject, result: unknown): MessagePart {
  const call = isJsonObject(holder.origin) ? holder.origin : holder;
  const text = exactText(unwrapped(result));
  return {
    speaker: 'tool',
    type: 'tool_result',
    text,
    tool: wordIn(call, NAMES.tool),
    call_id: wordIn(call, NAMES.callId),
  };
}

function reasoningIn(value: unknown): MessagePart {
  const inner = isJsonObject(value) ? firstOf(value, [...NAMES.text, ...NAMES.reasoning]) : undefined;
  return inner === undefined ? { speaker: 'model', type: 'reasoning', text: exactText(value) } : reasoningIn(inner);
}

function textIn(text: string, speaker: Speaker): MessagePart[] {
  const [, isResult, tool] = (speaker !== 'user' && TOOL_MARKER.exec(text)) || [];
  if (tool) return [isResult ? resultIn({ name: tool }, '') : callIn({ name: tool })];
  return text === '' ? [] : [{ speaker, type: 'text', text }];
}

/** One part of a message, if it has a known shape. */
function knownPart(part: JsonObject, speaker: Speaker): MessagePart[] | undefined {
  if (isJsonObject(part.message_content)) return knownPart(part.message_content, speaker);
  const stated = wordIn(part, NAMES.type);
  const key = stated ? undefined : Object.keys(part).find((name) => partType(name) && !isEmpty(part[name]));
  const held = key === undefined ? part : part[key];
  const body = isJsonObject(held) ? held : undefined;
  const type = partType(stated ?? key);
  if (part.thought === true || type === 'reasoning') return [reasoningIn(held)];
  if (type === 'call' && body) return [callIn(body)];
  if (type === 'result' && body)
    return [resultIn(body, NAMES.result.map((name) => body[name]).find((value) => value !== undefined) ?? body)];
  if (type === 'text') {
    const text = body ? (firstOf(body, NAMES.text) ?? '') : held;
    return typeof text === 'string' ? textIn(text, speaker) : undefined;
  }
  const isCall =
    stated === 'function'
      ? isJsonObject(part.function)
      : !stated && 'toolCallId' in part && !firstOf(part, NAMES.result);
  if (isCall) return [callIn(part)];
  // The AI SDK notes where a provider's message began in a part that says nothing.
  const isBlank =
    Object.values(part).every(isEmpty) || (stated === 'custom' && String(part.kind).endsWith('.message_start'));
  return isBlank ? [] : undefined;
}

export const dataOf = (value: unknown, speaker: Speaker): MessagePart => ({
  speaker,
  type: 'data',
  text: exactText(value),
});

/** What one speaker said. No role within it counts, since a tool's text may pose as a message. */
function partsIn(said: unknown, speaker: Speaker): MessagePart[] {
  if (isEmpty(said)) return [];
  if (typeof said === 'string') return textIn(said, speaker);
  if (Array.isArray(said)) return said.flatMap((item) => partsIn(item, speaker));
  return (isJsonObject(said) && knownPart(said, speaker)) || [dataOf(said, speaker)];
}

function messageIn(message: JsonObject, speaker: Speaker): MessagePart[] {
  const said = firstOf(message, NAMES.said);
  const parts = NAMES.said.map((name) => partsIn(message[name], speaker)).find(({ length }) => length > 0) ?? [];
  if (speaker === 'tool') {
    return parts.length > 0 && parts.every(({ type }) => type === 'tool_result') ? parts : [resultIn(message, said)];
  }
  const reasoning = firstOf(message, NAMES.reasoning);
  const calls = [firstOf(message, NAMES.calls) ?? []].flat();
  // LangChain lists beside the content the calls that are in it too.
  const ids = new Set(parts.flatMap((part) => part.call_id ?? []));
  return [
    ...(reasoning === undefined ? [] : [reasoningIn(reasoning)]),
    ...parts,
    ...calls
      .map((call) => (isJsonObject(call) ? callIn(call) : dataOf(call, speaker)))
      .filter(({ call_id: id }) => id === undefined || !ids.has(id)),
  ];
}

function instructionsIn(request: JsonObject): MessagePart[] {
  const given = firstOf(isJsonObject(request.config) ? { ...request.config, ...request } : request, NAMES.instructions);
  return isJsonObject(given) && given.parts ? messageIn(given, 'system') : partsIn(given, 'system');
}

/** A streamed answer comes a few words at a time. */
function joined(chunks: readonly MessagePart[]): MessagePart[] {
  const parts: MessagePart[] = [];
  for (const chunk of chunks) {
    const last = parts.at(-1);
    if (last?.type === 'text' && chunk.type === 'text')
      parts[parts.length - 1] = { ...last, text: last.text + chunk.text };
    else parts.push(chunk);
  }
  return parts;
}

/** The messages in a value, if it has any that name their speaker or are a tool's call or result. */
export function messagesIn(value: unknown): MessagePart[] | undefined {
  if (Array.isArray(value)) {
    // LangChain takes a message as a pair too.
    const paired = value.length === 2 && typeof value[1] === 'string' ? SPEAKERS.get(value[0]) : undefined;
    if (paired === 'user' || paired === 'system') return partsIn(value[1], paired);
    const found = value.map(messagesIn);
    if (found.every((parts) => parts === undefined)) return undefined;
    const isStream = value.every((item) => isJsonObject(item) && 'candidates' in item);
    if (isStream) return joined(found.flatMap((parts) => parts ?? []));
    return found.flatMap((parts, index) => parts ?? [dataOf(value[index], 'unknown')]);
  }
  if (!isJsonObject(value)) return undefined;
  // LangChain writes a message as its class and the arguments of its constructor, or as its type and data.
  const fields = [value.kwargs, value.data].find(isJsonObject);
  const className = Array.isArray(value.id) ? value.id.at(-1) : undefined;
  const isMessage = fields !== undefined || 'content' in value;
  const speaker = speakerNamed(value.role ?? (isMessage ? (className ?? value.type) : undefined));
  const message = value.role === undefined && fields ? fields : value;
  const names = Object.keys(message);
  // A record such as `{role: 'user', email}` is no message.
  if (speaker && (names.some((name) => SPOKEN.has(name)) || names.every((name) => BOOKKEEPING.has(name))))
    return messageIn(message, speaker);
  if ('role' in value) return undefined;
  // The Responses API lists these beside messages.
  const type = partType(wordIn(value, NAMES.type));
  if (type !== undefined && type !== 'text') return knownPart(value, 'model');
  for (const name of NAMES.messages) {
    const parts = messagesIn(value[name]);
    // A response repeats the instructions of its request.
    if (parts) return name === 'output' ? parts : [...instructionsIn(value), ...parts];
  }
  return undefined;
}

/** A value that names no speaker, if it is one message, a list of parts, or a request with a bare prompt. */
export function unnamedMessageIn(value: unknown, speaker: Speaker, isEvent: boolean): MessagePart[] | undefined {
  if (Array.isArray(value)) {
    const isPart = (item: unknown): boolean => isJsonObject(item) && knownPart(item, speaker) !== undefined;
    const isBareText = (item: unknown): boolean =>
      isJsonObject(item) &&
      'text' in item &&
      !('type' in item) &&
      Object.values(item).filter((each) => !isEmpty(each)).length > 1;
    // A model's own list, such as `[{text, score}]`, would lose its other members.
    if (!value.some(isPart) || value.some(isBareText)) return undefined;
    return messageIn({ parts: value }, speaker);
  }
  if (!isJsonObject(value)) return undefined;
  if (('finish_reason' in value || 'index' in value) && isJsonObject(value.message))
    return messageIn(value.message, speaker);
  const prompt = speaker === 'user' ? wordIn(value, ['prompt', 'input', 'contents']) : undefined;
  const instructions = instructionsIn(value);
  if (prompt && (instructions.length > 0 || 'model' in value)) return [...instructions, ...textIn(prompt, speaker)];
  const names = Object.keys(value).filter((name) => !isEmpty(value[name]));
  const isSaid = (name: string): boolean => /^(content|text|parts|tool_calls|function_call)$/.test(name);
  // Outside an event for one message, `{text, id}` may be a model's structured answer, which has to stay whole.
  const isMessage = isEvent
    ? names.every((name) => SPOKEN.has(name) || BOOKKEEPING.has(name))
    : names.length > 0 && names.every(isSaid);
  return isMessage ? messageIn(value, speaker) : undefined;
}
