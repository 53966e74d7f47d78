// Two releases of a shop's agent, as facts and as telemetry, so that a test can work out what a view must show.
import { ATTR } from '../../../src/conventions.js';
import { traces } from '../../support/otlp.js';
import { FAILS, makeRun, model, tool } from '../../support/runs.js';

const HOUR = 3_600_000;
const RUNS = 900;
export const SETTINGS = { labels: { tenant: 'tenant.id' } };

/** Dollars for a million tokens in and out. */
const MODELS = [
  { model: 'gpt-4o', provider: 'openai', prices: [2.5, 10] },
  { model: 'claude-haiku-4-5', provider: 'anthropic', prices: [1, 5] },
];

function factOf(number) {
  // 1.10 is the later release, although it sorts first as text.
  const isNew = number >= 500;
  const { prices, ...asked } = MODELS[number % 2];
  const input = 1000 + 10 * (number % 37) + (isNew ? 1500 : 0);
  const isTracked = isNew && number % 3 === 0;
  const failed = isTracked ? number % 9 !== 0 : number % 50 === 7;
  return {
    ...asked,
    version: isNew ? '1.10' : '1.9',
    tenant: number % 4 === 0 ? 'acme' : `tenant-${number % 67}`,
    user: `customer-${number}`,
    time: Date.now() - (isNew ? 2 : 30) * HOUR - number * 1000,
    input,
    cost: (input * prices[0] + 100 * prices[1]) / 1e6,
    path: isTracked ? ['find_order', 'track'] : number % 5 === 1 ? [`rare_${number % 61}`] : ['find_order'],
    failed,
    stars: failed ? 1 : 4 + (number % 2),
    thumbs: number % 7 === 0 ? (failed ? 'down' : 'up') : undefined,
  };
}

function runOf({ provider, model: name, input, path, failed, tenant, user, time }) {
  const call = model({ [ATTR.provider]: provider, [ATTR.requestModel]: name, [ATTR.inputTokens]: input });
  const tools = path.map((one, index) => tool(one, {}, failed && index === path.length - 1 ? FAILS : {}));
  return makeRun([call, ...tools], { tenant, user, time, session: `chat-${user}`, ending: failed ? FAILS : {} });
}

export const FACTS = Array.from({ length: RUNS }, (_, number) => factOf(number)).map((fact) => ({
  ...fact,
  run: runOf(fact),
}));

export async function sendScores(collector, scores) {
  const response = await fetch(`${collector.http}/feedback`, { method: 'POST', body: JSON.stringify(scores) });
  if (!response.ok) throw new Error(await response.text());
}

export const sendRelease = (collector, version, runs) =>
  collector.send({
    body: traces(
      runs.flatMap(({ spans }) => spans),
      { service: runs[0].service, scope: 'agentcol', resource: { 'service.version': version } },
    ),
  });

export async function sendReleases(collector) {
  for (const version of ['1.9', '1.10']) {
    const runs = FACTS.filter((fact) => fact.version === version).map(({ run }) => run);
    await sendRelease(collector, version, runs);
  }
  await sendRelease(collector, '7.0', [makeRun([tool('ping')], { service: 'monitor', agent: 'monitor' })]);
  await sendScores(
    collector,
    FACTS.flatMap(({ run, stars, thumbs }) => [
      { run_id: run.id, name: 'stars', score: stars },
      ...(thumbs ? [{ run_id: run.id, name: 'thumbs', label: thumbs }] : []),
    ]),
  );
}

export const total = (facts, field) => facts.reduce((sum, fact) => sum + Number(fact[field]), 0);

export const groupsOf = (facts, keyOf) =>
  [...new Set(facts.map(keyOf))].map((key) => ({ key, facts: facts.filter((fact) => keyOf(fact) === key) }));
