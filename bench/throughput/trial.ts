// One subject on one cell: its process, sink and senders, kept up between rounds.
import { setTimeout as sleep } from 'node:timers/promises';
import { percentile } from '../figures.js';
import type { RequestSource } from '../traffic/requests.js';
import { createTraffic, WORKLOADS } from '../traffic.js';
import { type Cell, SAMPLING, SHORT_RUN_SPANS } from './cells.js';
import { connect } from './sender.js';
import { countFailedRuns, startSink } from './sink.js';
import type { Sent, Subject } from './subject.js';
import { cpuSeconds, mainThreadSeconds, peakMegabytes } from './usage.js';

const QUIET_MS = 100;
const MAX_WARM_UP_ROUNDS = 3;
const MIN_WARM_UP_SECONDS = 0.5;
/** Not the default, so that no id of the warm-up comes again. */
const WARM_UP_SEED = 2;
/** A subject has this long to catch up, and as long again as the sending took. */
const CATCH_UP_TIMEOUT_MS = 90_000;
/** A subject that is quiet but not done is asked seldom, since its answers are charged to it. */
const ASK_AGAIN_MS = 400;
/** The Collector decides once a second, and batches after that. */
const DECISION_MARGIN_MS = 2500;
/** About 2% of the runs fail, and 1% of the others are kept. */
const SAMPLED_SHARE = { least: 0.02, most: 0.05 };

export interface Round {
  perCpuSecond: number;
  perSecond: number;
  p99AcknowledgeMs: number;
  /** The share of the CPU time that the main thread spent. */
  mainThreadShare: number;
  /** Since the process started. */
  peakMegabytes: number;
}

export interface Trial {
  /** Starts runs for this long, completes them, and waits for all the work that they cause. Throws if it does not count. */
  round(seconds: number): Promise<Round>;
  /** Runs rounds until the subject has worked for this much CPU time, in which Node compiles the hot code. */
  warmUp(cpuSeconds: number): Promise<void>;
  stop(): Promise<void>;
}

export async function startTrial(cell: Cell, start: (cell: Cell, sinkUrl: string) => Promise<Subject>): Promise<Trial> {
  const traffic = createTraffic(cell);
  const sink = await startSink(traffic);
  const subject = await start(cell, sink.url).catch((error) => {
    sink.close();
    throw error;
  });
  const senders = Array.from({ length: WORKLOADS[cell.workload].connections }, () => connect(subject, cell, traffic));
  const sent: Sent = { records: 0, modelCalls: 0 };
  let failedRuns = 0;

  /** Starts runs until the deadline, with one request at least, and then sends the rest of every run. */
  async function sendRuns(source: RequestSource, deadline: number): Promise<number[]> {
    const latencies: number[] = [];
    const underWay = new Set<Promise<number>>();
    let requests = 0;
    const next = () => (requests++ === 0 || performance.now() < deadline ? source.next() : source.nextToFinish());
    const sending = senders.map(async (sender) => {
      for (let request = next(); request; request = next()) {
        if (request.waitsForEarlier) await Promise.all(underWay);
        const acknowledged = sender.send(request.body);
        underWay.add(acknowledged);
        latencies.push(await acknowledged);
        underWay.delete(acknowledged);
        sent.records += request.records;
        if (cell.sampled) failedRuns += countFailedRuns(request.body);
        sent.modelCalls += request.usage?.modelCalls ?? 0;
      }
    });
    await Promise.all(sending);
    return latencies;
  }

  const clocks = () => ({
    wallMs: performance.now(),
    cpu: cpuSeconds(subject.pid),
    main: mainThreadSeconds(subject.pid),
  });

  /** The clocks as they stood when the subject fell quiet. It is asked only then, since answering costs CPU time. */
  async function finished(sendingMs: number): Promise<ReturnType<typeof clocks>> {
    if (cell.sampled) await sleep(SAMPLING.waitSeconds * 1000 + DECISION_MARGIN_MS);
    const deadline = performance.now() + CATCH_UP_TIMEOUT_MS + sendingMs;
    while (performance.now() < deadline) {
      const delivered = cell.sampled ? sink.failedRuns >= failedRuns : sink.records >= sent.records;
      const before = clocks();
      await sleep(QUIET_MS);
      const quiet = cpuSeconds(subject.pid) === before.cpu;
      if (!delivered || !quiet) continue;
      if (await (subject.caughtUp?.(sent) ?? true)) return before;
      await sleep(ASK_AGAIN_MS);
    }
    throw new Error(
      `it did not catch up; the sink has ${sink.records} of ${sent.records} records\n${subject.output()}`,
    );
  }

  function checkSample(): void {
    if (sink.failedRuns !== failedRuns)
      throw new Error(`the sink got ${sink.failedRuns} failed runs, not ${failedRuns}`);
    const share = sink.records / sent.records;
    if (share < SAMPLED_SHARE.least || share > SAMPLED_SHARE.most)
      throw new Error(`the sink got ${sink.records} of ${sent.records} records, which is not the sample's share`);
  }

  function checkDelivery(): void {
    if (cell.sampled) checkSample();
    else if (sink.records !== sent.records)
      throw new Error(`the sink got ${sink.records} records, not ${sent.records}`);
    if (subject.protects && sink.leaked.size > 0) throw new Error(`the sink got ${[...sink.leaked].join(', ')}`);
    if (!sink.sawRequired) throw new Error('the sink got none of the content that the mode keeps');
  }

  // A round is charged from the end of the last, so that work which a subject puts off is counted too.
  let lastEnd = clocks();

  async function round(source: RequestSource, seconds: number): Promise<Round> {
    const recordsBefore = sent.records;
    const start = { ...lastEnd, wallMs: performance.now() };
    const latencies = await sendRuns(source, start.wallMs + seconds * 1000);
    const end = await finished(performance.now() - start.wallMs);
    lastEnd = end;
    checkDelivery();
    const records = sent.records - recordsBefore;
    return {
      perCpuSecond: records / (end.cpu - start.cpu),
      perSecond: (records * 1000) / (end.wallMs - start.wallMs),
      p99AcknowledgeMs: percentile(latencies, 0.99),
      mainThreadShare: (end.main - start.main) / (end.cpu - start.cpu),
      peakMegabytes: peakMegabytes(subject.pid),
    };
  }

  return {
    round: (seconds) => round(traffic, seconds),
    async warmUp(seconds) {
      const goal = lastEnd.cpu + seconds;
      const source = cell.fixedJob ? createTraffic({ ...cell, length: SHORT_RUN_SPANS, seed: WARM_UP_SEED }) : traffic;
      for (let count = 0; count < MAX_WARM_UP_ROUNDS && lastEnd.cpu < goal; count++) {
        await round(source, Math.max(goal - lastEnd.cpu, MIN_WARM_UP_SECONDS));
      }
    },
    async stop() {
      for (const sender of senders) sender.close();
      await subject.stop();
      sink.close();
    },
  };
}
