// One subject on one cell: its process, sink and senders, kept up between rounds.
import { setTimeout as sleep } from 'node:timers/promises';
import { percentile } from '../figures.js';
import { createTraffic, WORKLOADS } from '../traffic.js';
import type { Cell } from './cells.js';
import { connect } from './sender.js';
import { startSink } from './sink.js';
import type { Sent, Subject } from './subject.js';
import { cpuSeconds, mainThreadSeconds, peakMegabytes } from './usage.js';

const QUIET_MS = 100;
const MAX_WARM_UP_ROUNDS = 3;
const MIN_WARM_UP_SECONDS = 0.5;
const CATCH_UP_TIMEOUT_MS = 90_000;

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
  /** Sends for this long, then waits for all the work that it caused. Throws if the round does not count. */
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

  async function sendUntil(deadline: number): Promise<number[]> {
    const latencies: number[] = [];
    const sending = senders.map(async (sender) => {
      while (performance.now() < deadline) {
        const { body, records, usage } = traffic.next();
        latencies.push(await sender.send(body));
        sent.records += records;
        sent.modelCalls += usage?.modelCalls ?? 0;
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
  async function finished(): Promise<ReturnType<typeof clocks>> {
    const deadline = performance.now() + CATCH_UP_TIMEOUT_MS;
    while (performance.now() < deadline) {
      const delivered = sink.records >= sent.records;
      const before = clocks();
      await sleep(QUIET_MS);
      const quiet = cpuSeconds(subject.pid) === before.cpu;
      if (delivered && quiet && (await (subject.caughtUp?.(sent) ?? true))) return before;
    }
    throw new Error(
      `it did not catch up; the sink has ${sink.records} of ${sent.records} records\n${subject.output()}`,
    );
  }

  function checkDelivery(): void {
    if (sink.records !== sent.records) throw new Error(`the sink got ${sink.records} records, not ${sent.records}`);
    if (subject.protects && sink.leaked.size > 0) throw new Error(`the sink got ${[...sink.leaked].join(', ')}`);
    if (!sink.sawRequired) throw new Error('the sink got none of the content that the mode keeps');
  }

  // A round is charged from the end of the last, so that work which a subject puts off is counted too.
  let lastEnd = clocks();

  const trial: Trial = {
    async round(seconds) {
      const recordsBefore = sent.records;
      const start = { ...lastEnd, wallMs: performance.now() };
      const latencies = await sendUntil(start.wallMs + seconds * 1000);
      const end = await finished();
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
    },
    async warmUp(seconds) {
      const goal = lastEnd.cpu + seconds;
      for (let round = 0; round < MAX_WARM_UP_ROUNDS && lastEnd.cpu < goal; round++) {
        await trial.round(Math.max(goal - lastEnd.cpu, MIN_WARM_UP_SECONDS));
      }
    },
    async stop() {
      for (const sender of senders) sender.close();
      await subject.stop();
      sink.close();
    },
  };
  return trial;
}
