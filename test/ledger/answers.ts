// Every kind of answer against an oracle that knows only what was sent, and shares no code with the ledger.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { NOON, newTrace } from '../support/ledger.js';
import { traces } from '../support/otlp.js';

const [MINUTE, HOUR] = [60_000, 3_600_000];
const LABELS = { tenant: 'tenant.id', feature: ['app.feature', 'feature'] };
/** Binary fractions of a dollar for a token, so that sums are exact in any order. */
const USD = { big: 1 / 4, small: 1 / 64 };
const PRICES = Object.entries(USD).map(([model, usd]) => ({ model, input: usd * 1e6, output: 2 * usd * 1e6 }));
const KEYS = { tenant: 'tenant.id', feature: 'app.feature', version: 'service.version', user: 'user.id' };
const VALUES = {
  service: ['shop', 'bank'],
  agent: ['triage', 'billing', 'lookup'],
  user: ['ann', 'anna', 'bob'],
  session: ['s1', 's2', 's3', 's4'],
  tenant: ['acme', 'acme-eu', "o'hara?"],
  feature: ['chat', 'search'],
  version: ['1.3', '1.4'],
  model: ['big', 'small', 'unpriced'],
  provider: ['north', 'south'],
  tool: ['find', 'find_all', 'refund'],
  error_type: ['Timeout', 'TimeoutError'],
  outcome: ['ok', 'error', 'blocked', 'pending'],
};
const CALL_DIMENSIONS = ['model', 'provider', 'tool', 'error_type'];
const DIMENSIONS = [
  ...CALL_DIMENSIONS,
  ...'service agent user session outcome label.tenant label.feature label.version'.split(' '),
];

const oneOf = (name) => fc.constantFrom(...VALUES[name]);
const rarely = (arbitrary, times = 3) => fc.oneof({ weight: times, arbitrary: fc.constant(undefined) }, arbitrary);
const defined = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));
const some = (...names) => fc.record(Object.fromEntries(names.map((name) => [name, rarely(oneOf(name))]))).map(defined);
const sample = (arbitrary, numRuns, seed) => fc.sample(arbitrary, { numRuns, seed, unbiased: true });

const callPlan = fc.record({
  kind: fc.constantFrom('model_call', 'model_call', 'model_call', 'tool_call', 'tool_call', 'escalation'),
  outcome: fc.constantFrom('ok', 'ok', 'ok', 'ok', 'error', 'blocked'),
  input: fc.integer({ min: 1, max: 9 }),
  output: fc.integer({ min: 1, max: 9 }),
  own: some('tenant', 'feature'),
  ...Object.fromEntries(CALL_DIMENSIONS.map((name) => [name, oneOf(name)])),
});
const subAgentPlan = fc.record({
  agent: fc.constantFrom('billing', 'lookup'),
  fails: rarely(fc.constant(true)),
  own: some('feature'),
  http: rarely(some('tenant'), 1),
  steps: fc.array(callPlan, { minLength: 1, maxLength: 3 }),
});
const runPlan = fc.record({
  service: oneOf('service'),
  agent: fc.constantFrom('triage', 'triage', 'billing'),
  /** An open run lacks its agent's span and all above it. */
  isOpen: rarely(fc.constant(true), 4),
  fails: rarely(fc.constant(true), 5),
  resource: some('tenant', 'version', 'user'),
  http: fc.option(some('tenant', 'feature', 'user', 'session'), { nil: undefined }),
  own: some('tenant', 'user', 'session'),
  minute: fc.nat(9),
  steps: fc.array(fc.oneof({ weight: 3, arbitrary: callPlan }, subAgentPlan), { minLength: 1, maxLength: 5 }),
});

/** A call takes 10 s, so that runs cross the edges of steps and of `since` and `until`. */
const CALL_MS = 10_000;
const attributesOf = (facts, keys = {}) =>
  Object.fromEntries(
    Object.entries(facts).map(([name, value]) => [
      { ...KEYS, session: 'gen_ai.conversation.id', ...keys }[name],
      value,
    ]),
  );

