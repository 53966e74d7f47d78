// A whole run as one conversation.
import type { MessagePart, Speaker } from '../../conventions.js';
import type { Holder } from './action.js';
import { Matcher, Transcript } from './transcript.js';

export interface Account extends Holder {
  /** Called only if they are needed, and once. */
  messages(): readonly MessagePart[];
}

const isAsked = ({ role }: MessagePart): boolean => role === 'system' || role === 'input';
const isAnswer = ({ speaker, type }: MessagePart): boolean => speaker === 'model' && type === 'text';

/** These tell of the conversation at first hand. Agents and steps wrap them, and reword their input and output. */
export const isFirstHand = ({ kind }: Holder): boolean =>
  kind === 'model_call' || kind === 'message' || kind === 'tool_call' || kind === 'tool_result';

/** After a tool's error, the result that the model was given is often that error again, or was not recorded. */
function addsToError(
  { type, text, action_id: id }: MessagePart,
  index: number,
  parts: readonly MessagePart[],
): boolean {
  const before = parts[index - 1];
  const isAfterError = type === 'tool_result' && before?.type === 'error' && before.action_id === id;
  return !isAfterError || (text !== '' && text.trim() !== before.text.trim());
}

export class RunConversation {
  private readonly transcript = new Transcript();
  private readonly messages = new Matcher();

  /** Takes the first-hand accounts in order of time. */
  add({ kind, id, tool, tool_call_id }: Holder, parts: readonly MessagePart[]): void {
    const { transcript } = this;
    if (kind === 'tool_call') {
      const call = parts.find(({ type }) => type === 'tool_call');
      const bare = { speaker: 'model', type: 'tool_call', text: '', role: 'arguments' } as const;
      // Of the several forms in which one failure is recorded, the action's own conversation has all.
      const error = parts
        .filter(({ type }) => type === 'error')
        .sort((a, b) => b.text.length - a.text.length)
        .slice(0, 1);
      transcript.execute(call ?? { ...bare, tool, call_id: tool_call_id, action_id: id }, [
        ...error,
        ...parts.filter(({ type }) => type === 'tool_result'),
      ]);
    } else if (kind === 'message') {
      transcript.merge(parts, this.messages);
    } else {
      transcript.merge(parts.filter(isAsked));
      const rest = parts.filter((part) => !isAsked(part));
      // A record that is no action may be a second report of a call.
      if (id === undefined) transcript.merge(rest.filter(({ role }) => role === 'output'));
      else transcript.append(rest);
    }
  }

  /** The conversation, with what only the wrapping accounts have. They come outermost first. */
  finish(wrappers: readonly Account[]): MessagePart[] {
    const { transcript } = this;
    const heard = new Set(transcript.parts.filter(({ text }) => text).map(({ speaker }) => speaker));
    const read = new Map<Account, readonly MessagePart[]>();
    const messagesOf = (account: Account) =>
      read.get(account) ?? read.set(account, account.messages()).get(account) ?? [];
    function firstWith(fits: (part: MessagePart) => boolean): readonly MessagePart[] {
      const found = wrappers.find((account) => messagesOf(account).some(fits));
      return found ? messagesOf(found) : [];
    }
    const missing = (speaker: Speaker): MessagePart[] => {
      const fits = (part: MessagePart): boolean => part.speaker === speaker;
      return heard.has(speaker) ? [] : firstWith(fits).filter(fits);
    };

    const hasAnswered = transcript.parts.some((part) => part.role === 'output' && isAnswer(part));
    const opening = [...missing('system'), ...missing('user')];
    // The agent's own answer counts beside the model's, since the application may have changed it.
    const agent = wrappers.find(({ kind }) => kind === 'agent');
    const told = hasAnswered ? (agent ? messagesOf(agent) : []) : firstWith((part) => isAnswer(part) && !isAsked(part));
    const answer = told.findLast(isAnswer);
    const isKnown = transcript.parts.some(
      (part) => part.role === 'output' && isAnswer(part) && answer?.text.includes(part.text.trim()),
    );
    if (!heard.has('model')) transcript.merge(told.filter(({ speaker }) => speaker === 'model' || speaker === 'tool'));
    else if (answer && !isKnown) transcript.append([answer]);

    const parts = [...opening, ...transcript.parts.filter(addsToError)];
    // A later agent's instructions stay where it takes over.
    const from = Math.max(
      0,
      parts.findIndex(({ speaker }) => speaker === 'system'),
    );
    let to = from;
    while (parts[to]?.speaker === 'system') to++;
    return [...parts.slice(from, to), ...parts.slice(0, from), ...parts.slice(to)];
  }
}
