// A real ledger behind the real privacy boundary, and builders for the spans of a run.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { onTestFinished } from 'vitest';
import { labelsSchema } from '../../src/config/labels.js';
import { pricesSchema } from '../../src/config/prices.js';
import { storageSchema } from '../../src/config/storage.js';
import { openLedger } from '../../src/ledger/open.js';
import { makeBoundary } from './boundary.js';
import { logs, traces } from './otlp.js';

export const NOON = Date.UTC(2026, 10, 10, 12);

const boundaries = new Map();

function boundaryFor(capture, labels) {
  const key = JSON.stringify([capture, labels]);
  if (!boundaries.has(key)) boundaries.set(key, makeBoundary({ capture }, labels));
  return boundaries.get(key);
}

export function scratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'agentcol-ledger-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** `storage`, `prices` and `capture` are those blocks of the configuration. The clock moves only when it is set. */
export async function startLedger({
  storage = {},
  prices = [],
  capture = {},
  labels = {},
  temporary = false,
  clock = { now: NOON },
  uptime = undefined,
} = {}) {
  const directory = temporary ? 'unused' : (storage.directory ?? scratchDirectory());
  const settings = {
    storage: storageSchema.parse({ ...storage, directory }),
    prices: pricesSchema.parse(prices),
    labels: labelsSchema.parse(labels),
  };
  const observability = { log: pino({ level: 'silent' }), registry: new Registry() };
  const ledger = await openLedger(settings, { ...observability, now: () => clock.now, uptime, temporary });
  onTestFinished(() => ledger.close());
  const boundary = boundaryFor(capture, settings.labels);
  let position = 0;
  const toBatch = ({ signal, bytes }) => ({
    ...boundary.process({ stage: 'raw', signal, bytes }).batch,
    position: ++position,
    receivedAt: clock.now,
  });
  const commit = (...requests) => ledger.commit('test', requests.map(toBatch));
  return {
    ledger,
    directory,
    clock,
    observability,
    toBatch,
    commit,
    send: (spans, options?) => commit({ signal: 'traces', bytes: traces(spans, options) }),
    sendLogs: (records, options?) => commit({ signal: 'logs', bytes: logs(records, options) }),
  };
}

/** Builders for the spans of one new trace. `at` and `ms` are the start, counted from `start`, and the duration. */
export function newTrace(start = NOON) {
  const traceId = randomBytes(16).toString('hex');
  const span = (name, attributes, { parent, at = 0, ms = 10, ...rest } = {}) => ({
    traceId,
    spanId: randomBytes(8).toString('hex'),
    parentSpanId: parent?.spanId,
    name,
    start: start + at,
    end: start + at + ms,
    ...rest,
    attributes: { ...attributes, ...rest.attributes },
  });
  const operation = (name, target, attributes, options) =>
    span(`${name} ${target}`, { 'gen_ai.operation.name': name, ...attributes }, options);
  return {
    traceId,
    agent: (name, options?) => operation('invoke_agent', name, { 'gen_ai.agent.name': name }, { ms: 1000, ...options }),
    tool: (name, options?) => operation('execute_tool', name, { 'gen_ai.tool.name': name }, options),
    model: (input, output, { model = 'gpt-4o-mini', ...options } = {}) =>
      operation(
        'chat',
        model,
        { 'gen_ai.request.model': model, 'gen_ai.usage.input_tokens': input, 'gen_ai.usage.output_tokens': output },
        options,
      ),
    /** An action as the hooks send it. */
    action: (kind, attributes, options?) =>
      span(kind, { 'agentcol.action.kind': kind, ...attributes }, { ms: 0, ...options }),
    http: (options?) => span('GET', { 'http.request.method': 'GET' }, options),
  };
}

/** Everything that the ledger says of its runs, in an order that does not depend on arrival. */
export async function contentsOf(ledger) {
  const { runs } = await ledger.runs({ limit: 1000 });
  const sorted = runs.toSorted((left, right) => left.id.localeCompare(right.id));
  const details = await Promise.all(sorted.map((run) => ledger.run(run.id)));
  const { sessions } = await ledger.sessions({ limit: 1000 });
  return {
    runs: sorted,
    details,
    sessions: sessions.toSorted((left, right) => left.id.localeCompare(right.id)),
    summary: await ledger.summary(),
    report: await ledger.report(),
  };
}
