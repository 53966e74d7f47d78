// Recorded content enters the page here alone, and only ever as text nodes.
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { isJsonObject, parseExact } from '../../exact-json.js';
import { clip } from '../format.js';
import { Icon } from '../parts/icon.js';
import { Facts } from '../parts/layout.js';
import { plainText, summaryOf } from './content.js';

const SHOWN_CHARACTERS = 1200;

export function Text({ value }: { value: unknown }) {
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

/** JSON text with a row for each of its members. */
export function Values({ text }: { text: string }) {
  const value = parseExact(text);
  if (!isJsonObject(value) || Object.keys(value).length === 0) return <Text value={value} />;
  return (
    <Facts facts={Object.entries(value).map(([name, item]) => [plainText(name), <Text key={name} value={item} />])} />
  );
}

interface FoldProps {
  readonly name: string;
  readonly summary: string;
  readonly children: ComponentChildren;
}

/** What is in it is not even in the document until it is asked for. */
export function Fold({ name, summary, children }: FoldProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="folded">
      <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name="chevron" />
        <span class="folded-name">
          <b>{plainText(name)}</b> <span class="soft">{summary}</span>
        </span>
        <span class="badge plain">Untrusted</span>
      </button>
      {isOpen && <div class="folded-text">{children}</div>}
    </div>
  );
}

export function FoldedValue({ name, text }: { name: string; text: string }) {
  const value = parseExact(text);
  return (
    <Fold name={name} summary={summaryOf(value)}>
      <Text value={value} />
    </Fold>
  );
}
