// The messages of one action, from all the accounts that its sender gave of them.
import type { ContentRole, MessagePart, MessageSource, RecordKind } from '../../conventions.js';
import type { Action } from '../action.js';
import { Transcript } from './transcript.js';

/** An action, or a record with content that belongs to none. */
export type Holder = Partial<Pick<Action, 'id' | 'tool' | 'tool_call_id'>> & { readonly kind: RecordKind };

const isUnderstood = ({ type }: MessagePart): boolean => type !== 'data';
const understoodIn = ({ parts }: MessageSource): number => parts.filter(isUnderstood).length;

/** The fullest account first. Beside one with speakers, bare text and unknown structures are copies of it. */
function accountsOf(sources: readonly MessageSource[], role: ContentRole): MessagePart[][] {
  const own = sources.filter((source) => source.role === role).sort((a, b) => understoodIn(b) - understoodIn(a));
  const best = own.find((source) => source.isNamed && understoodIn(source) > 0);
  return own.map((source) =>
    source.parts
      .filter(({ type, text }) => type !== 'text' || text.trim() !== '')
      .filter((part) => !best || source === best || (isUnderstood(part) && (source.isNamed || part.type !== 'text')))
      .map((part) => ({ ...part, role })),
  );
}

function merged(sources: readonly MessageSource[], ...roles: ContentRole[]): MessagePart[] {
  const accounts = roles.flatMap((role) => accountsOf(sources, role));
  const transcript = new Transcript();
  for (const parts of accounts) transcript.merge(parts);
  return transcript.parts;
}

/** A status, an exception's message and its stack trace often say the same. */
const MAX_COMPARED_ERRORS = 16;

function errorsIn(sources: readonly MessageSource[]): MessagePart[] {
  const errors = merged(sources, 'error');
  if (errors.length > MAX_COMPARED_ERRORS) return errors;
  return errors.filter((error) => !errors.some((other) => other !== error && other.text.includes(error.text.trim())));
}

/** Instructions, input, output and errors, in this order. For a tool: its call, its result and errors. */
export function messagesOf({ kind, id, tool, tool_call_id }: Holder, sources: readonly MessageSource[]): MessagePart[] {
  const isTool = kind === 'tool_call' || kind === 'tool_result';
  // An agent's output can repeat its input, and the other way round. A model that repeats itself has said it again.
  const said =
    kind === 'model_call'
      ? [...merged(sources, 'system', 'input'), ...merged(sources, 'output')]
      : merged(sources, 'system', 'input', 'output');
  const called = [...merged(sources, 'arguments'), ...merged(sources, 'result')];
  const own = isTool ? { tool, call_id: tool_call_id } : {};
  return [...said, ...called, ...errorsIn(sources)].map((part) => ({ ...part, ...own, action_id: id }));
}
