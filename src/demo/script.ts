// What the demo plays, and when.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ATTR } from '../conventions.js';
import type { BudgetAnswer } from '../net/budget-protocol.js';
import RECORDINGS from './recordings.json' with { type: 'json' };
import { type Recording, restage, send, sendLive } from './replay.js';
import { LOOPING_AGENT } from './settings.js';

type Name = keyof typeof RECORDINGS;

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const RUNS_PER_REQUEST = 50;
const LIVE_MS = HOUR;
const BETWEEN_CUSTOMERS_MS = 8000;
const BUDGET_POLL_MS = 1000;

/** For each new colleague, how many days ago each step of the onboarding was. The second is still waiting for a laptop. */
const ONBOARDINGS = [[27, 19.2, 5.9], [19, 11.8], [1.1]];
const ONBOARDING_STEPS: Name[] = ['hired', 'signed', 'delivered'];
const EVERYDAY: Name[] = ['orderStatus', 'orderStatus', 'orderStatus', 'stock', 'stock', 'smallRefund'];
const RARE: { name: Name; oneIn: number }[] = [
  { name: 'largeRefund', oneIn: 17 },
  { name: 'blockedCall', oneIn: 23 },
];

const everyday = (): Name => EVERYDAY[Math.floor(Math.random() * EVERYDAY.length)] ?? 'orderStatus';

const stage = (name: Name, time: number, slowdown = 6 + 10 * Math.random(), seed: string = randomUUID()): Recording =>
  restage(RECORDINGS[name], { time, slowdown, seed });

/** Customers come in a wave over the day. */
function gapAfter(time: number): number {
  const wave = Math.cos((2 * Math.PI * time) / DAY);
  return (8 + 4 * wave) * (0.5 + Math.random()) * MINUTE;
}

function pastDay(now: number): Recording[] {
  const runs: Recording[] = [];
  for (let time = now - DAY; time < now - 10 * MINUTE; time += gapAfter(time)) {
    const rare = RARE.find(({ oneIn }) => runs.length % oneIn === oneIn - 1);
    runs.push(stage(rare?.name ?? everyday(), time));
  }
  return runs;
}

/** The example's customers give nothing away, which would leave the collector nothing to redact. */
function withPersonalData(recording: Recording): Recording {
  const added = 'I paid with the card 4111 1111 1111 1111. Write to dana@example.com.';
  return JSON.parse(JSON.stringify(recording).replaceAll('$150 back.', (said) => `${said} ${added}`));
}

const runPathOf = ({ spans }: Recording): string => `/runs/${spans[0]?.span.traceId}`;

function sessionPathOf(recording: Recording | undefined): string {
  const attributes = recording?.spans.flatMap(({ span }) => span.attributes);
  return `/sessions/${attributes?.find(({ key }) => key === ATTR.session)?.value.stringValue}`;
}

export interface Performance {
  /** What to look at, and its path on the page. */
  readonly sights: Readonly<Record<string, string>>;
  /** Ends after an hour, or rejects when the signal aborts. */
  readonly live: Promise<unknown>;
}

/** Plays the loop again whenever it is resumed on the page. */
async function keepLooping(endpoint: string, first: Recording, until: number, signal: AbortSignal): Promise<void> {
  await sendLive(endpoint, first, signal);
  while (Date.now() < until) {
    await sleep(BUDGET_POLL_MS, undefined, { signal });
    const answer = await fetch(`${endpoint}/budget?agent=${LOOPING_AGENT}`, { signal });
    if (!((await answer.json()) as BudgetAnswer).paused) await sendLive(endpoint, stage('loop', Date.now()), signal);
  }
}

async function keepServing(endpoint: string, until: number, signal: AbortSignal): Promise<void> {
  while (Date.now() < until) {
    await sleep(BETWEEN_CUSTOMERS_MS, undefined, { signal });
    await sendLive(endpoint, stage(everyday(), Date.now()), signal);
  }
}

/** Resolves once the past has been sent. */
export async function play(endpoint: string, signal: AbortSignal): Promise<Performance> {
  const now = Date.now();
  const escalation = stage('largeRefund', now - 7 * MINUTE);
  const blocked = stage('blockedCall', now - 4 * MINUTE, 40);
  const captured = withPersonalData(stage('capturedRefund', now - 2 * MINUTE, 12));
  const onboardings = ONBOARDINGS.flatMap((daysAgo, person) =>
    daysAgo.map((days, step) =>
      stage(ONBOARDING_STEPS[step] ?? 'hired', now - days * DAY, undefined, `${now} ${person}`),
    ),
  );
  const past = [captured, escalation, blocked, ...onboardings, ...pastDay(now)];
  for (let sent = 0; sent < past.length; sent += RUNS_PER_REQUEST) {
    await send(endpoint, past.slice(sent, sent + RUNS_PER_REQUEST), signal);
  }

  const loop = stage('loop', Date.now(), 8);
  return {
    sights: {
      'A loop, live, until its budget stops it': runPathOf(loop),
      'An escalation': runPathOf(escalation),
      'The same with content, redacted': runPathOf(captured),
      'A blocked call': runPathOf(blocked),
      'A session over three weeks': sessionPathOf(onboardings[0]),
    },
    live: Promise.all([
      keepLooping(endpoint, loop, now + LIVE_MS, signal),
      keepServing(endpoint, now + LIVE_MS, signal),
    ]),
  };
}
