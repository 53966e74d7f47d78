import type { Pricer } from '../actions/price.js';
import { roundUsd } from '../actions/summarise.js';
import type { EventSpend } from '../net/budget-protocol.js';

export interface PricedEvent extends EventSpend {
  readonly usd: number | undefined;
  readonly tokens: number;
}

/** What one request's events cost. `own` is the part of the answer that needs no ledger. */
export function priceEvents(events: readonly EventSpend[], price: Pricer, time: number) {
  const priced = events.map((event): PricedEvent => {
    const { model, inputTokens = 0, outputTokens = 0 } = event.call ?? {};
    const tokens = inputTokens + outputTokens;
    const usd = tokens === 0 ? 0 : price({ model, time, input_tokens: inputTokens, output_tokens: outputTokens }).usd;
    return { ...event, usd, tokens };
  });
  const cost = roundUsd(priced.reduce((total, { usd = 0 }) => total + usd, 0));
  const unpriced = priced.filter(({ usd }) => usd === undefined).length;
  const own = {
    ok: true,
    cost_usd: unpriced > 0 && cost === 0 ? null : cost,
    unpriced_calls: unpriced || undefined,
  } as const;
  return { priced, cost, own };
}
