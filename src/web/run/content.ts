// Sorts recorded content by who wrote it. Only what is plainly a person's or the model's text is a `text` piece. All
// else, in any format that is not known here too, is a `folded` piece, which the page opens only on request.
import type { ActionDetail, ContentPart } from '../../actions/action.js';
import { count } from '../format.js';
import { isTool } from './kinds.js';

export type Piece =
  | { readonly form: 'text'; readonly speaker: string; readonly text: string }
  | { readonly form: 'call'; readonly tool: string }
  /** Where the writer is not known, `source` is undefined and `name` is the attribute's. */
  | { readonly form: 'folded'; readonly source?: string; readonly name?: string; readonly value: unknown };

type Json = Readonly<Record<string, unknown>>;

const REASONING_TYPE = /reasoning|thinking|thought/i;
const REASONING_KEY = /^(reasoning|thinking|thoughts?)(_?(content|text|details|blocks|signature|summary))?$/i;
/** Also one that was never closed. */
const REASONING_TAGS = /<(think|thinking|reasoning)>[\s\S]*?(<\/\1>|$)/gi;
const TEXT = /^((in|out)put_)?text$/;
const TOOL_CALL = /^(tool[_-]?(call|use)|function[_-]?call)$/i;
const TOOL_RESULT = /^(tool[_-]?(call[_-])?(response|result|return)|function[_-]?(response|call_output))$/i;
const MESSAGE_LISTS = ['messages', 'contents', 'choices', 'candidates'];
const SPEAKERS = new Map(
  Object.entries({
    user: 'User',
    human: 'User',
    assistant: 'Model',
    model: 'Model',
    system: 'Instructions',
    developer: 'Instructions',
  }),
);
const MAX_DEPTH = 64;
const MAX_NAMED_FIELDS = 5;
/** Too short and plain to say anything of its own. */
const FIELD_NAME = /^\w{1,24}$/;

export const isObject = (value: unknown): value is Json =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const isReasoning = (value: unknown): boolean =>
  isObject(value) &&
  (value.thought === true ||
    [value.type, value.part_kind].some((type) => typeof type === 'string' && REASONING_TYPE.test(type)));

/** The collector removes reasoning unless it is told to keep it for an exporter. The page leaves it out even then. */
function withoutReasoning(value: unknown): unknown {
  if (typeof value === 'string') return value.replace(REASONING_TAGS, '');
  if (isReasoning(value)) return undefined;
  if (Array.isArray(value)) return value.map(withoutReasoning).filter((item) => item !== undefined);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => (REASONING_KEY.test(key) ? [] : [[key, withoutReasoning(item)]])),
  );
}

const depthOf = (value: unknown, limit: number): number =>
  typeof value === 'object' && value !== null && limit > 0
    ? 1 + Object.values(value).reduce((deepest: number, item) => Math.max(deepest, depthOf(item, limit - 1)), 0)
    : 0;

/** The structure that the text holds. Else, and where it is nested too deep to walk, the text. */
function parsed(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    const depth = depthOf(value, MAX_DEPTH);
    return depth > 0 && depth < MAX_DEPTH ? value : text;
  } catch {
    return text;
  }
}

export const structureOf = ({ text }: ContentPart): unknown => withoutReasoning(parsed(text)) ?? '';

const nameIn = ({ name, toolName, tool_name }: Json): string | undefined =>
  [name, toolName, tool_name].find((value) => typeof value === 'string');

export const toolSource = (tool: string | undefined): string => (tool ? `the tool ${tool}` : 'a tool');

/** `speaker` is undefined where bare text could be anybody's. */
function piecesIn(value: unknown, speaker: string | undefined): Piece[] {
  if (value === undefined || value === null || value === '') return [];
  if (Array.isArray(value)) return value.flatMap((item) => piecesIn(item, speaker));
  if (typeof value === 'string' && speaker) return [{ form: 'text', speaker, text: value }];
  if (!isObject(value)) return [{ form: 'folded', value }];

  // A part is named by its `type`, or, in Gemini's form, by the one key that is set.
  const [type = '', body] =
    typeof value.type === 'string'
      ? [value.type, value]
      : (Object.entries(value).find(([, item]) => item !== null) ?? []);
  const part = isObject(body) ? body : value;
  if (TOOL_CALL.test(type)) return [{ form: 'call', tool: nameIn(part) ?? 'a tool' }];
  if (TOOL_RESULT.test(type)) {
    return [
      { form: 'folded', source: toolSource(nameIn(part)), value: part.response ?? part.result ?? part.content ?? part },
    ];
  }
  if (typeof value.role === 'string') {
    const said = value.parts ?? value.content ?? value.contents;
    if (value.role === 'tool' || value.role === 'function') {
      const results = piecesIn(said, undefined);
      const areResults = results.every((piece) => piece.form === 'folded' && piece.source);
      return areResults ? results : [{ form: 'folded', source: toolSource(nameIn(value)), value: said }];
    }
    const calls = [value.tool_calls]
      .flat()
      .map((call) => (isObject(call) && call.tool_call) || call)
      .filter(isObject);

    return [
      ...piecesIn(said, SPEAKERS.get(value.role)),
      ...calls.map(
        (call): Piece => ({ form: 'call', tool: nameIn(isObject(call.function) ? call.function : call) ?? 'a tool' }),
      ),
    ];
  }
  const list = MESSAGE_LISTS.find((key) => Array.isArray(value[key]));
  if (list) return piecesIn(value[list], undefined);
  if (Object.values(value).every((item) => item === undefined)) return [];
  const wrapped = [value.message, value.message_content, value.content].find(isObject);
  if (wrapped && !('type' in value)) return piecesIn(wrapped, speaker);
  const text = 'type' in value && !TEXT.test(type) ? undefined : (value.text ?? value.content);
  return typeof text === 'string' ? piecesIn(text, speaker) : [{ form: 'folded', value }];
}