/** The spans of a plan, children first, and the run that they must become. */
function play(plan, index) {
  const start = NOON - HOUR + plan.minute * MINUTE + index;
  const trace = newTrace(start);
  const [spans, actions] = [[], []];
  let at = 0;

  function http(facts, parent) {
    const keys = { user: 'enduser.id', session: 'session.id', feature: 'feature' };
    return facts && trace.http({ parent, at, ms: HOUR, attributes: attributesOf(facts, keys) });
  }

  function call({ kind, input, output, model, provider, tool, ...step }, parent, above) {
    const outcome = kind === 'escalation' ? 'ok' : step.outcome;
    const own = plan.isOpen ? {} : step.own;
    const error_type = outcome === 'error' ? step.error_type : undefined;
    const attributes = defined({
      ...attributesOf(own),
      'error.type': error_type,
      'agentcol.action.outcome': outcome === 'blocked' ? outcome : undefined,
      'gen_ai.provider.name': kind === 'model_call' ? provider : undefined,
    });
    const options = { parent, at, ms: CALL_MS, attributes, status: { code: error_type ? 2 : 0 } };
    const tokens = outcome === 'blocked' || input === 1 ? [0, 0] : [input, output];
    const [span, facts] = {
      model_call: () => [trace.model(...tokens, { model, ...options }), { model, provider, tokens }],
      tool_call: () => [trace.tool(tool, options), { tool }],
      escalation: () => [trace.action(kind, {}, options), {}],
    }[kind]();
    spans.push(span);
    actions.push({ ...above, ...own, ...facts, id: span.spanId, kind, outcome, error_type, time: start + at });
    at += CALL_MS;
  }

  function agent({ agent: name, fails, own, steps, ...rest }, parent, above) {
    const link = http(rest.http, parent);
    const span = trace.agent(name, {
      parent: link ?? parent,
      at,
      attributes: attributesOf(own),
      status: { code: fails ? 2 : 0 },
    });
    const facts = plan.isOpen ? above : { ...above, ...rest.http, ...own, agent: name };
    if (!plan.isOpen) {
      actions.push({ ...facts, id: span.spanId, kind: 'agent', outcome: fails ? 'error' : 'ok', time: start + at++ });
    }
    for (const step of steps) {
      if (step.kind) call(step, span, facts);
      else if (plan.isOpen || step.agent === name) call(step.steps[0], span, facts);
      else agent(step, span, facts);
    }
    span.end = start + at;
    if (!plan.isOpen) spans.push(span, ...(link ? [link] : []));
    return facts;
  }

  const facts = agent(plan, undefined, { service: plan.service, ...plan.resource });
  const ending = actions.findLast(({ kind }) => kind === 'model_call')?.outcome ?? 'ok';
  const run = {
    ...facts,
    ...Object.fromEntries(['tenant', 'feature'].map((name) => [name, actions.find((action) => action[name])?.[name]])),
    id: trace.traceId,
    time: start,
    duration_ms: at,
    outcome: plan.isOpen ? 'pending' : plan.fails ? 'error' : ending,
    actions,
  };
  for (const action of actions) action.run = run;
  return { run, spans, options: { service: plan.service, resource: attributesOf(plan.resource) } };
}

const sum = (items, of) => items.reduce((total, item) => total + Number(of(item) ?? 0), 0);
const factOf = (item, name) => item[name.replace('label.', '')] ?? 'unknown';
const ran = (kind) => (action) => action.kind === kind && action.outcome !== 'blocked';
const failed = (kind) => (action) => action.kind === kind && action.outcome === 'error';
const isInvocation = ({ kind, agent, run }) => kind === 'agent' && agent !== run.agent;
const costOf = ({ model, tokens }) => tokens && (tokens[0] + 2 * tokens[1]) * (USD[model] ?? 0);

const measuresOf = (runs, actions) => ({
  runs: runs.length,
  run_errors: sum(runs, ({ outcome }) => outcome === 'error'),
  model_calls: sum(actions, ran('model_call')),
  model_errors: sum(actions, failed('model_call')),
  input_tokens: sum(actions, ({ tokens }) => tokens?.[0]),
  output_tokens: sum(actions, ({ tokens }) => tokens?.[1]),
  cost_usd: sum(actions, costOf),
  unpriced_calls: sum(actions, ({ model, tokens }) => model === 'unpriced' && tokens[0] > 0),
  calls_without_usage: sum(actions, ({ outcome, tokens }) => outcome === 'ok' && tokens?.[0] === 0),
  tool_calls: sum(actions, ran('tool_call')),
  tool_errors: sum(actions, failed('tool_call')),
  blocked: sum(actions, ({ outcome }) => outcome === 'blocked'),
  escalations: sum(actions, ran('escalation')),
});
const MEASURES = Object.keys(measuresOf([], []));

