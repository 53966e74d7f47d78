// Turns the content that was kept of one action into messages. This runs when content is read, not at the boundary: ingest
// pays nothing for it, backends get what was sent, and it applies to all that is stored.
import { isNumber, LosslessNumber } from 'lossless-json';
import {
  CONTENT,
  type ContentRole,
  type MessagePart,
  type MessageSource,
  type RecordKind,
  type Speaker,
} from '../../conventions.js';
import { exactText, isJsonObject, parseExact } from '../../exact-json.js';
import { DIALECTS } from '../all.js';
import { parsePythonRepr } from '../usage/python-repr.js';
import { nested, splitKey } from './flattened.js';
import { dataOf, firstOf, isEmpty, messagesIn, unnamedMessageIn, unwrapped } from './formats.js';

export interface Recorded {
  readonly role: ContentRole;
  readonly key: string;
  readonly text: string;
  /** The name of the span event or log record that held it. */
  readonly event?: string;
}

const FURTHER_ROLES = new Map(DIALECTS.flatMap((dialect) => Object.entries(dialect.conversation?.roles ?? {})));
const EVENT_SPEAKERS = new Map(DIALECTS.flatMap((dialect) => Object.entries(dialect.conversation?.speakers ?? {})));
const EVENT_ROLES = new Map(DIALECTS.flatMap((dialect) => Object.entries(dialect.events ?? {})));
const PLACEHOLDERS = new Set(DIALECTS.flatMap((dialect) => dialect.conversation?.placeholders ?? []));
const MESSAGE_LISTS: ReadonlySet<string> = new Set([CONTENT.input, CONTENT.output]);
const SPEAKERS: Partial<Record<ContentRole, Speaker>> = { system: 'system', input: 'user', output: 'model' };

