import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { UNKNOWN } from '../../src/actions/action.js';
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

/** Where the script named no agent, the framework's name for it. */
const DEFAULT_AGENTS = {
  'claude-code': ['claude-code'],
  'claude-code-traces': ['claude-code'],
  'codex-cli': ['codex'],
  'gemini-cli': ['gemini-cli'],
  'openinference-dspy': ['ReAct'],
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

async function contentsAfter(batches) {
  const { ledger } = await startLedger({ temporary: true });
  await ledger.commit('test', batches);
  return contentsOf(ledger);
}

const pick = (object, keys) => Object.fromEntries(keys.filter((key) => key in object).map((key) => [key, object[key]]));

describe.each(captureNames)('%s', (name) => {
  const { requests, truth } = loadCapture(name);

  test('agrees with what the script did, in any order, split and repeated', async () => {
    const whole = await startLedger({ temporary: true });
    for (const request of [...requests, ...requests]) await whole.commit(request);
    const sent = await contentsOf(whole.ledger);
    const shown = [...COUNTS, ...DETAILS].filter((key) => !truth.not_in_bytes?.includes(key));
    expect(sent.summary).toMatchObject({ ...pick(truth, shown), ...IN_THE_BYTES[name] });
    expect(sent.runs.filter((run) => run.in_progress)).toEqual([]);
    if (truth.agents) {
      const named = [...sent.runs, ...sent.details.flatMap((run) => run.actions)].map(({ agent }) => agent);
      const agents = new Set(named.filter((agent) => agent !== undefined && agent !== UNKNOWN));
      expect([...agents]).toEqual(DEFAULT_AGENTS[name] ?? truth.agents);
    }

    const batches = requests
      .filter(({ signal }) => signal !== 'metrics')
      .flatMap(split)
      .map(whole.toBatch);
    // A log record's id is a hash of its bytes, and splitting leaves out fields that were sent with their default value.
    const expected = requests.some(({ signal }) => signal === 'logs') ? await contentsAfter(batches) : sent;
    expect(expected.summary).toEqual(sent.summary);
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
    await fc.assert(property, { numRuns: Number(process.env.PROPERTY_RUNS ?? 2), seed: 5, endOnFailure: true });
  });
});
