// Stored content as conversations: the dialects read each value, and actions/conversation merges them.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Action, Conversation } from '../../actions/action.js';
import type { AssembledRun } from '../../actions/assemble.js';
import { type Holder, messagesOf } from '../../actions/conversation/action.js';
import { type Account, isFirstHand, RunConversation } from '../../actions/conversation/run.js';
import { observationsByAction } from '../../actions/detail.js';
import { type Observation, SOURCE } from '../../actions/observation.js';
import { covers } from '../../config/roles.js';
import type { ContentRole, MessagePart } from '../../conventions.js';
import { readSources } from '../../dialects/conversation/read.js';
import type { Context } from '../context.js';
import { contentOf, cut, type Found, type StoredPart, shareOf } from './read.js';

/**
 * Every model call repeats the history, so a run's input grows with the square of its length. The latest calls have the
 * most of it, and the earlier ones are read only up to the first limit. The second is for all content.
 */
const MAX_INPUT_CHARACTERS = 4_000_000;
const MAX_CHARACTERS = 32_000_000;

const read = (holder: Holder, content: readonly StoredPart[] = []): MessagePart[] =>
  messagesOf(holder, readSources(content, holder.kind));

/** The actions, and the records with content that belong to none, in order of time. */
function holdersOf(run: AssembledRun, { services }: Context): { holder: Holder; observations: Observation[] }[] {
  const lists = observationsByAction(run);
  const taken = new Set(lists.flat());
  const others = run.nodes
    .filter(
      ({ observation }) =>
        observation.hasContent && !taken.has(observation) && covers(services, observation.resource.service),
    )
    // A log record with messages is a report of a request to a model.
    .map(({ observation }) => ({
      holder: { kind: observation.source === SOURCE.log ? 'model_call' : 'step' } as const,
      observations: [observation],
      time: observation.start,
    }));
  const actions = run.actions.map((holder, index) => ({ holder, observations: lists[index] ?? [], time: holder.time }));
  return [...actions.filter(({ holder }) => covers(services, holder.service)), ...others].sort(
    (a, b) => a.time - b.time,
  );
}

async function readRun(context: Context, found: Found): Promise<Conversation> {
  const holders = holdersOf(found.assembled, context);
  const opening = new Set(holders.find(({ holder }) => holder.kind === 'model_call')?.observations);
  let characters = 0;
  let incomplete: true | undefined;
  const lists = holders.map(({ observations }) => observations);
  const content = await contentOf(context, found, lists, (parts, observation) => {
    const isHistory = observation.kind !== 'message' && characters > MAX_INPUT_CHARACTERS;
    const fits = ({ role }: StoredPart): boolean =>
      characters <= MAX_CHARACTERS && !(isHistory && (role === 'input' || role === 'other'));
    const kept = opening.has(observation) ? parts : parts.filter(fits);
    if (kept.length < parts.length) incomplete = true;
    for (const { text } of kept) characters += text.length;
    return kept;
  });

  const conversation = new RunConversation();
  const wrappers: Account[] = [];
  for (const [index, { holder }] of holders.entries()) {
    const messages = () => read(holder, content[index]);
    if (isFirstHand(holder)) conversation.add(holder, messages());
    else if (holder.kind === 'agent' || holder.kind === 'step') wrappers.push({ kind: holder.kind, messages });
    // This is the thread that ingests.
    if (holder.kind === 'model_call') await nextTurn();
  }
  const parts = conversation.finish(wrappers);
  return { parts: parts.some(({ text }) => text) ? parts : [], incomplete };
}

export async function conversationOfRun(context: Context, found: Found): Promise<Conversation> {
  const { parts, incomplete } = await readRun(context, found);
  const share = shareOf(parts.length);
  return { parts: parts.map((part) => cut(part, share)), incomplete };
}

export async function conversationOfAction(
  context: Context,
  found: Found,
  id: string,
): Promise<Conversation | undefined> {
  const index = found.assembled.actions.findIndex(
    (action) => action.id === id && covers(context.services, action.service),
  );
  const action = found.assembled.actions[index];
  if (!action) return undefined;
  const [content] = await contentOf(context, found, [observationsByAction(found.assembled)[index] ?? []]);
  const own = read(action, content);
  const has = (type: MessagePart['type']): boolean => own.some((part) => part.type === type);
  if (action.kind !== 'tool_call' || (has('tool_call') && (has('tool_result') || has('error')))) return { parts: own };
  // Some senders have a tool's arguments and result only in the model's messages.
  const { parts } = await readRun(context, found);
  const lent = (type: MessagePart['type'], role: ContentRole): MessagePart[] =>
    parts
      .filter((part) => part.action_id === id && part.type === type && part.text && !has(type))
      .map((part) => ({ ...part, role }));
  return { parts: [...lent('tool_call', 'arguments'), ...own, ...lent('tool_result', 'result')] };
}

/** By action: what each message says, and each tool call's arguments. Values that were cut are not read. */
export function previewsOf(actions: readonly Action[], content: readonly StoredPart[][]): Map<string, string> {
  const messagesAt = (index: number, ...roles: ContentRole[]): MessagePart[] =>
    read(
      actions[index] as Action,
      content[index]?.filter(({ role, truncated }) => roles.includes(role) && !truncated),
    );
  const previews = new Map<string, string>();
  for (const [index, { id, kind }] of actions.entries()) {
    const said =
      kind === 'message' ? messagesAt(index, 'input', 'output').findLast(({ type }) => type === 'text') : undefined;
    const part = kind === 'tool_call' ? messagesAt(index, 'arguments')[0] : said;
    if (part) previews.set(id, part.text);
  }
  const lacksArguments = ({ kind }: Action, index: number): boolean =>
    kind === 'tool_call' && !content[index]?.some(({ role }) => role === 'arguments');
  const lacking = new Set(actions.filter(lacksArguments).map(({ id }) => id));
  if (lacking.size === 0) return previews;
  // A reader may be allowed the content of one service only, so none takes arguments from another.
  const byService = new Map<string, RunConversation>();
  for (const [index, action] of actions.entries()) {
    const conversation = byService.get(action.service) ?? new RunConversation();
    byService.set(action.service, conversation);
    if (action.kind === 'model_call') conversation.add(action, messagesAt(index, 'output'));
    else if (action.kind === 'tool_call') conversation.add(action, messagesAt(index, 'arguments'));
  }
  for (const { type, text, action_id: id = '' } of [...byService.values()].flatMap((each) => each.finish([]))) {
    if (type === 'tool_call' && text && lacking.has(id)) previews.set(id, text);
  }
  return previews;
}
