import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { PROTOCOL, requestType } from '../../src/otlp/schema.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { contentsOf, startLedger } from '../support/ledger.js';

const COUNTS = ['runs', 'model_calls', 'input_tokens', 'output_tokens', 'tool_calls', 'tool_errors', 'handoffs'];
const DETAILS = ['cache_read_tokens', 'cache_write_tokens', 'reasoning_tokens', 'escalations'];

/** What the script did and the bytes do not show. */
const IN_THE_BYTES = {
  'adk-js-customer-service': { escalations: 0 },
  'adk-js-customer-service-json': { escalations: 0 },
  'adk-js-customer-service-nocontent': {
    escalations: 0,
    output_tokens: 135,
    reasoning_tokens: 0,
    cache_read_tokens: 0,
  },
  'adk-js-onboarding-nocontent': { output_tokens: 116, reasoning_tokens: 0, cache_read_tokens: 0 },
  'adk-js-edge-cases': { input_tokens: 2500, output_tokens: 85, cache_read_tokens: 200 },
  'otel-openai-chat': { runs: 4, cache_read_tokens: 0 },
};

/** One request for each span or log record. */
function split({ signal, bytes }) {
  const type = requestType(signal);
  const { groups, scopes, records } = PROTOCOL[signal];
  return type.decode(bytes)[groups].flatMap((group) =>
    group[scopes].flatMap((scoped) =>
      scoped[records].map((record) => {
        const request = { [groups]: [{ ...group, [scopes]: [{ ...scoped, [records]: [record] }] }] };
        return { signal, bytes: Buffer.from(type.encode(request).finish()) };
      }),
    ),
  );
}

const pick = (object, keys) => Object.fromEntries(keys.filter((key) => key in object).map((key) => [key, object[key]]));

describe.each(captureNames)('%s', (name) => {
  const { requests, truth } = loadCapture(name);

  test('agrees with what the script did', async () => {
    const { ledger, commit } = await startLedger({ temporary: true });
    for (const request of requests) await commit(request);
    expect(await ledger.summary()).toMatchObject({ ...pick(truth, [...COUNTS, ...DETAILS]), ...IN_THE_BYTES[name] });
    const { runs } = await ledger.runs();
    expect(runs.filter((run) => run.in_progress)).toEqual([]);
  });

  test('gives the same ledger in any order, split and repeated', async () => {
    const whole = await startLedger({ temporary: true });
    await whole.commit(...requests);
    const expected = await contentsOf(whole.ledger);
    const batches = requests
      .filter(({ signal }) => signal !== 'metrics')
      .flatMap(split)
      .map(whole.toBatch);
    const deliveries = fc
      .subarray(batches)
      .map((again) => [...batches, ...again])
      .chain((all) => fc.shuffledSubarray(all, { minLength: all.length }));

    const property = fc.asyncProperty(deliveries, fc.integer({ min: 1, max: 6 }), async (order, size) => {
      const { ledger } = await startLedger({ temporary: true });
      let tokens = 0;
      let actions = 0;
      for (let at = 0; at < order.length; at += size) {
        for (const { revisions, absorbed } of await ledger.commit('test', order.slice(at, at + size))) {
          const gone = [...absorbed, ...revisions.flatMap(({ previous }) => previous ?? [])];
          for (const { action } of revisions) tokens += action.input_tokens ?? 0;
          for (const action of gone) tokens -= action.input_tokens ?? 0;
          actions += revisions.length - gone.length;
        }
      }
      expect(await contentsOf(ledger)).toEqual(expected);
      expect(tokens).toBe(expected.summary.input_tokens);
      expect(actions).toBe(expected.details.flatMap((run) => run.actions).length);
      expect((await ledger.feed({ after: 0 })).entries).toHaveLength(actions);
    });
    await fc.assert(property, { numRuns: Number(process.env.PROPERTY_RUNS ?? 3), seed: 5, endOnFailure: true });
  });
});