/** The measures of a summary or a point, which count tool calls by name. */
const measured = (answer) => ({
  ...Object.fromEntries(MEASURES.map((name) => [name, answer[name]])),
  tool_calls: sum(Object.values(answer.tool_calls), (calls) => calls),
});

function createOracle(runs) {
  const actions = runs.flatMap((run) => run.actions);
  const has = (item, filter, names) => names.every((name) => [undefined, factOf(item, name)].includes(filter[name]));
  const isIn = (item, { since = 0, until = Infinity, labels = {}, ...filter }) =>
    item.time >= since &&
    item.time < until &&
    has(item, filter, ['service', 'user', 'session']) &&
    has(item, labels, Object.keys(labels));
  const isFound = (item, { search }) => !search || [item.run?.id ?? item.id, item.user, item.session].includes(search);
  const escalates = (run, { escalated }) => [undefined, run.actions.some(ran('escalation'))].includes(escalated);
  const fits = (run, filter) =>
    has(run, filter, ['outcome']) &&
    isFound(run, filter) &&
    escalates(run, filter) &&
    run.actions.some((action) => has(action, filter, ['model'])) &&
    run.actions.some((action) => has(action, filter, ['error_type'])) &&
    (!filter.tool || run.actions.some((action) => action.kind === 'tool_call' && action.tool === filter.tool));

  const listedRuns = (filter) =>
    runs.filter(
      (run) => isIn(run, filter) && fits(run, filter) && run.actions.some((each) => has(each, filter, ['agent'])),
    );
  const listedActions = (filter) =>
    actions.filter(
      (action) =>
        isIn(action, filter) &&
        has(action, filter, ['agent', 'tool', 'model', 'outcome', 'error_type']) &&
        isFound(action, filter) &&
        escalates(action.run, filter),
    );

  /** What totals add up. Where agents are told apart, a sub-agent's invocations count as its runs. */
  function counted(filter, isByAgent = false) {
    const own = (item) => isIn(item, filter) && has(item, filter, ['agent']) && fits(item.run ?? item, filter);
    const called = { model_call: ['model'], tool_call: ['tool'] };
    const calls = actions.filter((action) => own(action) && has(action, filter, called[action.kind] ?? []));
    return [[...runs.filter(own), ...(isByAgent || filter.agent ? calls.filter(isInvocation) : [])], calls];
  }

  /** Each distinct key, with the measures of what has it. */
  function grouped([ownRuns, calls], keyOf) {
    const found = new Map();
    for (const [list, items] of Object.entries({ runs: ownRuns, calls })) {
      for (const item of items) {
        const text = JSON.stringify(keyOf(item));
        if (!found.has(text)) found.set(text, { key: keyOf(item), runs: [], calls: [] });
        found.get(text)[list].push(item);
      }
    }
    return [...found.values()];
  }

  function groups({ by, ...filter }) {
    const isOfCalls = by.some((name) => CALL_DIMENSIONS.includes(name));
    const keyOf = (item) =>
      Object.fromEntries(
        by.map((name) => [name, factOf(name === 'outcome' && !isOfCalls ? (item.run ?? item) : item, name)]),
      );
    const [ownRuns, calls] = counted(filter, by.includes('agent'));
    const kinds = by.flatMap(
      (name) => ({ model: 'model_call', provider: 'model_call', tool: 'tool_call' })[name] ?? [],
    );
    const items = isOfCalls ? [[], calls.filter(({ kind }) => kinds.every((each) => each === kind))] : [ownRuns, calls];
    return grouped(items, keyOf).map(({ key, runs, calls }) => ({
      key,
      ...measuresOf(isOfCalls ? [...new Set(calls.map(({ run }) => run))] : runs, calls),
    }));
  }

  function points({ stepMs, by, ...filter }) {
    const [ownRuns, calls] = counted(filter);
    const items = by === 'model' ? [[], calls.filter(({ kind }) => kind === 'model_call')] : [ownRuns, calls];
    const keyOf = (item) => defined({ time: item.time - (item.time % stepMs), group: by && factOf(item, by) });
    return grouped(items, keyOf).map(({ key, runs, calls }) => ({ ...key, ...measuresOf(runs, calls) }));
  }

  return { listedRuns, listedActions, groups, points, summary: (filter) => measuresOf(...counted(filter)) };
}

