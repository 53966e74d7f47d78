// A call keeps the price that it was given, whatever the price list says later.
import type { PriceOf } from '../../actions/assemble.js';
import type { Pricer } from '../../actions/price.js';
import type { Price } from './chunk.js';

/** No call has more observations than this. */
const GROUP_SIZES = 16;

/** `stored` has the latest price by `seq`. A call without one that still holds is priced now, and added to `added`. */
export const keepingPrices =
  (price: Pricer, stored: ReadonlyMap<number, Price> | undefined, added: Price[]): PriceOf =>
  (call, facts, { observation: { seq }, group }) => {
    // A further observation of the call can add to its usage or name its model.
    const usage = ((call.input_tokens ?? 0) + (call.output_tokens ?? 0)) * GROUP_SIZES + (group?.length ?? 1);
    const known = stored?.get(seq);
    if (known?.usage === usage) return known;
    const cost = price(call, facts.requestModel, facts.rare);
    added.push({ seq, usage, usd: cost.usd, source: cost.source, isPartial: cost.isPartial });
    return cost;
  };
