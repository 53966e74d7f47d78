// What a model call cost: by the user's own prices, else as its sender states, else by the price table.
import type { ModelPrice } from '@pydantic/genai-prices';
import type { PriceTableSettings } from '../config/price-table.js';
import type { PriceSettings } from '../config/prices.js';
import type { Action, CostSource } from './action.js';
import type { BillingFacts } from './observation.js';
import { listedTariff, loadPriceTable, type Offer, type PriceTable, type Tariff } from './price-table.js';

export type Call = Pick<
  Action,
  | 'provider'
  | 'model'
  | 'response_model'
  | 'time'
  | 'input_tokens'
  | 'output_tokens'
  | 'cache_read_tokens'
  | 'cache_write_tokens'
  | 'reasoning_tokens'
>;

export interface Cost {
  /** Undefined when the model's price is not known. */
  readonly usd: number | undefined;
  readonly source: CostSource | undefined;
  /** Whether it leaves out a tool of the provider, whose rate is not known. */
  readonly isPartial?: boolean;
}

export type Pricer = (call: Call, requestedModel?: string, billing?: BillingFacts) => Cost;

/** Where the rates of one provider, model and tier come from. */
interface Listing {
  readonly provider: string | undefined;
  readonly requestedModel: string | undefined;
  readonly tier: string | undefined;
  readonly own: ModelPrice | undefined;
  readonly tariff: Tariff | undefined;
}

const MAX_LISTINGS = 4096;
const MAX_LISTINGS_OF_A_MODEL = 64;
export const UNPRICED: Cost = { usd: undefined, source: undefined };
const USUAL: BillingFacts = {};

function isNamed(pattern: string, model: string): boolean {
  if (pattern.endsWith('*')) return model.startsWith(pattern.slice(0, -1));
  // The model that answers is often a dated release of the one that was asked for.
  return model.startsWith(pattern) && /^([-@]\d{4}-?\d\d-?\d\d)?$/.test(model.slice(pattern.length));
}

function ownRates(prices: PriceSettings, { provider, models, tier = 'default' }: Offer): ModelPrice | undefined {
  const fits = (wanted: string | undefined, given: string | undefined) => !wanted || wanted.toLowerCase() === given;
  const offered = prices.filter((price) => fits(price.provider, provider) && fits(price.service_tier, tier));
  const [own] = models.flatMap((model) => offered.find((price) => isNamed(price.model.toLowerCase(), model)) ?? []);
  return (
    own && {
      input_mtok: own.input,
      output_mtok: own.output,
      cache_read_mtok: own.cache_read,
      cache_write_mtok: own.cache_write,
      cache_write_1h_mtok: own.cache_write_1h,
      input_audio_mtok: own.input_audio,
      output_audio_mtok: own.output_audio,
      input_image_mtok: own.input_image,
      output_image_mtok: own.output_image,
      web_searches_kcount: own.web_search,
    }
  );
}

/** A long context raises the rate of all of a call's tokens. */
function rateFor(rate: ModelPrice[string], contextTokens: number): number | undefined {
  if (typeof rate !== 'object') return rate;
  let price = rate.base;
  for (const tier of rate.tiers) if (contextTokens > tier.start) ({ price } = tier);
  return price;
}

/** What the tokens with rates of their own cost beyond the rate of their total, in millionths of a dollar. */
function surcharge(rates: ModelPrice, call: Call, billing: BillingFacts, context: number): number {
  const { input_tokens: input = 0, output_tokens: output = 0 } = call;
  const { cache_read_tokens: read = 0, cache_write_tokens: written = 0 } = call;
  const { cacheWrite1h = 0, audioInput = 0, audioOutput = 0, imageInput = 0, imageOutput = 0 } = billing;
  const left = { uncached: Math.max(0, input - read - written), read, written, output };
  let microUsd = 0;
  /** Returns how many of the tokens the total had no room for. */
  function add(tokens: number, total: keyof typeof left, own: ModelPrice[string], usual: ModelPrice[string]): number {
    const taken = Math.min(tokens, left[total]);
    left[total] -= taken;
    if (own !== undefined) microUsd += taken * ((rateFor(own, context) ?? 0) - (rateFor(usual, context) ?? 0));
    return tokens - taken;
  }
  const readRate = rates.cache_read_mtok ?? rates.input_mtok;
  add(cacheWrite1h, 'written', rates.cache_write_1h_mtok, rates.cache_write_mtok ?? rates.input_mtok);
  // Senders do not say how much of the cache was audio or images, so it is as little as the counts allow.
  const cachedAudio = add(audioInput, 'uncached', rates.input_audio_mtok, rates.input_mtok);
  const cachedImages = add(imageInput, 'uncached', rates.input_image_mtok, rates.input_mtok);
  add(cachedAudio, 'read', rates.cache_audio_read_mtok, readRate);
  add(cachedImages, 'read', rates.cache_image_read_mtok, readRate);
  add(audioOutput, 'output', rates.output_audio_mtok, rates.output_mtok);
  add(imageOutput, 'output', rates.output_image_mtok, rates.output_mtok);
  return microUsd;
}

