import { setTimeout as sleep } from 'node:timers/promises';
import type { Query, Sample } from './list.js';

const PAUSE_MS = 7;
/** A slow query gets fewer samples: no more are taken after this long, once there are `MIN_SAMPLES`. */
const SAMPLING_MS = 5000;
const MIN_SAMPLES = 3;

/** Milliseconds, or why there are none. */
export type Timing = number[] | 'not served' | 'wrong answer';

export async function elapsedMs(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

export async function timeEach<Item>(
  items: readonly Item[],
  work: (item: Item) => Promise<unknown>,
): Promise<number[]> {
  const timings: number[] = [];
  const deadline = performance.now() + SAMPLING_MS;
  for (const item of items) {
    if (timings.length >= MIN_SAMPLES && performance.now() > deadline) break;
    timings.push(await elapsedMs(() => work(item)));
    await sleep(PAUSE_MS);
  }
  return timings;
}

/** Times `probe` again and again for as long as `work` runs. */
export async function timeDuring(work: Promise<unknown>, probe: () => Promise<unknown>): Promise<number[]> {
  let working = true;
  const stop = () => {
    working = false;
  };
  work.then(stop, stop);
  const timings: number[] = [];
  do {
    timings.push(await elapsedMs(probe));
    await sleep(PAUSE_MS);
  } while (working);
  return timings;
}

const NOT_SERVED = [400, 404, 500];

class NotServed extends Error {}

/** The text of a successful answer. With a `body`, the request is a POST. */
export async function ask(url: string, body?: object): Promise<string> {
  const post = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(url, post);
  const text = await response.text();
  if (response.ok) return text;
  const message = `${url} answered ${response.status}: ${text}`;
  throw NOT_SERVED.includes(response.status) ? new NotServed(message) : new Error(message);
}

export async function timeQuery(url: string, query: Query, samples: readonly Sample[]): Promise<Timing> {
  let wrong: string | undefined;
  try {
    const timings = await timeEach(samples, async (sample) => {
      if (!(await ask(url + query.path(sample))).includes(query.holds ?? '')) wrong = query.path(sample);
    });
    if (wrong === undefined) return timings;
    console.error(`The answer to ${wrong} lacks ${query.holds}`);
    return 'wrong answer';
  } catch (error) {
    if (!(error instanceof NotServed)) throw error;
    console.error(error.message);
    return 'not served';
  }
}
