// A conversation. What neither the user nor the model said aloud is folded, and nothing is left out without a mark.
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Conversation, RunDetail } from '../../actions/action.js';
import type { MessagePart, Speaker } from '../../conventions.js';
import { encode, runPath } from '../address.js';
import { useStatus } from '../data/status.js';
import { type Answer, useAnswer } from '../data/use-answer.js';
import { FoldedValue, Text, Values } from './content-values.js';

const SHOWN_PARTS = 30;
/** Of these, so many are the first: the instructions and the opening question. */
const OPENING_PARTS = 5;
/** Nothing but what the collector puts in place of reasoning. */
const REMOVED = /^\W*REDACTED:reasoning\W*$/;

const SPEAKER_WORDS: Record<Speaker, string> = {
  system: 'Instructions',
  user: 'User',
  model: 'Model',
  tool: 'Tool',
  unknown: 'Other',
};

const sourceOf = ({ speaker, tool }: MessagePart): string =>
  speaker !== 'tool' ? '' : tool ? ` from the tool ${tool}` : ' from a tool';

export function Said({ part }: { part: MessagePart }) {
  const { type, text, tool } = part;
  switch (type) {
    case 'text':
      return <Text value={text} />;
    case 'reasoning':
      return REMOVED.test(text) ? (
        <span class="soft">Reasoning was removed</span>
      ) : (
        <FoldedValue name="Reasoning" text={text} />
      );
    case 'tool_call':
      return text ? <Values text={text} /> : <span class="soft">No arguments were recorded</span>;
    case 'tool_result':
      return <FoldedValue name={tool ? `From the tool ${tool}` : 'From a tool'} text={text} />;
    case 'error':
      return <FoldedValue name={`Error${sourceOf(part)}`} text={text} />;
    case 'data':
      return <FoldedValue name="Recorded data" text={text} />;
  }
}

export const CutShort = ({ part, runId }: { part: MessagePart; runId: string }) =>
  part.truncated ? (
    <p class="soft">
      This is only the beginning.{' '}
      {part.action_id && <a href={runPath(runId, part.action_id)}>Its card has all of it.</a>}
    </p>
  ) : null;

export const Incomplete = ({ of }: { of: Conversation }) =>
  of.incomplete ? (
    <p class="soft">This run is long, so some earlier messages may be missing here. Each action's card has its own.</p>
  ) : null;

export function Messages({ parts, runId }: { parts: readonly MessagePart[]; runId: string }) {
  const [isWhole, setWhole] = useState(false);
  const hidden = isWhole ? 0 : Math.max(0, parts.length - SHOWN_PARTS);
  const turns = (from: number, to?: number) =>
    parts.slice(from, to).map((part, index, shown) => (
      <div key={from + index} class="turn">
        <span class="speaker">{part.speaker !== shown[index - 1]?.speaker && SPEAKER_WORDS[part.speaker]}</span>
        <div class="content">
          {part.type === 'tool_call' && (
            <span class="soft">
              Asked for <code>{part.tool ?? 'a tool'}</code>
            </span>
          )}
          <Said part={part} />
          <CutShort part={part} runId={runId} />
        </div>
      </div>
    ));
  return (
    <div class="content">
      {turns(0, hidden > 0 ? OPENING_PARTS : undefined)}
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show the {hidden} in between
        </button>
      )}
      {hidden > 0 && turns(OPENING_PARTS + hidden)}
    </div>
  );
}

/** Asks again whenever `version` changes. Without a path it asks nothing. */
export function useContent<Value>(path: string | undefined, version: unknown): Answer<Value> {
  const answer = useAnswer<Value>(path);
  const asked = useRef(version);
  useEffect(() => {
    if (asked.current !== version) answer.refresh();
    asked.current = version;
  }, [version]);
  return answer;
}

const NOTHING: Conversation = { parts: [] };

export function useConversation(run: RunDetail): Answer<Conversation> {
  const mayRead = useStatus().caller.roles.includes('view_content');
  const answer = useContent<Conversation>(mayRead ? `/api/runs/${encode(run.id)}/conversation` : undefined, run);
  // The token may read the content of other services only.
  return mayRead && answer.failure?.status !== 404 ? answer : { ...answer, value: NOTHING };
}
