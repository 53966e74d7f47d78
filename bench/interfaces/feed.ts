// What the collector is fed while its other interfaces are timed.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Agentcol, isLedgerSettled } from '../agentcol.js';
import { connect } from '../throughput/sender.js';
import { attributes } from '../traffic/runs.js';
import type { Traffic } from '../traffic.js';

const FILLING_CONNECTIONS = 4;
const POLL_MS = 250;

export async function ledgerCaughtUp(collector: Agentcol): Promise<void> {
  while (!isLedgerSettled(await collector.scrape())) await sleep(POLL_MS);
}

export async function fill(collector: Agentcol, traffic: Traffic, spans: number): Promise<void> {
  let left = spans;
  const filling = Array.from({ length: FILLING_CONNECTIONS }, async () => {
    const sender = connect(collector, { transport: 'http' }, traffic);
    while (left > 0) {
      const { body, records } = traffic.next();
      left -= records;
      await sender.send(body);
    }
    sender.close();
  });
  await Promise.all(filling);
}

/** Keeps sending at a steady rate while `work` runs. */
export async function underIngest<Result>(
  collector: Agentcol,
  traffic: Traffic,
  spansPerSecond: number,
  work: () => Promise<Result>,
): Promise<Result> {
  const sender = connect(collector, { transport: 'http' }, traffic);
  let working = true;
  async function keepSending(): Promise<void> {
    while (working) {
      const { body, records } = traffic.next();
      await Promise.all([sender.send(body), sleep((1000 * records) / spansPerSecond)]);
    }
    sender.close();
  }
  const stopSending = () => {
    working = false;
  };
  const [result] = await Promise.all([work().finally(stopSending), keepSending()]);
  return result;
}

/** Sends a span of each operation for each name, which its agent, model and tool all bear. */
export async function sendNamed(collector: Agentcol, names: string[], operations: string[]): Promise<void> {
  const spans = names.flatMap((name) => {
    const traceId = randomBytes(16).toString('hex');
    return operations.map((operation) => ({
      traceId,
      spanId: randomBytes(8).toString('hex'),
      name: operation,
      startTimeUnixNano: `${Date.now() - 100}000000`,
      endTimeUnixNano: `${Date.now()}000000`,
      attributes: attributes({
        'gen_ai.operation.name': operation,
        'gen_ai.agent.name': name,
        ...(operation === 'chat' && {
          'gen_ai.request.model': name,
          'gen_ai.usage.input_tokens': 100,
          'gen_ai.usage.output_tokens': 10,
        }),
        ...(operation === 'execute_tool' && { 'gen_ai.tool.name': name }),
      }),
    }));
  });
  const body = JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(`http://${collector.http}/v1/traces`, { method: 'POST', headers, body });
  if (!response.ok) throw new Error(`HTTP ${response.status}: ${await response.text()}`);
}
