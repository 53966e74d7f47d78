// Times everything that users call on one store, while spans keep coming.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Run } from '../../src/actions/action.js';
import { getJson } from '../../test/interop/programs/server.js';
import { type Agentcol, builtCommand } from '../agentcol.js';
import { fill, ledgerCaughtUp, sendNamed, underIngest } from '../interfaces/feed.js';
import { peakMegabytes } from '../throughput/usage.js';
import { seededRandom } from '../traffic/random.js';
import { BATCH_RECORDS, toProtobuf, writtenRequest } from '../traffic/requests.js';
import { RunWriter } from '../traffic/runs.js';
import { compileTemplate, fillingAt } from '../traffic/template.js';
import type { Traffic } from '../traffic.js';
import { lookup, QUERIES, type Query, type Sample, SCAN_GOAL_MS } from './list.js';
import { DAY_MS, labelledTraffic, STORED_MS, type Store, startOn } from './store.js';
import { ask, elapsedMs, type Timing, timeDuring, timeEach, timeQuery } from './timing.js';

export const INGEST_SPANS_PER_SECOND = 10_000;
const STARTS = 5;
const START_GOAL_MS = 1000;
const STALL_GOAL_MS = 250;
const CLI_SAMPLES = 5;
const HEAVY_CLIENTS = 4;
const HEAVY_PASSES = 3;
const PAUSING_CLIENTS = 16;
const LONG_SESSION = 'long-session';
/** Each run of the long session is one model call under an agent span. */
const SESSION_RUN_SPANS = 2;
const HOUR_MS = 3_600_000;

export interface Sizes {
  samples: number;
  sessionRuns: number;
  pauses?: number;
}

export interface Row {
  name: string;
  timing: Timing;
  goalMs?: number;
  /** The goal holds for the worst sample, not for the p95. */
  isCeiling?: boolean;
}

async function pickSamples(url: string, { filledAt }: Store, count: number): Promise<Sample[]> {
  const samples: Sample[] = [];
  for (let index = 0; index < count; index++) {
    const until = Math.round(filledAt - (STORED_MS * index) / count / 1.1);
    const { runs } = await getJson<{ runs: Run[] }>(`${url}/api/runs?limit=4&until=${until}`);
    samples.push({ run: runs[index % runs.length] as Run, dayAgo: filledAt - DAY_MS });
  }
  return samples;
}

async function timeQueries(url: string, queries: readonly Query[], samples: readonly Sample[]): Promise<Row[]> {
  const rows: Row[] = [];
  for (const query of queries) rows.push({ ...query, timing: await timeQuery(url, query, samples) });
  return rows;
}

async function timeShow({ uiUrl }: Agentcol, samples: readonly Sample[]): Promise<Row> {
  const [node, ...main] = builtCommand();
  const show = ({ run }: Sample) => promisify(execFile)(node, [...main, 'show', run.id, '--url', uiUrl]);
  return {
    name: '`agentcol show`, with the start of Node',
    timing: await timeEach(samples.slice(0, CLI_SAMPLES), show),
  };
}

/** How long other callers wait while `work` runs. */
async function timeStalls(collector: Agentcol, during: string, work: Promise<unknown>): Promise<Row[]> {
  const [acknowledgements, health] = await Promise.all([
    timeDuring(work, () => sendNamed(collector, ['other_sender'], ['chat'])),
    timeDuring(work, () => ask(`${collector.uiUrl}/healthz`)),
    work,
  ]);
  const goal = { goalMs: STALL_GOAL_MS, isCeiling: true };
  return [
    { name: `Another sender's acknowledgement during ${during}`, timing: acknowledgements, ...goal },
    { name: `\`/healthz\` during ${during}`, timing: health, ...goal },
  ];
}

/** Several clients at once share out the queries that may read the whole store. */
function askHeavily(url: string, served: readonly Query[], samples: readonly Sample[]): Promise<unknown> {
  const scans = served.filter(({ goalMs }) => goalMs === SCAN_GOAL_MS);
  const paths = samples.slice(0, HEAVY_PASSES).flatMap((sample) => scans.map((query) => query.path(sample)));
  const clients = Array.from({ length: HEAVY_CLIENTS }, async () => {
    for (let path = paths.pop(); path; path = paths.pop()) await ask(url + path);
  });
  return Promise.all(clients);
}

