// The address bar is the page's state: the view, its filters, its tab and the card in focus.
import { useEffect, useState } from 'preact/hooks';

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

export function go(address: string, { replace = false } = {}): void {
  const from = location.pathname;
  history[replace ? 'replaceState' : 'pushState'](null, '', address);
  if (location.pathname !== from) scrollTo(0, 0);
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

/** Makes plain clicks on the page's own links change the view without a reload. */
export function followLinks(): void {
  addEventListener('click', (event) => {
    const link = event.target instanceof Element ? event.target.closest('a[href^="/"]:not([target])') : null;
    const isPlain = !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (!link || !isPlain) return;
    event.preventDefault();
    go(link.getAttribute('href') ?? '/');
  });
}
