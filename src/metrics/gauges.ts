// The metrics that are read at each scrape.
import { performance } from 'node:perf_hooks';
import { Counter, Gauge, type Registry } from 'prom-client';
import type { Ledger } from '../ledger/ledger.js';
import { OVERFLOW } from './label-sets.js';

/** Returns the way to refresh them. */
export function registerWaitingSessions(
  registry: Registry,
  ledger: Pick<Ledger, 'waitingByStep'>,
  seriesLimit: number,
  now: () => number,
): () => Promise<void> {
  const gauge = (name: string, help: string): Gauge =>
    new Gauge({ name, help, labelNames: ['service', 'agent', 'step'], registers: [registry] });
  const sessions = gauge('agent_waiting_sessions', 'Sessions that wait for a signal or a long-running tool.');
  const longest = gauge('agent_longest_wait_seconds', 'How long the oldest of the waiting sessions has waited.');

  return async () => {
    const rows = (await ledger.waitingByStep()).sort((left, right) => left.since - right.since);
    sessions.reset();
    longest.reset();
    rows.forEach(({ service, agent, step, sessions: count, since }, index) => {
      const labels =
        index < seriesLimit ? { service, agent, step } : { service: OVERFLOW, agent: OVERFLOW, step: OVERFLOW };
      sessions.inc(labels, count);
      if (index <= seriesLimit) longest.set(labels, Math.max(now() - since, 0) / 1000);
    });
  };
}

/** prom-client's default set would keep a 10 ms timer and an observer of every garbage collection running. */
export function registerProcess(registry: Registry): void {
  const registers = [registry];
  function gauge(name: string, help: string, read: () => number): void {
    const metric: Gauge = new Gauge({ name, help, registers, collect: () => metric.set(read()) });
  }
  function counter(name: string, help: string, read: () => number): void {
    const collect = (): void => {
      metric.reset();
      metric.inc(read());
    };
    const metric: Counter = new Counter({ name, help, registers, collect });
  }

  counter('process_cpu_seconds_total', 'User and system CPU time of all threads.', () => {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1e6;
  });
  counter(
    'agentcol_event_loop_busy_seconds_total',
    'Time that the main thread was busy. A rate near 1 means that it is the bottleneck.',
    () => performance.eventLoopUtilization().active / 1000,
  );
  gauge('process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss());
  gauge('process_start_time_seconds', 'When the process started.', () => performance.timeOrigin / 1000);
  gauge('nodejs_heap_size_used_bytes', "The main thread's heap in use.", () => process.memoryUsage().heapUsed);
}
