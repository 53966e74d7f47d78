// Recorded content enters the page here alone, and only ever as text nodes.
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { ActionDetail, ContentPart } from '../../actions/action.js';
import type { ContentRole } from '../../conventions.js';
import { encode } from '../address.js';
import { useStatus } from '../data/status.js';
import { useAnswer } from '../data/use-answer.js';
import { clip } from '../format.js';
import { Icon } from '../parts/icon.js';
import { Facts } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';
import {
  conversationIn,
  isObject,
  type Piece,
  plainText,
  structureOf,
  summaryOf,
  toolSource,
  unflattened,
} from './content.js';

import { isTool } from './kinds.js';

const SHOWN_CHARACTERS = 1200;
const SHOWN_PIECES = 30;

function Text({ value }: { value: unknown }) {
  const [isWhole, setWhole] = useState(false);
  const text = plainText(value);
  return (
    <>
      <span class="recorded">{isWhole ? text : clip(text, SHOWN_CHARACTERS)}</span>
      {!isWhole && text.length > SHOWN_CHARACTERS && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show all
        </button>
      )}
    </>
  );
}

/** Text that neither the user nor the agent wrote. It is not even in the document until it is asked for. */
function Folded({ source, name, value }: Extract<Piece, { form: 'folded' }>) {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="folded">
      <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name="chevron" />
        <span class="folded-name">
          <b>{source ? `From ${source}` : (name ?? 'Recorded data')}</b> <span class="soft">{summaryOf(value)}</span>
        </span>
        <span class="badge plain">Untrusted</span>
      </button>
      {isOpen && (
        <div class="folded-text">
          <Text value={value} />
        </div>
      )}
    </div>
  );
}

function PieceView({ piece }: { piece: Piece }) {
  if (piece.form === 'folded') return <Folded {...piece} />;
  return (
    <div class="turn">
      <span class="speaker">{piece.form === 'call' ? 'Model' : piece.speaker}</span>
      <div>
        {piece.form === 'text' ? (
          <Text value={piece.text} />
        ) : (
          <span class="soft">
            Asked for <code>{piece.tool}</code>
          </span>
        )}
      </div>
    </div>
  );
}

function Pieces({ pieces }: { pieces: readonly Piece[] }) {
  const [isWhole, setWhole] = useState(false);
  const hidden = isWhole ? 0 : Math.max(0, pieces.length - SHOWN_PIECES);
  return (
    <>
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show the {hidden} before these
        </button>
      )}
      {pieces.slice(hidden).map((piece, index) => (
        <PieceView key={hidden + index} piece={piece} />
      ))}
    </>
  );
}

const TITLES: Record<Exclude<ContentRole, 'system'>, string> = {
  input: 'Input',
  output: 'Output',
  arguments: 'Arguments',
  result: 'Result',
  state: 'New values',
  error: 'Error message',
  other: 'Also recorded',
};

function Values({ value }: { value: unknown }) {
  if (!isObject(value)) return <Text value={value} />;
  return (
    <Facts facts={Object.entries(value).map(([name, item]) => [plainText(name), <Text key={name} value={item} />])} />
  );
}

function PartsView({
  action,
  role,
  parts,
}: {
  action: ActionDetail;
  role: ContentRole;
  parts: readonly ContentPart[];
}) {
  const keepsReasoning = useStatus().capture.reasoning;
  if (role === 'arguments' || role === 'state') {
    return parts.map((part) => <Values key={part.key} value={structureOf(part)} />);
  }
  const isForeign = role === 'result' || role === 'error' || (isTool(action) && role !== 'other');
  const source = isTool(action) || role === 'result' ? toolSource(action.tool) : `the ${action.kind.replace('_', ' ')}`;
  const pieces = parts.flatMap((part): Piece[] =>
    isForeign ? [{ form: 'folded', source, value: structureOf(part) }] : conversationIn(action, part, keepsReasoning),
  );
  return pieces.length > 0 ? <Pieces pieces={pieces} /> : <p class="soft">Nothing to show. Reasoning is left out.</p>;
}

interface ContentProps {
  readonly action: ActionDetail;
  readonly roles: readonly ContentRole[];
  readonly isTitled?: boolean;
}

export const hasContent = (action: ActionDetail, ...roles: ContentRole[]): boolean =>
  action.content.some(({ role }) => roles.includes(role));

/** An action's content in the given roles. What the run's answer cut short is fetched whole first. */
export function Content({ action, roles, isTitled }: ContentProps) {
  const isCut = action.content.some(({ role, truncated }) => truncated && roles.includes(role));
  const path = `/api/runs/${encode(action.run_id)}/actions/${encode(action.id)}/content`;
  const whole = useAnswer<{ content: ContentPart[] }>(isCut ? path : undefined);

  const render = ({ content }: { content: readonly ContentPart[] }): ComponentChildren =>
    roles.map((role) => {
      const parts = unflattened(content.filter((part) => part.role === role));
      if (parts.length === 0) return null;
      return (
        <div key={role} class="content">
          {isTitled && role !== 'system' && <p class="label">{TITLES[role]}</p>}
          <PartsView action={action} role={role} parts={parts} />
        </div>
      );
    });
  return isCut ? <Loaded answer={whole}>{render}</Loaded> : render(action);
}

export const NoContent = ({ children }: { children: ComponentChildren }) => (
  <p class="absent">
    <Icon name="lock" />
    <span>{children}</span>
  </p>
);
