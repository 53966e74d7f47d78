import { useEffect, useRef, useState } from 'preact/hooks';
import { get, type RequestFailed } from './request.js';
import { shared } from './shared.js';

/** After an answer the page rests this many times as long as it took, so that a slow query never hogs the collector. */
const REST_FACTOR = 2;
const MIN_REST_MS = 100;
const RETRY_MS = 2000;
/** An answer that takes longer is still waited for, but the page no longer passes for live. */
const LATE_MS = 5000;
const SLOW = 'The collector is slow to answer.';
const SERVER_ERROR = 500;

/** Why an answer is out of date, for each that is. */
const outages = shared<ReadonlyMap<object, string>>(new Map());

function noteOutage(of: object, cause: string | undefined): void {
  if (outages.get().get(of) === cause) return;
  const next = new Map(outages.get());
  if (cause === undefined) next.delete(of);
  else next.set(of, cause);
  outages.set(next);
}

/** Why something on the page is out of date, while it is. */
export function useOutage(): string | undefined {
  const causes = [...outages.use().values()];
  return causes.find((cause) => cause !== SLOW) ?? causes[0];
}

export interface Answer<Value> {
  /** The latest answer. It stays while a later request fails. */
  readonly value?: Value;
  readonly failure?: RequestFailed;
  /** Asks again soon. Many calls make one request. */
  refresh(): void;
}

type Outcome<Value> = Omit<Answer<Value>, 'refresh'> & { readonly path?: string };

/**
 * Keeps the answer to a GET fresh while the page is in view. Without a path it asks nothing.
 * `whenLate` is what a late answer means.
 */
export function useAnswer<Value>(
  path: string | undefined,
  everyMs = Number.POSITIVE_INFINITY,
  whenLate = SLOW,
): Answer<Value> {
  const [outcome, setOutcome] = useState<Outcome<Value>>({});
  const wake = useRef(() => {});

  useEffect(() => {
    if (path === undefined) return;
    const stop = new AbortController();
    const { signal } = stop;
    const sleep = (ms: number): Promise<void> =>
      new Promise((resolve) => Number.isFinite(ms) && setTimeout(resolve, ms));

    async function follow(path: string): Promise<void> {
      let shown: string | undefined;
      while (!signal.aborted) {
        const woken = new Promise<void>((resolve) => {
          wake.current = resolve;
        });
        const began = performance.now();
        const late = setTimeout(noteOutage, LATE_MS, stop, whenLate);
        try {
          const text = await get(path, signal).finally(() => clearTimeout(late));
          noteOutage(stop, undefined);
          if (text !== shown && !signal.aborted) setOutcome({ path, value: JSON.parse(text) });
          shown = text;
        } catch (error) {
          if (signal.aborted) return;
          shown = undefined;
          const failure = error as RequestFailed;
          noteOutage(stop, failure.status === 0 || failure.status >= SERVER_ERROR ? failure.message : undefined);
          const isGone = failure.status === 404;
          setOutcome((last) => ({ path, failure, value: last.path === path && !isGone ? last.value : undefined }));
        }
        const rest = sleep(Math.max(MIN_REST_MS, REST_FACTOR * (performance.now() - began)));
        const due = document.hidden ? [] : [sleep(shown === undefined ? RETRY_MS : everyMs)];
        await Promise.all([rest, Promise.race([woken, ...due])]);
      }
    }

    document.addEventListener('visibilitychange', () => document.hidden || wake.current(), { signal });
    follow(path);
    return () => {
      stop.abort();
      noteOutage(stop, undefined);
    };
  }, [path, everyMs]);

  return { ...(outcome.path === path ? outcome : {}), refresh: () => wake.current() };
}
