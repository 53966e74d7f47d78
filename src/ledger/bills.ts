// A call keeps the price that it was given, whatever the price list says later.
import type { Bill } from '../actions/assemble.js';
import { HashChains, NONE } from '../actions/hash-chains.js';
import type { Pricer } from '../actions/price.js';
import type { Piece } from './pieces.js';

/** A bill's numbers. */
const [SEQ, USAGE, USD, BILL_NUMBERS] = [0, 1, 2, 3];

const bySeq = new HashChains();

/** Prices the calls of these pieces, until it is called again. New prices go to `newBills`. */
export function billFor(pieces: readonly Piece[], price: Pricer, newBills: number[]): Bill {
  const old: number[] = [];
  for (const { bills } of pieces) for (const number of bills) old.push(number);
  bySeq.reset(old.length / BILL_NUMBERS);
  for (let at = 0; at < old.length; at += BILL_NUMBERS) bySeq.add((old[at + SEQ] as number) | 0, at);

  return (call, requestedModel, { report, group }) => {
    // A further report of the call can add to its usage or name its model.
    const usage = ((call.input_tokens ?? 0) + (call.output_tokens ?? 0)) * 16 + (group?.length ?? 1);
    let latest = bySeq.first(report.seq | 0);
    while (latest !== NONE && old[latest + SEQ] !== report.seq) latest = bySeq.next(latest);
    if (latest !== NONE && old[latest + USAGE] === usage) {
      return Number.isNaN(old[latest + USD]) ? undefined : old[latest + USD];
    }
    const usd = price(call) ?? (requestedModel === call.model ? undefined : price({ ...call, model: requestedModel }));
    newBills.push(report.seq, usage, usd ?? Number.NaN);
    return usd;
  };
}