/** Such as `llm.input_messages.0.message.role`: the list's name, and the path within it. */
const FLATTENED = /^(.+?)\.(\d{1,4}\..+)$/;

function nested(entries: readonly (readonly [path: readonly string[], text: string])[]): unknown {
  const branches = new Map<string, (typeof entries)[number][]>();
  for (const [[head, ...rest], text] of entries) {
    if (head === undefined) return text;
    branches.set(head, [...(branches.get(head) ?? []), [rest, text]]);
  }
  // An object lists its numeric keys in order.
  const object = Object.fromEntries([...branches].map(([head, below]) => [head, nested(below)]));
  return Object.keys(object).every((key) => /^\d+$/.test(key)) ? Object.values(object) : object;
}

/** Puts together again the lists of messages that were sent as one attribute for each field. */
export function unflattened(parts: readonly ContentPart[]): ContentPart[] {
  const listOf = ({ key }: ContentPart): string | undefined => FLATTENED.exec(key)?.[1];
  const lists = [...new Map(parts.map((part) => [listOf(part), part]))].flatMap(([key, { role }]) => {
    if (key === undefined) return [];
    const fields = parts.filter((part) => listOf(part) === key);
    const value = nested(fields.map((part) => [part.key.slice(key.length + 1).split('.', MAX_DEPTH), part.text]));
    return { role, key, text: JSON.stringify(value) };
  });
  return [...lists, ...parts.filter((part) => listOf(part) === undefined)];
}

function speakerOf({ kind }: ActionDetail, { role, truncated }: ContentPart): string | undefined {
  if (truncated) return undefined;
  if (role === 'system') return 'Instructions';
  if (role === 'output') return 'Model';
  // A model's input, flattened to text, may be a tool's result.
  return role === 'input' && kind === 'message' ? 'User' : undefined;
}

/**
 * The conversation in an action's content. Where the collector keeps reasoning, some frameworks leave it unmarked:
 * as bare text, as a text before the model's last, or in the history. Then only what is surely an answer remains.
 */
export function conversationIn(action: ActionDetail, part: ContentPart, keepsReasoning: boolean): Piece[] {
  const value = structureOf(part);
  const speaker = keepsReasoning && part.role === 'output' ? undefined : speakerOf(action, part);
  // Whatever a tool's span holds may come from the tool, even when it is dressed as a message.
  const sorted: Piece[] =
    isTool(action) || part.role === 'other' ? [{ form: 'folded', value }] : piecesIn(value, speaker);
  const pieces = sorted.map((piece) => (piece.form === 'folded' ? { ...piece, name: part.key } : piece));
  if (!keepsReasoning) return pieces;
  const isModels = (piece?: Piece): boolean =>
    piece?.form === 'call' || (piece?.form === 'text' && piece.speaker === 'Model');
  return pieces.filter((piece, index) =>
    piece.form === 'folded'
      ? piece.source
      : !(piece.form === 'text' && isModels(piece) && (part.role === 'input' || isModels(pieces[index + 1]))),
  );
}

/** Tells the shape of a value and none of its text. */
export function summaryOf(value: unknown): string {
  if (Array.isArray(value)) return `a list of ${count(value.length, 'item')}`;
  if (!isObject(value)) return `${count(String(value).length, 'character')} of text`;
  const names = Object.keys(value);
  const areNamed = names.length > 0 && names.length <= MAX_NAMED_FIELDS && names.every((name) => FIELD_NAME.test(name));
  return count(names.length, 'field') + (areNamed ? ` (${names.join(', ')})` : '');
}

/** Control characters, those that reorder text, and tag characters, which can spell out a hidden instruction. */
const UNSEEN = /[^\P{Cc}\t\n\r]|[\u200b\u202a-\u202e\u2060-\u2069\u{e0000}-\u{e007f}]/gu;

/** The value as text in which nothing is hidden. */
export function plainText(value: unknown, indent = 2): string {
  const text = typeof value === 'string' ? value : (JSON.stringify(value, null, indent) ?? '');
  return text.replace(
    UNSEEN,
    (character) => `‹U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}›`,
  );
}
