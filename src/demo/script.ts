// What the demo plays, and when.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ATTR } from '../conventions.js';
import type { BudgetAnswer } from '../net/budget-protocol.js';
import RECORDINGS from './recordings.json' with { type: 'json' };
import { post, type Recording, restage, send, sendLive } from './replay.js';
import { LOOPING_AGENT, TENANT_ATTRIBUTE } from './settings.js';
import { NEW_RELEASE, OLD_RELEASE, ofCustomer, type Visit, visitOf } from './shop.js';
import { replacing, withText } from './vary.js';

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
/** More than a day, so that only the release's patterns are new. */
const HISTORY_MS = 30 * HOUR;
const RELEASED_AGO_MS = 11 * HOUR;
const BLOCKED_HOURS_AGO = [27, 16.5, 12, 7.2, 2.6];

const LOOP = withText(RECORDINGS.loop, TENANT_ATTRIBUTE, 'initech');

const stage = (
  recording: Recording,
  time: number,
  slowdown = 6 + 10 * Math.random(),
  seed: string = randomUUID(),
): Recording => restage(recording, { time, slowdown, seed });

function stageVisit(number: number, version: string, time: number): Visit {
  const { recording, scores } = visitOf(number, version);
  return { recording: stage(recording, time), scores };
}

/** Customers come in a wave over the day. */
function gapAfter(time: number): number {
  const wave = Math.cos((2 * Math.PI * time) / DAY);
  return (3.6 + wave) * (0.5 + Math.random()) * MINUTE;
}

function pastVisits(now: number): Visit[] {
  const visits: Visit[] = [];
  for (let time = now - HISTORY_MS; time < now - 10 * MINUTE; time += gapAfter(time)) {
    visits.push(stageVisit(visits.length, time < now - RELEASED_AGO_MS ? OLD_RELEASE : NEW_RELEASE, time));
  }
  return visits;
}

const traceOf = ({ spans }: Recording): string | undefined => spans[0]?.span.traceId;

function sendScores(endpoint: string, visits: readonly Visit[], signal: AbortSignal): Promise<void> {
  const all = visits.flatMap(({ recording, scores }) => scores.map((one) => ({ ...one, run_id: traceOf(recording) })));
  return post(`${endpoint}/feedback`, all, signal);
}

/** The example's customers give nothing away, which would leave the collector nothing to redact. */
function withPersonalData(recording: Recording): Recording {
  const added = 'I paid with the card 4111 1111 1111 1111. Write to dana@example.com.';
  return replacing(recording, '$150 back.', `$150 back. ${added}`);
}

const runPathOf = (recording: Recording): string => `/runs/${traceOf(recording)}`;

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
    if (!((await answer.json()) as BudgetAnswer).paused) await sendLive(endpoint, stage(LOOP, Date.now()), signal);
  }
}

async function keepServing(endpoint: string, until: number, signal: AbortSignal): Promise<void> {
  for (let number = 0; Date.now() < until; number++) {
    await sleep(BETWEEN_CUSTOMERS_MS, undefined, { signal });
    const visit = stageVisit(number, NEW_RELEASE, Date.now());
    await sendLive(endpoint, visit.recording, signal);
    await sendScores(endpoint, [visit], signal);
  }
}

/** Resolves once the past has been sent. */
export async function play(endpoint: string, signal: AbortSignal): Promise<Performance> {
  const now = Date.now();
  const escalation = stage(ofCustomer(RECORDINGS.largeRefund, 2, NEW_RELEASE), now - 7 * MINUTE);
  const blocked = stage(RECORDINGS.blockedCall, now - 4 * MINUTE, 40);
  const captured = withPersonalData(stage(ofCustomer(RECORDINGS.capturedRefund, 3, NEW_RELEASE), now - 2 * MINUTE, 12));
  const onboardings = ONBOARDINGS.flatMap((daysAgo, person) =>
    daysAgo.map((days, step) =>
      stage(RECORDINGS[ONBOARDING_STEPS[step] ?? 'hired'], now - days * DAY, undefined, `${now} ${person}`),
    ),
  );
  const blockedBefore = BLOCKED_HOURS_AGO.map((hours) => stage(RECORDINGS.blockedCall, now - hours * HOUR));
  const visits = pastVisits(now);
  const past = [
    captured,
    escalation,
    blocked,
    ...blockedBefore,
    ...onboardings,
    ...visits.map(({ recording }) => recording),
  ];
  for (let sent = 0; sent < past.length; sent += RUNS_PER_REQUEST) {
    await send(endpoint, past.slice(sent, sent + RUNS_PER_REQUEST), signal);
  }
  const scores = [
    { name: 'helpfulness', score: 4 },
    { name: 'thumbs', score: 1, label: 'up' },
  ];
  await sendScores(endpoint, [...visits, { recording: escalation, scores }, { recording: captured, scores }], signal);

  const loop = stage(LOOP, Date.now(), 8);
  return {
    sights: {
      'A loop, live, until its budget stops it': runPathOf(loop),
      'An escalation': runPathOf(escalation),
      'The same with content, redacted': runPathOf(captured),
      'A blocked call': runPathOf(blocked),
      'A session over three weeks': sessionPathOf(onboardings[0]),
      'A release that is worse': `/compare?service=${captured.service}&a=${OLD_RELEASE}&b=${NEW_RELEASE}`,
      'The tenant that it fails': '/explore?by=label.tenant,label.version&sort=run_errors',
      'What keeps failing': '/patterns?outcome=error',
    },
    live: Promise.all([
      keepLooping(endpoint, loop, now + LIVE_MS, signal),
      keepServing(endpoint, now + LIVE_MS, signal),
    ]),
  };
}
