// The address bar is the page's state: the view, its filters, its tab and the card in focus.
import { useEffect, useState } from 'preact/hooks';
import { isRestoring, restoreScroll } from './scroll.js';

export type Query = Readonly<Record<string, string | number | undefined>>;

const MOVED = 'popstate';

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return search ? `${path}?${search}` : path;
}

/** A lone surrogate would make `encodeURIComponent` throw. */
export const encode = (id: string): string => encodeURIComponent(id.replace(/\p{Surrogate}/gu, '\ufffd'));

export function decode(piece: string): string {
  try {
    return decodeURIComponent(piece);
  } catch {
    return piece;
  }
}

export const runPath = (run: string, action?: string): string =>
  `/runs/${encode(run)}${action ? `#${encode(action)}` : ''}`;
export const sessionPath = (session: string): string => `/sessions/${encode(session)}`;

export const currentQuery = (): Record<string, string | undefined> =>
  Object.fromEntries(new URLSearchParams(location.search));

/** The current view with some parameters changed. Any change but a turn of the page starts from the first. */
export const changed = (query: Query): string =>
  withQuery(location.pathname, { ...currentQuery(), cursor: undefined, ...query });

/** Where the reader last was in a view. */
interface Visit {
  readonly address: string;
  readonly scroll: number;
}

/** By the view's path. */
const visits = new Map<string, Visit>();

/** The view with the filters that it had when the reader left it. */
export const lastAddress = (path: string): string => visits.get(path)?.address ?? path;

const noteScroll = (): void => history.replaceState({ scroll: scrollY }, '');

export function go(address: string, { replace = false, scroll = 0 } = {}): void {
  const from = location.pathname;
  visits.set(from, { address: from + location.search, scroll: scrollY });
  if (replace) history.replaceState(history.state, '', address);
  else {
    noteScroll();
    history.pushState({ scroll: scrollY }, '', address);
  }
  if (location.pathname !== from) restoreScroll(scroll);
  dispatchEvent(new Event(MOVED));
}

/** Renders again whenever the address changes. */
export function useAddress(): void {
  const [, setAddress] = useState(location.href);
  useEffect(() => {
    const update = (): void => setAddress(location.href);
    update();
    addEventListener(MOVED, update);
    return () => removeEventListener(MOVED, update);
  }, []);
}

/**
 * Makes plain clicks on the page's own links change the view without a reload. Back, and a link with `rel="up"`, return
 * to the place that the reader left.
 */
export function followLinks(): void {
  // The browser would scroll before the view has its data.
  history.scrollRestoration = 'manual';
  const restore = (): void => void (history.state && restoreScroll(history.state.scroll));
  restore();
  addEventListener(MOVED, (event) => event.isTrusted && restore());
  addEventListener('scrollend', () => isRestoring() || noteScroll());
  addEventListener('click', (event) => {
    const link =
      event.target instanceof Element
        ? event.target.closest<HTMLAnchorElement>('a[href^="/"]:not([target], [download])')
        : null;
    const isPlain = !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (!link || !isPlain) return;
    event.preventDefault();
    go(link.getAttribute('href') ?? '/', { scroll: link.rel === 'up' ? visits.get(link.pathname)?.scroll : 0 });
  });
}
