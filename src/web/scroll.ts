/** A view grows as its answers arrive, for about this long at most. */
const GROWTH_MS = 10_000;
const READER_EVENTS = ['wheel', 'touchstart', 'pointerdown', 'keydown'];

let restoring: AbortController | undefined;

export const isRestoring = (): boolean => restoring?.signal.aborted === false;

/** Scrolls there now, and again whenever the view grows, until the reader takes over. */
export function restoreScroll(top: number): void {
  restoring?.abort();
  scrollTo(0, top);
  if (top === 0) return;
  const stop = new AbortController();
  const observer = new ResizeObserver(() => scrollTo(0, top));
  restoring = stop;
  observer.observe(document.body);
  stop.signal.addEventListener('abort', () => observer.disconnect());
  for (const type of READER_EVENTS) addEventListener(type, () => stop.abort(), { signal: stop.signal, passive: true });
  setTimeout(() => stop.abort(), GROWTH_MS);
}
