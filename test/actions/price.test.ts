import { calcPrice, waitForUpdate } from '@pydantic/genai-prices';
import { expect, test } from 'vitest';
import { createPricer } from '../../src/actions/price.js';
import { pricesSchema } from '../../src/config/prices.js';

const time = Date.UTC(2026, 10, 10);
const price = createPricer([]);
const million = (model, provider?, pricer = price) =>
  pricer({ provider, model, time, input_tokens: 1e5, output_tokens: 0 }).usd;

test('cached tokens are taken out of the input', () => {
  const usage = { input_tokens: 130_213, output_tokens: 0, cache_read_tokens: 128_955, cache_write_tokens: 1253 };
  expect(price({ provider: 'anthropic', model: 'claude-sonnet-4-5', time, ...usage }).usd).toBe(0.04340025);
});

test("agrees with the library's own sum for all its models, dates and tiers", async () => {
  // Without `updatePrices`, this is the list that ships with the library.
  const providers = await waitForUpdate();
  let compared = 0;
  for (const { id: providerId, models } of providers) {
    for (const { id: model, prices } of models) {
      for (const when of Array.isArray(prices) ? [Date.UTC(2024, 0, 1, 3), time + 17 * 3_600_000] : [time]) {
        for (const input_tokens of [9000, 400_000]) {
          const usage = { input_tokens, output_tokens: 700, cache_read_tokens: 5000, cache_write_tokens: 300 };
          const options = { providerId, timestamp: new Date(when) };
          const theirs = calcPrice({ ...usage, output_reasoning_tokens: 200 }, model, options);
          if (!theirs?.total_price) continue;
          const ours = price({ provider: providerId, model, time: when, ...usage, reasoning_tokens: 200 }).usd;
          expect(ours, `${providerId} ${model}`).toBeCloseTo(theirs.total_price, 10);
          compared++;
        }
      }
    }
  }
  expect(compared).toBeGreaterThan(2000);
});

test('finds a model behind a prefix or an unknown provider', () => {
  const listed = million('gpt-4o-mini', 'openai');
  expect(listed).toBe(0.015);
  expect([million('openai/gpt-4o-mini'), million('gpt-4o-mini', 'my-gateway')]).toEqual([listed, listed]);
});

test('never guesses', () => {
  expect([million('acme-9000', 'openai'), million(undefined), million('deepseek-r1', 'ollama')]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test("the user's prices win", () => {
  const own = createPricer(
    pricesSchema.parse([
      { model: 'gpt-4o', provider: 'openai', input: 10, output: 20 },
      { model: 'acme-*', input: 0, output: 0 },
    ]),
  );
  expect(million('GPT-4o-2024-08-06', 'openai', own)).toBe(1);
  expect(million('gpt-4o-mini', 'openai', own)).toBe(0.015);
  expect(million('acme-9000', undefined, own)).toBe(0);
});
