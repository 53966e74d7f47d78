// Finds a model's rates in the genai-prices table, at the host that served it.
import { createRequire } from 'node:module';
import type { ModelInfo, ModelPrice, Provider } from '@pydantic/genai-prices';
import type { PriceTableSettings } from '../config/price-table.js';

/** The rates that hold at a time. */
export type Tariff = (time: number) => ModelPrice | undefined;
export type PriceTable = typeof import('@pydantic/genai-prices');

/** What decides a call's rates. */
export interface Offer {
  readonly provider: string | undefined;
  /** The model that answered, and then the one asked for if that is another. */
  readonly models: readonly string[];
  readonly tier: string | undefined;
}

const MINUTE_MS = 60_000;
/** The conventions' and LiteLLM's names that the table does not know, or takes for another provider's. */
const PROVIDERS = new Map([
  ['x_ai', 'x-ai'],
  ['gcp.gen_ai', 'google'],
  ['azure.ai.openai', 'azure'],
  ['azure.ai.inference', 'azure'],
  ['azure_ai', 'azure'],
  ['fireworks_ai', 'fireworks'],
]);
/** Their names also stand for a protocol or for who trained a model, so they do not tell who served it. */
const MAKERS = /^(openai|anthropic|google|deepseek|mistral|cohere|x-ai|moonshotai|meta|minimax|zai|zhipuai)$/;
/** Names that say nothing of the host. */
const NO_HOST = /^(litellm(_proxy)?|models|unknown)$/;
/** Their models run on the user's own machines, so a maker's list price would be a guess. */
const SELF_HOSTED = /ollama|vllm|llama[._-]?(cpp|file)|lm[._-]?studio|local|sglang|triton|xinference|sagemaker/;
/** As in `deepseek-r1:8b`. */
const OLLAMA_TAG = /:(latest|(\d+x)?[\d.]+b)\b/;
/** Only their makers run these, so an unknown host can only be a gateway. Anyone may serve the others, at any price. */
const CLOSED_WEIGHTS = /^(gpt-(?!oss)|o\d|chatgpt|claude|gemini|grok|text-embedding)/;

/** The library keeps its table in module state, so each table gets an instance of its own. Nothing is fetched. */
export function loadPriceTable(providers?: PriceTableSettings): PriceTable {
  const require = createRequire(import.meta.url);
  const path = require.resolve('@pydantic/genai-prices');
  if (!providers) return require(path) as PriceTable;
  delete require.cache[path];
  const table = require(path) as PriceTable;
  delete require.cache[path];
  table.updatePrices(({ setProviderData }) => setProviderData(providers as Provider[]));
  return table;
}

/** Where the table has no rate for a tier, the library gives the standard one. */
const listsTier = ({ price_variants = [] }: ModelInfo, tier: string, time: number): boolean =>
  price_variants.some(
    ({ when, constraint }) =>
      Object.values(when).includes(tier) &&
      !(constraint?.type === 'start_date' && time < Date.parse(constraint.start_date)),
  );

function tariffAt(table: PriceTable, providerId: string | undefined, model: string, tier?: string): Tariff | undefined {
  const priceContext = tier === undefined ? undefined : { service_tier: tier, processing: tier };
  function lookUp(timestamp?: Date) {
    try {
      return table.calcPrice({}, model, { providerId, priceContext, timestamp });
    } catch {
      // The library refuses an entry whose rates do not fit together. Its calls are unpriced.
      return null;
    }
  }
  const found = lookUp();
  // The entry of a model matches its free variant too.
  if (!found || (model.endsWith(':free') && !found.model.id.endsWith(':free'))) return undefined;
  if (!Array.isArray(found.model.prices) && tier === undefined) return () => found.model_price;
  let minute = Number.NaN;
  let rates: ModelPrice | undefined;
  return (time) => {
    if (minute !== Math.floor(time / MINUTE_MS)) {
      minute = Math.floor(time / MINUTE_MS);
      const isListed = tier === undefined || listsTier(found.model, tier, time);
      rates = isListed ? lookUp(new Date(minute * MINUTE_MS))?.model_price : undefined;
    }
    return rates;
  };
}

/** `groq/openai/gpt-oss-120b`, `openai/gpt-oss-120b` and `gpt-oss-120b`. */
const spellingsOf = (model: string): string[] => model.split('/').map((_, at, parts) => parts.slice(at).join('/'));
const prefixOf = (model: string): string | undefined =>
  model.split('/').find((part, at, parts) => at < parts.length - 1 && !NO_HOST.test(part));

/** The providers and names to look under, in order. Without a provider, the table goes by the model's name. */
function placesOf(table: PriceTable, { provider, models }: Offer): (readonly [string | undefined, string])[] {
  const hosts = [provider, ...models.toReversed().map(prefixOf)].flatMap((host) =>
    host === undefined || NO_HOST.test(host) ? [] : host,
  );
  if (hosts.some((host) => SELF_HOSTED.test(host)) || models.some((model) => OLLAMA_TAG.test(model))) return [];
  const under = (id: string | undefined, names: readonly string[]) => names.map((name) => [id, name] as const);
  const free = models.find((model) => model.endsWith(':free'));
  if (free) return under('openrouter', spellingsOf(free));
  const ids = hosts.map((host) => table.findProvider({ providerId: PROVIDERS.get(host) ?? host })?.id);
  const reseller = ids.find((id) => id !== undefined && !MAKERS.test(id));
  if (reseller) return under(reseller, models.flatMap(spellingsOf));
  return models.flatMap((model) => {
    const name = model.slice(model.lastIndexOf('/') + 1);
    if (ids.includes(undefined) && !CLOSED_WEIGHTS.test(name)) return [];
    return [...ids, undefined].flatMap((id) => under(id, id === undefined ? [name] : [model, name]));
  });
}

/** The offer's names are in lower case. The first table that lists it wins. */
export function listedTariff(tables: readonly PriceTable[], offer: Offer): Tariff | undefined {
  for (const table of tables) {
    for (const [providerId, model] of placesOf(table, offer)) {
      const tariff = tariffAt(table, providerId, model, offer.tier);
      if (tariff) return tariff;
    }
  }
  return undefined;
}
