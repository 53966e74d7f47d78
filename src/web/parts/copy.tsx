import { useState } from 'preact/hooks';
import { Icon } from './icon.js';

const CONFIRM_MS = 1500;

/** Browsers offer the clipboard only on localhost and over HTTPS. Elsewhere the text can still be selected. */
function CopyButton({ text, what }: { text: string; what: string }) {
  const [copied, setCopied] = useState(false);
  if (!navigator.clipboard) return null;
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRM_MS);
  }
  const label = copied ? 'Copied' : `Copy ${what}`;
  return (
    <button type="button" class="quiet" aria-label={label} title={label} onClick={copy}>
      <Icon name={copied ? 'ok' : 'copy'} />
    </button>
  );
}

export const Id = ({ id, href }: { id: string; href?: string }) => (
  <span class="id">
    <code class="cut" title={id}>
      {href ? <a href={href}>{id}</a> : id}
    </code>
    <CopyButton text={id} what="the id" />
  </span>
);

export const Snippet = ({ code }: { code: string }) => (
  <div class="snippet">
    <pre>{code}</pre>
    <CopyButton text={code} what="the code" />
  </div>
);
