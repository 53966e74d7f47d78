// Alerts on a real ledger with a clock that moves only when it is set, and a receiver for what they send.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { onTestFinished } from 'vitest';
import { createPricer } from '../../src/actions/price.js';
import { startAlerts } from '../../src/alerts/alerts.js';
import { alertsSchema } from '../../src/config/alerts.js';
import { pricesSchema } from '../../src/config/prices.js';
import { scoresSchema } from '../../src/config/scores.js';
import { parseMetrics } from '../metrics/exposition.js';
import { newTrace, startLedger } from '../support/ledger.js';

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
/** A cent for each input token. */
const PRICES = [{ model: 'dear', input: 10_000, output: 0 }];

/** A collector's alerts on the ledger of `rig`. */
export async function attachAlerts(rig, settings = {}, overrides = {}) {
  const logged = [];
  const registry = new Registry();
  const alerts = await startAlerts(alertsSchema.parse(settings), {
    ledger: rig.ledger,
    log: pino({}, { write: (line) => logged.push(JSON.parse(line)) }),
    registry,
    price: createPricer(pricesSchema.parse(PRICES)),
    labels: {},
    scores: scoresSchema.parse({}),
    reached: async () => true,
    links: () => ({ page: 'http://page.test', jaeger: 'http://jaeger.test' }),
    exporterHealth: () => [],
    now: () => rig.clock.now,
    ...overrides,
  });
  onTestFinished(() => alerts.close());
  const listed = async (query = {}) => (await alerts.list({ limit: 1000, ...query })).alerts.toReversed();
  return {
    ...rig,
    alerts,
    logged,
    /** Oldest first. */
    listed,
    names: async (query?) => (await listed(query)).map(({ name }) => name),
    metrics: async () => parseMetrics(await registry.metrics()),
    async pass(ms) {
      rig.clock.now += ms;
      await alerts.check();
    },
    /** Sends one whole run, made of what `build` returns for its trace and its agent's span. */
    async run(build, { agent = 'helper', session, service, ...options } = {}) {
      const trace = newTrace(rig.clock.now - SECOND);
      const parent = trace.agent(agent, {
        ...options,
        attributes: { ...(session && { 'gen_ai.conversation.id': session }), ...options.attributes },
      });
      const spans = [parent, ...build(trace, parent)];
      await rig.send(spans, { service });
      return { trace, spans };
    },
  };
}

/** With a `directory` the ledger is on disk, and `stop` lets another start on it. */
export async function startAlerting(settings = {}, { directory, clock, capture, ...overrides } = {}) {
  const { labels } = overrides;
  const ledgerOptions = { temporary: !directory, storage: { directory }, prices: PRICES, clock, capture, labels };
  const rig = await attachAlerts(await startLedger(ledgerOptions), settings, overrides);
  return { ...rig, stop: () => rig.alerts.close().then(rig.ledger.close) };
}

export const nothing = () => [];
export const FAILED = { status: { code: 2 } };
export const escalation = (trace, parent) => [
  trace.action('escalation', { 'agentcol.reason.code': 'high_value_refund' }, { parent }),
];
export const spend = (cents) => (trace, parent) => [trace.model(cents, 0, { parent, model: 'dear' })];
export const stateChange =
  (state, at = 0) =>
  (trace, parent) => {
    const tracked = Object.entries(state).map(([key, value]) => [`agentcol.state.tracked.${key}`, value]);
    return [
      trace.action(
        'state_change',
        { 'agentcol.state.keys': Object.keys(state), ...Object.fromEntries(tracked) },
        { parent, at },
      ),
    ];
  };

/** Answers `status`, or with 0 never answers. `taken` holds the bodies that it answered with a 200. */
export async function startReceiver() {
  const receiver = { url: '', status: 200, headers: {}, requests: [], taken: [] };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    receiver.requests.push({ path: request.url, headers: request.headers, body });
    if (receiver.status === 200) receiver.taken.push(body);
    if (receiver.status > 0) response.writeHead(receiver.status, receiver.headers).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  receiver.url = `http://127.0.0.1:${server.address().port}`;
  return receiver;
}