async function timeErasure(collector: Agentcol, { run }: Sample): Promise<Row[]> {
  const erasure = elapsedMs(async () => {
    const { runs } = JSON.parse(await ask(`${collector.uiUrl}/api/erase`, { user: run.user_id }));
    if (!(runs > 0)) throw new Error(`Erasing ${run.user_id} removed no run`);
  });
  const stalls = await timeStalls(collector, 'an erasure', erasure);
  return [...stalls, { name: 'Erasing one user', timing: [await erasure] }];
}

async function timeAnswers(collector: Agentcol, samples: readonly Sample[]): Promise<Row[]> {
  const rows = await timeQueries(collector.uiUrl, QUERIES, samples);
  const served = QUERIES.filter((_, index) => rows[index]?.timing !== 'not served');
  return [
    ...rows,
    await timeShow(collector, samples),
    ...(await timeStalls(collector, 'heavy queries', askHeavily(collector.uiUrl, served, samples))),
    ...(await timeErasure(collector, samples[0] as Sample)),
  ];
}

async function addLongSession(collector: Agentcol, traffic: Traffic, runs: number): Promise<void> {
  const writer = new RunWriter(seededRandom(0), { labelled: true, session: LONG_SESSION });
  while (writer.spans.length < BATCH_RECORDS) writer.addRun(1);
  const { request, ...contents } = writtenRequest(writer, writer.spans, 'traces');
  const copy = compileTemplate(toProtobuf(request, 'traces'));
  let serial = 0;
  const next = () => ({ ...contents, body: copy(fillingAt(serial++, Date.now())) });
  await fill(collector, { ...traffic, next }, runs * SESSION_RUN_SPANS);
  await ledgerCaughtUp(collector);
}

async function timeLongSession(collector: Agentcol, traffic: Traffic, samples: Sample[], runs: number): Promise<Row[]> {
  await addLongSession(collector, traffic, runs);
  const size = `${runs.toLocaleString('en-US')} runs`;
  const queries = [
    lookup(`Session list with a session of ${size}`, '/api/sessions', LONG_SESSION),
    lookup(`The session of ${size}`, `/api/sessions/${LONG_SESSION}`, LONG_SESSION),
  ];
  // Newer sessions would push the long one off the list's first page.
  const backdated = { ...traffic, next: () => traffic.next(Date.now() - HOUR_MS) };
  return underIngest(collector, backdated, INGEST_SPANS_PER_SECOND, () =>
    timeQueries(collector.uiUrl, queries, samples),
  );
}

async function timePauses(collector: Agentcol, traffic: Traffic, samples: Sample[], pauses: number): Promise<Row[]> {
  let made = 0;
  const pausing = Array.from({ length: PAUSING_CLIENTS }, async () => {
    while (made < pauses) await ask(`${collector.uiUrl}/api/pause`, { session: `paused-${made++}` });
  });
  await Promise.all(pausing);
  const name = `\`GET /budget\` with ${pauses.toLocaleString('en-US')} pauses`;
  const query = lookup(name, ({ run }) => `/budget?agent=${run.agent}&session=paused-0`, '"paused":true');
  return underIngest(collector, traffic, INGEST_SPANS_PER_SECOND, () =>
    timeQueries(`http://${collector.http}`, [query], samples),
  );
}

async function timeStarts(directory: string): Promise<Row> {
  const timing: number[] = [];
  for (let start = 0; start < STARTS; start++) {
    const collector = await startOn(directory);
    await collector.stop();
    timing.push(collector.readyAfterMs);
  }
  return { name: 'Start to ready', timing, goalMs: START_GOAL_MS };
}

/** Adds to the store in `directory`, and erases from it. */
export async function measureStore(directory: string, store: Store, sizes: Sizes) {
  const starts = await timeStarts(directory);
  const collector = await startOn(directory);
  try {
    // With the store's own seed, these spans would be resends.
    const traffic = labelledTraffic(2);
    const samples = await pickSamples(collector.uiUrl, store, sizes.samples);
    const rows = [
      ...(await underIngest(collector, traffic, INGEST_SPANS_PER_SECOND, () => timeAnswers(collector, samples))),
      ...(await timeLongSession(collector, traffic, samples, sizes.sessionRuns)),
      ...(sizes.pauses ? await timePauses(collector, traffic, samples, sizes.pauses) : []),
      starts,
    ];
    return { rows, peakMegabytes: peakMegabytes(collector.pid) };
  } finally {
    await collector.stop();
  }
}
