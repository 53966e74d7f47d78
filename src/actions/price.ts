import { createRequire } from 'node:module';
import type { ModelInfo, ModelPrice } from '@pydantic/genai-prices';
import type { PriceSettings } from '../config/prices.js';
import type { Action } from './action.js';

export type Call = Pick<
  Action,
  | 'provider'
  | 'model'
  | 'time'
  | 'input_tokens'
  | 'output_tokens'
  | 'cache_read_tokens'
  | 'cache_write_tokens'
  | 'reasoning_tokens'
>;

/** USD, or undefined when the model's price is not known. */
export type Pricer = (call: Call) => number | undefined;

/** The rates that hold at a time. */
type Tariff = (time: number) => ModelPrice | undefined;
type Catalogue = typeof import('@pydantic/genai-prices');

const MAX_TARIFFS = 4096;
const MINUTE_MS = 60_000;
/** The conventions' names that the catalogue does not know, or takes for another provider's. */
const PROVIDERS = new Map([
  ['x_ai', 'x-ai'],
  ['gcp.gen_ai', 'google'],
  ['azure.ai.openai', 'azure'],
  ['azure.ai.inference', 'azure'],
]);
/** Their models run on the user's own machines, so a maker's list price would be a guess. */
const SELF_HOSTED = /ollama|vllm|llama[._-]?cpp|lm[._-]?studio|local/i;

let catalogue: Catalogue | undefined;

/** The catalogue that ships with the library. It is large, so it is loaded with the first call; it is never updated. */
function loadCatalogue(): Catalogue {
  catalogue ??= createRequire(import.meta.url)('@pydantic/genai-prices') as Catalogue;
  return catalogue;
}

function listedTariff(provider: string | undefined, model: string): Tariff | undefined {
  if (provider !== undefined && SELF_HOSTED.test(provider)) return undefined;
  const { calcPrice } = loadCatalogue();
  const slash = model.lastIndexOf('/');
  const named = provider === undefined ? undefined : (PROVIDERS.get(provider) ?? provider);
  // Gateways write `openai/gpt-4o`, and a client for one provider's protocol often talks to another provider.
  const candidates: [string | undefined, string][] = [
    [named, model],
    [named, model.slice(slash + 1)],
    ...(slash > 0 ? [[model.slice(0, slash), model.slice(slash + 1)] as [string, string]] : []),
    [undefined, model.slice(slash + 1)],
  ];
  for (const [providerId, name] of candidates) {
    const found = calcPrice({}, name, { providerId });
    if (!found) continue;
    const { prices }: ModelInfo = found.model;
    if (!Array.isArray(prices)) return () => prices;
    let minute = Number.NaN;
    let rates: ModelPrice | undefined;
    return (time) => {
      if (minute !== Math.floor(time / MINUTE_MS)) {
        minute = Math.floor(time / MINUTE_MS);
        rates = calcPrice({}, name, { providerId, timestamp: new Date(minute * MINUTE_MS) })?.model_price;
      }
      return rates;
    };
  }
  return undefined;
}

function ownTariff(prices: PriceSettings, provider: string | undefined, model: string): Tariff | undefined {
  const name = model.toLowerCase();
  const own = prices.find((price) => {
    const pattern = price.model.toLowerCase();
    if (price.provider !== undefined && price.provider.toLowerCase() !== provider?.toLowerCase()) return false;
    if (pattern.endsWith('*')) return name.startsWith(pattern.slice(0, -1));
    // The model that answers is often a dated release of the one that was asked for.
    return name.startsWith(pattern) && /^([-@]\d{4}-?\d\d-?\d\d)?$/.test(name.slice(pattern.length));
  });
  if (!own) return undefined;
  const rates = {
    input_mtok: own.input,
    output_mtok: own.output,
    cache_read_mtok: own.cache_read,
    cache_write_mtok: own.cache_write,
  };
  return () => rates;
}

/** A long context raises the rate of all of a call's tokens. */
function rateFor(rate: ModelPrice[string], inputTokens: number): number | undefined {
  if (typeof rate !== 'object') return rate;
  let price = rate.base;
  for (const tier of rate.tiers) if (inputTokens > tier.start) ({ price } = tier);
  return price;
}

/** The library's own sum takes 30 microseconds, several times what a whole span may cost. */
function charge(rates: ModelPrice, call: Call): number | undefined {
  const { input_tokens: input = 0, output_tokens: output = 0, reasoning_tokens: reasoning = 0 } = call;
  const { cache_read_tokens: read = 0, cache_write_tokens: written = 0 } = call;
  // A model that is sold by the hour or the page has no price in tokens. One without any rate is free.
  if (rates.input_mtok === undefined && rates.output_mtok === undefined && rates.requests_kcount === undefined) {
    return Object.keys(rates).length === 0 ? 0 : undefined;
  }
  const inputRate = rateFor(rates.input_mtok, input) ?? 0;
  const outputRate = rateFor(rates.output_mtok, input) ?? 0;
  const microUsd =
    Math.max(0, input - read - written) * inputRate +
    read * (rateFor(rates.cache_read_mtok, input) ?? inputRate) +
    written * (rateFor(rates.cache_write_mtok, input) ?? inputRate) +
    Math.max(0, output - reasoning) * outputRate +
    reasoning * (rateFor(rates.output_reasoning_mtok, input) ?? outputRate) +
    1000 * (rateFor(rates.requests_kcount, input) ?? 0);
  return Math.round(microUsd * 1e6) / 1e12;
}

export function createPricer(prices: PriceSettings): Pricer {
  const tariffs = new Map<string | undefined, Map<string, Tariff | undefined>>();
  let count = 0;
  return (call) => {
    const { provider, model } = call;
    if (model === undefined) return undefined;
    let tariff = tariffs.get(provider)?.get(model);
    if (!tariff && !tariffs.get(provider)?.has(model)) {
      if (++count % MAX_TARIFFS === 0) tariffs.clear();
      tariff = ownTariff(prices, provider, model) ?? listedTariff(provider, model);
      tariffs.set(provider, (tariffs.get(provider) ?? new Map()).set(model, tariff));
    }
    const rates = tariff?.(call.time);
    return rates && charge(rates, call);
  };
}
