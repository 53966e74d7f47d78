// Trees that no framework would send: any kinds, parents, shared ids, times and types of value.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ATTR, RECORD_KINDS } from '../../src/conventions.js';
import { contentsOf, NOON, startLedger } from '../support/ledger.js';
import { logs, traces } from '../support/otlp.js';

const pick = (...values) => fc.constantFrom(...values);
const spanId = (index) => (index + 1).toString(16).padStart(16, '0');
const odd = pick(-1, 1e300, Number.NaN, '', 'x', true, null, ['a', 1], { a: 1 }, 2n ** 63n - 1n);
const often = (...values) => fc.oneof({ weight: 9, arbitrary: pick(...values) }, { weight: 1, arbitrary: odd });

const attributes = fc.record(
  {
    [ATTR.kind]: pick('model_call', 'model_call', 'model_call', 'tool_call', 'tool_call', 'agent', ...RECORD_KINDS),
    [ATTR.agent]: often('a', 'b'),
    [ATTR.session]: often('s', 't'),
    [ATTR.invocationId]: often('i', 'j'),
    [ATTR.responseId]: often('r'),
    [ATTR.requestModel]: often('gpt-4o', 'gpt-4o-mini', 'mine'),
    [ATTR.inputTokens]: often(10, 200),
    [ATTR.outputTokens]: often(0, 7),
    [ATTR.statedCost]: often(0, 0.25),
    [ATTR.serviceTier]: often('default', 'batch'),
    [ATTR.finishReasons]: often(['length'], 'stop'),
    [ATTR.duration]: often(0.004),
    [ATTR.tool]: often('t', 'u'),
    [ATTR.toolCallId]: often('c', 'd'),
    [ATTR.handsOff]: often(true, false),
    [ATTR.bracket]: often('start', 'end'),
    [ATTR.outcome]: often('error', 'blocked', 'pending'),
    'agentcol.state.tracked.current_step': often('ONE', 'DONE'),
  },
  { requiredKeys: [ATTR.kind] },
);

const record = fc.record({
  form: pick('span', 'span', 'span', 'log', 'plain'),
  trace: pick('a', 'a', 'a', 'b'),
  scope: pick('one', 'two'),
  service: pick('shop', 'shop', 'shop', 'gateway'),
  flags: pick(0, 0x101, 0x301),
  parent: fc.option(fc.nat(9), { nil: undefined }),
  at: fc.nat(30),
  ms: fc.nat(40),
  attributes,
});

function toRequest({ form, trace, scope, service, flags, parent, at, ms, attributes }, index) {
  const traceId = trace.repeat(32);
  const parentSpanId = parent === undefined ? undefined : spanId(parent);
  if (form === 'log') {
    return {
      signal: 'logs',
      bytes: logs([{ traceId, spanId: parentSpanId, time: NOON + at, attributes }], { scope, service }),
    };
  }
  const span = { traceId, spanId: spanId(index), parentSpanId, flags, start: NOON + at, end: NOON + at + ms };
  return { signal: 'traces', bytes: traces([form === 'span' ? { ...span, attributes } : span], { scope, service }) };
}

const sum = (items, key) => items.reduce((total, item) => total + (item[key] ?? 0), 0);

test('any reports give one ledger in any order, whose totals are those of its runs and of its changes', async () => {
  const cases = fc
    .array(record, { minLength: 2, maxLength: 10, size: 'max' })
    .chain((records) =>
      fc.tuple(fc.constant(records), fc.shuffledSubarray([...records.keys()], { minLength: records.length })),
    );
  const property = fc.asyncProperty(cases, async ([records, order]) => {
    const [whole, split] = [await startLedger({ temporary: true }), await startLedger({ temporary: true })];
    const batches = records.map(toRequest).map(whole.toBatch);
    await whole.ledger.commit('test', batches);
    const changes = [];
    for (const index of order) changes.push(...(await split.ledger.commit('test', [batches[index]])));
    expect(await split.ledger.commit('test', batches)).toEqual([]);

    const contents = await contentsOf(split.ledger);
    expect(contents).toEqual(await contentsOf(whole.ledger));
    const revisions = changes.flatMap((change) => change.revisions);
    const added = revisions.map(({ action }) => action);
    const gone = [
      ...changes.flatMap(({ absorbed }) => absorbed),
      ...revisions.flatMap(({ previous }) => previous ?? []),
    ];
    const onlyScores = ({ actions }) => actions.length > 0 && actions.every(({ kind }) => kind === 'evaluation');
    expect(contents.summary.runs).toBe(contents.details.filter((run) => !onlyScores(run)).length);
    expect(added.length - gone.length).toBe(sum(contents.runs, 'action_count'));
    expect(contents.summary.calls_without_usage).toBe(sum(contents.runs, 'calls_without_usage'));
    expect(contents.summary.calls_without_usage).toBe(sum(added, 'no_usage') - sum(gone, 'no_usage'));
    for (const key of ['input_tokens', 'cost_usd']) {
      expect(contents.summary[key]).toBeCloseTo(sum(contents.runs, key), 8);
      expect(contents.summary[key]).toBeCloseTo(sum(added, key) - sum(gone, key), 8);
    }
    for (const { ledger } of [whole, split]) await ledger.close();
  });
  await fc.assert(property, { numRuns: Number(process.env.PROPERTY_RUNS ?? 50), seed: 11 });
});