/** Each condition alone with each of its values, and then seeded combinations. */
function filtersFor(runs, seed) {
  const withUnknown = (name) => [...VALUES[name], 'unknown'];
  const moments = [0.5, 3.25, 7.5].map((minutes) => NOON - HOUR + minutes * MINUTE);
  const single = [
    ...['service', 'agent', 'user', 'session'].flatMap((name) => withUnknown(name).map((value) => ({ [name]: value }))),
    ...['tool', 'model', 'outcome', 'error_type'].flatMap((name) => VALUES[name].map((value) => ({ [name]: value }))),
    ...['tenant', 'feature', 'version'].flatMap((name) =>
      withUnknown(name).map((value) => ({ labels: { [name]: value } })),
    ),
    ...[runs[0].id, 'ann', 's2'].map((search) => ({ search })),
    ...[true, false].map((escalated) => ({ escalated })),
    ...moments.flatMap((time) => [{ since: time }, { until: time }]),
  ];
  const combined = sample(fc.array(fc.constantFrom(...single), { minLength: 2, maxLength: 3 }), 25, seed).map(
    (parts) => ({
      ...Object.assign({}, ...parts),
      labels: Object.assign({}, ...parts.map(({ labels }) => labels)),
    }),
  );
  return [{}, ...single, ...combined, { since: moments[1], outcome: 'error' }, { since: moments[1], tool: 'find' }];
}

const compare = (left, right) => Number(left > right) - Number(left < right);
const inOrderOf = (items, of) => items.toSorted((left, right) => compare(of(left), of(right)));

/** Follows `next` through every page. */
export async function allPages(query, key) {
  const items = [];
  for (let cursor: string | undefined; ; ) {
    const page = await query(cursor);
    items.push(...page[key]);
    if (page.next === null) return items;
    cursor = page.next;
  }
}

