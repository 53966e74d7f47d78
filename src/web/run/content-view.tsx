// The content on an action's card: its messages, and below them every value as it was recorded.
import type { ComponentChildren } from 'preact';
import type { ActionDetail, ContentPart, Conversation } from '../../actions/action.js';
import type { ContentRole, MessagePart } from '../../conventions.js';
import { parseExact } from '../../exact-json.js';
import { encode } from '../address.js';
import { count } from '../format.js';
import { Icon } from '../parts/icon.js';
import { Facts } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';
import { plainText } from './content.js';
import { Messages, Said, useContent } from './content-messages.js';
import { Fold, Text, Values } from './content-values.js';

const TITLES: Partial<Record<ContentRole, string>> = {
  system: 'Input',
  input: 'Input',
  output: 'Output',
  arguments: 'Arguments',
  result: 'Result',
  error: 'Error message',
};

const pathOf = ({ run_id, id }: ActionDetail, view: string): string =>
  `/api/runs/${encode(run_id)}/actions/${encode(id)}/${view}`;

interface WholeProps {
  readonly action: ActionDetail;
  readonly parts: (content: readonly ContentPart[]) => readonly ContentPart[];
  readonly children: (parts: readonly ContentPart[]) => ComponentChildren;
}

/** What the run's answer cut short is fetched whole first. */
function Whole({ action, parts, children }: WholeProps) {
  const isCut = parts(action.content).some(({ truncated }) => truncated);
  const whole = useContent<{ content: ContentPart[] }>(
    isCut ? pathOf(action, 'content') : undefined,
    action.content.length,
  );
  return isCut ? (
    <Loaded answer={whole}>{({ content }) => children(parts(content))}</Loaded>
  ) : (
    children(parts(action.content))
  );
}

const Section = ({ title, children }: { title: string; children: ComponentChildren }) => (
  <div class="content">
    <p class="label">{title}</p>
    {children}
  </div>
);

function Sections({ action, parts }: { action: ActionDetail; parts: readonly MessagePart[] }) {
  // An agent's input and output overlap, so they are one list.
  const titleOf = ({ role = 'other' }: MessagePart) =>
    action.kind === 'agent' && role !== 'error' ? 'Conversation' : (TITLES[role] ?? '');
  return [...new Set(parts.map(titleOf))].map((title) => {
    const own = parts.filter((part) => titleOf(part) === title);
    const isOfTool = own.every(({ role }) => role === 'arguments' || role === 'result' || role === 'error');
    return (
      <Section key={title} title={title}>
        {isOfTool ? (
          own.map((part) => <Said key={part.text} part={part} />)
        ) : (
          <Messages parts={own} runId={action.run_id} />
        )}
      </Section>
    );
  });
}

export function Content({ action }: { action: ActionDetail }) {
  const { content } = action;
  const conversation = useContent<Conversation>(pathOf(action, 'conversation'), content.length);
  const stateIn = (parts: readonly ContentPart[]) => parts.filter(({ role }) => role === 'state');
  return (
    <>
      <Loaded answer={conversation}>{({ parts }) => <Sections action={action} parts={parts} />}</Loaded>
      {stateIn(content).length > 0 && (
        <Section title="New values">
          <Whole action={action} parts={stateIn}>
            {(parts) => parts.map(({ text }) => <Values key={text} text={text} />)}
          </Whole>
        </Section>
      )}
      {content.length > 0 && (
        <Fold name="As recorded" summary={count(content.length, 'value')}>
          <Whole action={action} parts={(all) => all}>
            {(parts) => (
              <Facts
                facts={parts.map(({ key, text }) => [plainText(key), <Text key={key} value={parseExact(text)} />])}
              />
            )}
          </Whole>
        </Fold>
      )}
    </>
  );
}

export const NoContent = ({ children }: { children: ComponentChildren }) => (
  <p class="absent">
    <Icon name="lock" />
    <span>{children}</span>
  </p>
);