/** Where a decorator puts the arguments of the function that it wraps. */
const ARGUMENT_HOLDERS = new Set(['args', 'kwargs', 'input_args']);
/** Where an agent's input has the question, and its output the answer. */
const AGENT_TEXTS: Partial<Record<Speaker, readonly string[]>> = {
  user: ['input', 'question', 'query', 'prompt', 'user_msg'],
  model: ['output', 'answer', 'final_output', 'raw'],
};
/** A whole `Request(…)` or `[{'role': …}]`. */
const PYTHON_REPR = /^(?:\[?[A-Z]\w*\(|\[?\{').*[)\]}]$/s;
const PYTHON_ESCAPE = /\\(?:x([\da-f]{2})|u([\da-f]{4})|U(000[\da-f]{5})|([nrt\\'"]))/g;
const ESCAPED: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t' };

const unescaped = (text: string): string =>
  text.replace(PYTHON_ESCAPE, (_, byte?: string, unit?: string, point?: string, letter?: string) =>
    letter ? (ESCAPED[letter] ?? letter) : String.fromCodePoint(Number.parseInt(byte ?? unit ?? point ?? '', 16)),
  );

function messagesInRepr(value: unknown): MessagePart[] | undefined {
  const text = isJsonObject(value) ? value.prompt : value;
  if (typeof text !== 'string' || !PYTHON_REPR.test(text)) return undefined;
  const number = (digits: string) => (isNumber(digits) ? new LosslessNumber(digits) : digits);
  return messagesIn(parsePythonRepr(text, { string: unescaped, number }));
}

/** `{args: [], kwargs: {id: 7}}` is `{id: 7}`. */
function argumentsIn(value: unknown): unknown {
  if (!isJsonObject(value) || !Object.keys(value).every((name) => ARGUMENT_HOLDERS.has(name))) return value;
  const [only = {}, ...others] = Object.values(value).filter((held) => !isEmpty(held));
  // A tool may well have one parameter called `args`.
  return others.length === 0 && Object.keys(value).join() !== 'args' ? only : value;
}

function agentTextIn(value: unknown, speaker: Speaker): unknown {
  const given = speaker === 'user' ? argumentsIn(value) : value;
  const [only, ...others] = isJsonObject(given) || Array.isArray(given) ? Object.values(given) : [];
  if (speaker === 'user' && others.length === 0) return only;
  return isJsonObject(given) ? firstOf(given, AGENT_TEXTS[speaker] ?? []) : undefined;
}

/** What is in no message format. */
function bareValue(value: unknown, speaker: Speaker, kind: RecordKind): MessagePart[] {
  // An empty list is an answer, but no question.
  if (isEmpty(value) && !(Array.isArray(value) && speaker === 'model' && kind === 'model_call')) return [];
  const isPrompts = kind === 'model_call' && speaker === 'user' && Array.isArray(value);
  if (isPrompts && value.every((text) => typeof text === 'string'))
    return value.map((text) => ({ speaker, type: 'text', text }));
  const isAgents = kind !== 'message' && kind !== 'model_call';
  const said = isAgents && typeof value !== 'string' ? agentTextIn(value, speaker) : value;
  // A structure may hold a tool's text, and so may one that was cut off, unless it is known who wrote all of it.
  const isOwn = kind === 'message' || speaker === 'system' || (kind === 'model_call' && speaker === 'model');
  const isProse = typeof said === 'string' && !/^\s*(\{|\[\s*[{["])/.test(said);
  return [isOwn || isProse ? { speaker, type: 'text', text: exactText(said) } : dataOf(value, 'unknown')];
}

function readMessages(value: unknown, { role, event = '' }: Recorded, usual: Speaker, kind: RecordKind): MessageSource {
  const stated = EVENT_SPEAKERS.get(event);
  const speaker = stated ?? usual;
  const named = messagesIn(value) ?? messagesInRepr(value);
  const bare = (): MessagePart[] =>
    speaker === 'tool' ? [{ speaker, type: 'tool_result', text: exactText(value) }] : bareValue(value, speaker, kind);
  const parts = named ?? unnamedMessageIn(value, speaker, stated !== undefined) ?? bare();
  return { role, parts: parts.filter(({ text }) => !PLACEHOLDERS.has(text)), isNamed: Boolean(named ?? stated) };
}

/** Whatever a tool's span holds may come from the tool, even when it is dressed as a message. */
function readToolValue(value: unknown, role: ContentRole): MessageSource {
  if (role === 'arguments' || role === 'input')
    return { role: 'arguments', parts: [{ speaker: 'model', type: 'tool_call', text: exactText(argumentsIn(value)) }] };
  // LangChain records the message that it makes of the result.
  const output = isJsonObject(value) && Object.keys(value).length === 1 ? value.output : undefined;
  const [message, ...others] = (isJsonObject(output) && !('role' in output) && messagesIn(output)) || [];
  const isWrapped = message?.type === 'tool_result' && message.call_id !== undefined && others.length === 0;
  // LlamaIndex records its `ToolOutput`, which repeats the arguments.
  const returned = isJsonObject(value) && 'raw_input' in value ? (value.raw_output ?? value) : unwrapped(value);
  const text = isWrapped ? message.text : exactText(returned);
  return { role: 'result', parts: [{ speaker: 'tool', type: 'tool_result', text }] };
}

function read(value: unknown, recorded: Recorded, kind: RecordKind): MessageSource {
  const { role, key, text } = recorded;
  const isTool = kind === 'tool_call' || kind === 'tool_result';
  if (role === 'error') return { role, parts: [{ speaker: isTool ? 'tool' : 'unknown', type: 'error', text }] };
  const speaker = SPEAKERS[role];
  if (isTool || speaker === undefined) return readToolValue(value, role);
  if (kind === 'retrieval' || kind === 'memory') return { role, parts: [dataOf(value, 'unknown')] };
  if (isEmpty(value) && /messages$|calls$/i.test(key)) return { role, parts: [] };
  // What someone typed is their text, whatever it looks like.
  if (kind === 'message' && !MESSAGE_LISTS.has(key)) return { role, parts: [{ speaker, type: 'text', text }] };
  return readMessages(value, recorded, speaker, kind);
}

function roleOf({ role, key, event = '' }: Recorded): ContentRole | undefined {
  const further = role === 'other' ? FURTHER_ROLES.get(key) : role;
  if (further !== 'message') return further;
  const declared = EVENT_ROLES.get(event);
  return declared === 'system' ? declared : declared === 'response' ? 'output' : 'input';
}

/** The values that belong together: the fields of a flattened list, or a row of events with a message each. */
function groupsIn(content: readonly Recorded[]): Iterable<[Recorded, ...Recorded[]]> {
  const groups = new Map<unknown, [Recorded, ...Recorded[]]>();
  for (const recorded of content) {
    const role = roleOf(recorded);
    if (role === undefined || role === 'state') continue;
    const list = splitKey(recorded.key)?.list ?? (EVENT_SPEAKERS.has(recorded.event ?? '') ? 'events' : undefined);
    const name = list === undefined ? recorded : `${role} ${list}`;
    const group = groups.get(name);
    if (group) group.push({ ...recorded, role });
    else groups.set(name, [{ ...recorded, role }]);
  }
  return groups.values();
}

/** One source for each account that the sender gave of the action's messages. */
export function readSources(content: readonly Recorded[], kind: RecordKind): MessageSource[] {
  return Array.from(groupsIn(content), (group) => {
    const [first, ...others] = group;
    if (splitKey(first.key))
      return read(nested(group.map(({ key, text }) => [splitKey(key)?.path ?? [], text])), first, kind);
    const source = read(parseExact(first.text), first, kind);
    const more = others.flatMap((recorded) => read(parseExact(recorded.text), recorded, kind).parts);
    return { ...source, parts: [...source.parts, ...more] };
  });
}
