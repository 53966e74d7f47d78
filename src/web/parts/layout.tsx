import type { ComponentChildren } from 'preact';
import { useEffect, useId } from 'preact/hooks';
import { lastAddress } from '../address.js';
import { useNow } from '../data/use-now.js';
import { ago, clip, exactTime } from '../format.js';

interface HeadingProps {
  readonly title: string;
  readonly under?: { readonly name: string; readonly href: string };
  readonly badges?: ComponentChildren;
  readonly children?: ComponentChildren;
}

/** A view's title, in the page and in the browser's tab, with its controls beside it. */
export function Heading({ title, under, badges, children }: HeadingProps) {
  useEffect(() => {
    document.title = `${clip(title, 80)} · agentcol`;
  }, [title]);
  return (
    <div class="heading">
      <div class="heading-name">
        {under && (
          <a class="heading-under" rel="up" href={lastAddress(under.href)}>
            {under.name}
          </a>
        )}
        <h1 class="name">{title}</h1>
        {badges}
      </div>
      {children && <div class="controls">{children}</div>}
    </div>
  );
}

interface PanelProps {
  readonly title: string;
  readonly aside?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Panel({ title, aside, children }: PanelProps) {
  const id = useId();
  return (
    <section class="panel" aria-labelledby={id}>
      <div class="panel-head">
        <h2 id={id}>{title}</h2>
        {aside && <span class="soft">{aside}</span>}
      </div>
      {children}
    </section>
  );
}

export type Fact = readonly [name: string, value: ComponentChildren];

/** Names beside their values, or as a strip of figures. Facts without a value are left out. */
export function Facts({ facts, look = 'facts' }: { facts: readonly Fact[]; look?: 'facts' | 'figures' }) {
  const known = facts.filter(([, value]) => value !== undefined && value !== false && value !== '');
  if (known.length === 0) return null;
  return (
    <dl class={look}>
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export const Ago = ({ time }: { time: number }) => <span title={exactTime(time)}>{ago(time, useNow())}</span>;

/** A share from 0 to 1 as a bar. The figure itself always stands beside it. */
export const Meter = ({ share, tone = 'busy' }: { share: number; tone?: string }) => (
  <span class={`meter ${tone}`} aria-hidden="true">
    <span style={{ width: `${Math.min(1, share) * 100}%` }} />
  </span>
);
