// Senders that behave like SDKs, and the means to check that what they were promised came true.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import type { TrafficRequest } from '../../bench/traffic/requests.js';
import { createTraffic, type WorkloadName } from '../../bench/traffic.js';
import { SPAN } from '../../src/otlp/fields.js';
import { forEachRecord } from '../../src/otlp/regroup.js';
import { type BackendOptions, startBackend } from '../support/backend.js';
import { type Program, SEED } from './program.js';

const RETRY_MS = 20;

export async function post(program: Program, body: Buffer, headers = {}) {
  const response = await fetch(`${program.httpUrl}/v1/traces`, {
    method: 'POST',
    headers: { 'content-type': 'application/x-protobuf', ...headers },
    body,
  });
  return { status: response.status, headers: response.headers, text: await response.text() };
}

function addSpanIds(ids: Set<string>, bytes: Buffer) {
  forEachRecord(bytes, (record) => {
    let id = '';
    for (const fields = record.inner(); fields.next(); ) {
      if (fields.tag === SPAN.traceId || fields.tag === SPAN.spanId) id += fields.hex();
    }
    ids.add(id);
  });
}

/** A backend that keeps only the spans' ids. */
export async function startSink(options: BackendOptions = {}) {
  const ids = new Set<string>();
  let records = 0;
  const backend = await startBackend({
    ...options,
    onAccepted({ bytes }) {
      addSpanIds(ids, bytes);
      forEachRecord(bytes, () => records++);
    },
  });
  onTestFinished(backend.close);
  return Object.assign(backend, { ids, repeats: () => records - ids.size });
}

/** The benchmark's traffic, with an account of all that was acknowledged. */
export function createLoad(workloads: WorkloadName[] = ['metadata']) {
  const traffics = workloads.map((workload, index) => createTraffic({ workload, seed: SEED * 100 + index }));
  const ids = new Set<string>();
  const totals = { model_calls: 0, input_tokens: 0, output_tokens: 0 };
  let made = 0;
  const next = () => traffics[made++ % traffics.length].next();

  function acknowledged({ body, usage }: TrafficRequest) {
    addSpanIds(ids, body);
    totals.model_calls += usage.modelCalls;
    totals.input_tokens += usage.inputTokens;
    totals.output_tokens += usage.outputTokens;
  }

  /** Sends one request once. */
  async function offer(program: Program) {
    const request = next();
    const answer = await post(program, request.body);
    if (answer.status === 200) acknowledged(request);
    return answer;
  }

  /** Sends one request to each program, again and again until it is acknowledged. */
  async function deliver(...programs: Program[]) {
    const request = next();
    for (const program of programs) {
      for (;;) {
        const status = (await post(program, request.body).catch(() => undefined))?.status;
        if (status === 200) break;
        if (status !== undefined && status !== 503) throw new Error(`The collector answered ${status}`);
        await sleep(RETRY_MS);
      }
    }
    acknowledged(request);
  }

  /** Keeps a sender busy for each list of programs. The function that it returns lets them finish. */
  function keepSending(senders: Program[][], pauseMs: number) {
    let sending = true;
    const done = senders.map(async (programs) => {
      while (sending) await deliver(...programs).then(() => sleep(pauseMs));
    });
    return async () => {
      sending = false;
      await Promise.all(done);
    };
  }

  const missingFrom = (sink) => ids.size - [...ids].filter((id) => sink.ids.has(id)).length;
  return {
    ids,
    totals,
    forbidden: traffics[0].forbidden,
    offer,
    deliver,
    keepSending,
    missingFrom,
    expectDelivered: (sink) => expect.poll(() => missingFrom(sink), { interval: 500 }).toBe(0),
    expectRecordedOnce: (program: Program) => expect.poll(() => program.api('summary')).toMatchObject(totals),
  };
}

/** What the ledger says, and what each agent's budget was charged. Sums of money differ by their order of addition. */
export async function accountsOf(program: Program) {
  const rounded = (_: string, value: unknown) => (typeof value === 'number' ? Number(value.toPrecision(9)) : value);
  const charged = {};
  for (const { agent } of (await program.api('report')).agents) {
    charged[agent] = (await (await fetch(`${program.httpUrl}/budget?agent=${agent}`)).json()).total_cost_24h;
  }
  return JSON.parse(JSON.stringify({ summary: await program.api('summary'), charged }, rounded));
}