/** `start` opens an empty ledger with these settings, as `startLedger` does, and gives it a `restart`. */
export function answerTests(start) {
  /** The older half is sent span by span in any order and written to blocks. The rest stays as it was committed. */
  async function record(seed, further = []) {
    const played = [...sample(runPlan, 40, seed), ...further].map(play);
    const first = await start({ labels: LABELS, prices: PRICES });
    const apart = played.slice(0, 20).flatMap(({ spans, options }) => spans.map((span) => [[span], options]));
    const [shuffled] = sample(fc.shuffledSubarray(apart, { minLength: apart.length }), 1, seed);
    for (const request of shuffled) await first.send(...request);
    first.clock.now += 2 * HOUR;
    await first.ledger.expire();
    const { ledger } = await first.restart();
    for (const { spans, options } of played.slice(20)) {
      await ledger.commit('later', [first.toBatch({ signal: 'traces', bytes: traces(spans, options) })]);
    }
    await ledger.settle();
    const runs = played.map(({ run }) => run);
    return { ledger, oracle: createOracle(runs), filters: filtersFor(runs, seed) };
  }

  describe('answers agree with an oracle', { timeout: 120_000 }, () => {
    test('summaries and series, for every filter', async () => {
      const { ledger, oracle, filters } = await record(1);
      for (const [index, filter] of filters.entries()) {
        expect(measured(await ledger.summary(filter)), JSON.stringify(filter)).toEqual(oracle.summary(filter));
        const query = { ...filter, stepMs: (1 + (index % 2)) * MINUTE, by: [undefined, 'agent', 'model'][index % 3] };
        const points = (await ledger.series(query)).map(({ time, group, ...point }) => ({
          time,
          group,
          ...measured(point),
        }));
        expect(points, JSON.stringify(query)).toEqual(
          inOrderOf(oracle.points(query), ({ time, group }) => `${time} ${group}`),
        );
      }
    });

    test('lists of runs in each order, of sessions and of actions, page by page', async () => {
      const { ledger, oracle, filters } = await record(2);
      for (const [index, filter] of [{}, {}, ...filters].entries()) {
        const sort = ['time', 'cost_usd', 'duration_ms'][index % 3];
        const about = JSON.stringify({ ...filter, sort });
        const listed = oracle.listedRuns(filter);
        const expected = listed.map(({ id, time, duration_ms, outcome, actions, tenant, feature, version }) => ({
          ...{ id, time, duration_ms, outcome, cost_usd: sum(actions, costOf) },
          labels: defined({ tenant, feature, version }),
        }));
        const runs = await allPages((cursor) => ledger.runs({ ...filter, sort, cursor, limit: 11 }), 'runs');
        expect(
          runs.map((run) => ({ ...run, labels: { ...run.labels } })),
          about,
        ).toMatchObject(
          inOrderOf(
            inOrderOf(expected, ({ id }) => id),
            (run) => run[sort],
          ).reverse(),
        );

        const sessions = await allPages((cursor) => ledger.sessions({ ...filter, cursor, limit: 3 }), 'sessions');
        const newestFirst = inOrderOf(listed, ({ time }) => -time).flatMap(({ session }) => session ?? []);
        expect(
          sessions.map(({ id }) => id),
          about,
        ).toEqual([...new Set(newestFirst)]);

        const actions = [];
        for (let page = { next: 0, more: true }; page.more; ) {
          page = await ledger.feed({ ...filter, after: page.next, limit: 60 });
          actions.push(...page.entries.map(({ action }) => [action.id, { ...action.labels }]));
        }
        const sent = oracle
          .listedActions(filter)
          .map(({ id, tenant, feature, version }) => [id, defined({ tenant, feature, version })]);
        expect(
          inOrderOf(actions, ([id]) => id),
          about,
        ).toEqual(inOrderOf(sent, ([id]) => id));
      }
    });

    async function expectBreakdowns({ ledger, oracle }, queries) {
      for (const [index, query] of queries.entries()) {
        const [sort, limit] = [MEASURES[(5 * index) % MEASURES.length], [2, 5, 50, 1, 1000][index % 5]];
        const byKey = inOrderOf(oracle.groups(query), ({ key }) => Object.values(key).join('\0'));
        const groups = inOrderOf(byKey, (group) => -group[sort]);
        const rest = groups.splice(limit);
        const sums = Object.fromEntries(MEASURES.map((name) => [name, sum(rest, (group) => group[name])]));
        const answer = await ledger.breakdown({ ...query, sort, limit });
        expect(answer, JSON.stringify({ ...query, sort })).toMatchObject({
          groups,
          rest: { groups: rest.length, ...sums },
        });
      }
    }

    test('breakdowns by each dimension and pair, in every order and for every filter, with the rest summed', async () => {
      const { filters, ...recorded } = await record(3);
      const pairs = DIMENSIONS.flatMap((left, index) => DIMENSIONS.slice(0, index).map((right) => [left, right]));
      await expectBreakdowns(recorded, [
        ...[...DIMENSIONS.map((name) => [name]), ...pairs].map((by) => ({ by })),
        ...filters.map((filter, index) => ({ ...filter, by: [DIMENSIONS[index % DIMENSIONS.length]] })),
        ...[{ agent: 'lookup' }, { model: 'big' }, filters.at(-1)].map((filter) => ({ ...filter, by: ['outcome'] })),
      ]);
    });

    test('breakdowns into too many groups to add up every measure of each', async () => {
      const calls = sample(callPlan, 100, 5);
      const steps = Array.from({ length: 20_001 }, (_, index) => ({
        ...calls[index % calls.length],
        own: { tenant: `t${index}` },
      }));
      const long = { service: 'shop', agent: 'triage', resource: {}, own: {}, minute: 0, steps };
      const others = DIMENSIONS.filter((name) => name !== 'label.tenant');
      await expectBreakdowns(await record(4, [long]), [
        ...others.map((name) => ({ by: ['label.tenant', name] })),
        ...[{}, { outcome: 'error' }, { tool: 'find' }].map((filter) => ({ ...filter, by: ['label.tenant'] })),
        { by: ['label.tenant', 'model', 'tool'] },
      ]);
    });
  });
}