/** The library's own sum takes 30 microseconds, several times what a whole span may cost. */
function charge(rates: ModelPrice, call: Call, billing: BillingFacts): number | undefined {
  const { input_tokens: input = 0, output_tokens: output = 0, reasoning_tokens: reasoning = 0 } = call;
  const { cache_read_tokens: read = 0, cache_write_tokens: written = 0 } = call;
  if (input + output === 0) return undefined;
  // A model that is sold by the hour or the page has no price in tokens. One without any rate is free.
  if (rates.input_mtok === undefined && rates.output_mtok === undefined && rates.requests_kcount === undefined) {
    return Object.keys(rates).length === 0 ? 0 : undefined;
  }
  const { webSearches = 0 } = billing;
  // The sum of an agent's calls does not tell how long any one context was.
  const context = billing.isAggregate ? 0 : input;
  const inputRate = rateFor(rates.input_mtok, context) ?? 0;
  const outputRate = rateFor(rates.output_mtok, context) ?? 0;
  const microUsd =
    Math.max(0, input - read - written) * inputRate +
    read * (rateFor(rates.cache_read_mtok, context) ?? inputRate) +
    written * (rateFor(rates.cache_write_mtok, context) ?? inputRate) +
    Math.max(0, output - reasoning) * outputRate +
    reasoning * (rateFor(rates.output_reasoning_mtok, context) ?? outputRate) +
    1000 * (rateFor(rates.requests_kcount, context) ?? 0) +
    1000 * webSearches * (rateFor(rates.web_searches_kcount, context) ?? 0) +
    (billing === USUAL ? 0 : surcharge(rates, call, billing, context));
  return Math.round(microUsd * 1e6) / 1e12;
}

const lacksRate = (rates: ModelPrice, { webSearches = 0, otherProviderTools = 0 }: BillingFacts): boolean =>
  otherProviderTools > 0 || (webSearches > 0 && rates.web_searches_kcount === undefined);

function costAt(
  rates: ModelPrice | undefined,
  source: CostSource,
  call: Call,
  billing: BillingFacts,
): Cost | undefined {
  const usd = rates && charge(rates, call, billing);
  return rates && usd !== undefined ? { usd, source, isPartial: lacksRate(rates, billing) } : undefined;
}

/** `newerTable` is asked before the one that ships with the library. */
export function createPricer(prices: PriceSettings, newerTable?: PriceTableSettings): Pricer {
  const listings = new Map<string, Listing[]>();
  /** They are large, so they are loaded with the first call. */
  let tables: PriceTable[] | undefined;
  let count = 0;

  function listingOf(model: string, provider?: string, requestedModel?: string, tier?: string): Listing {
    const known = listings.get(model) ?? [];
    for (const listing of known)
      if (listing.provider === provider && listing.requestedModel === requestedModel && listing.tier === tier)
        return listing;
    if (++count % MAX_LISTINGS === 0) listings.clear();
    tables ??= [...(newerTable ? [loadPriceTable(newerTable)] : []), loadPriceTable()];
    const models = [...new Set([model, requestedModel ?? model])].map((name) => name.toLowerCase());
    const offer = { provider: provider?.toLowerCase(), models, tier };
    const own = ownRates(prices, offer);
    const listing = { provider, requestedModel, tier, own, tariff: own ? undefined : listedTariff(tables, offer) };
    listings.set(model, [listing, ...known.slice(0, MAX_LISTINGS_OF_A_MODEL)]);
    return listing;
  }

  return (call, requestedModel, billing = USUAL) => {
    const { statedCost, serviceTier } = billing;
    const model = call.response_model ?? call.model;
    const listing = model === undefined ? undefined : listingOf(model, call.provider, requestedModel, serviceTier);
    const own = costAt(listing?.own, 'own', call, billing);
    if (own) return own;
    // Gateways state zero for a model whose price they do not know, so zero is believed only of a listed model.
    if (statedCost || (statedCost === 0 && listing?.tariff)) return { usd: statedCost, source: 'stated' };
    return costAt(listing?.tariff?.(call.time), 'table', call, billing) ?? UNPRICED;
  };
}
