// Model calls in memory, to be found by their response id.
import { HashChains, NONE } from '../actions/hash-chains.js';
import { SLACK_MS } from '../actions/merge.js';

/** A call's numbers: the hash of its service and response id, that of its trace, its start and its end. */
export const CALL = { response: 0, trace: 1, start: 2, end: 3, size: 4 } as const;
/** A mock server repeats one id for ever, so only the latest calls with it are looked at. */
const MAX_WITH_ONE_ID = 256;

export class CallTable {
  private readonly numbers: number[] = [];
  /** For each call, the label that it was added with. */
  private readonly labels: number[] = [];
  private readonly chains = new HashChains();

  get size(): number {
    return this.labels.length;
  }

  clear(expected: number): void {
    this.numbers.length = this.labels.length = 0;
    this.chains.reset(expected);
  }

  add(label: number, calls: readonly number[]): void {
    for (let at = 0; at < calls.length; at += CALL.size) {
      this.chains.add((calls[at + CALL.response] as number) | 0, this.labels.push(label) - 1);
    }
    for (const number of calls) this.numbers.push(number);
  }

  /** For each of the calls that is here too, under a label that `counts`, gives `found` its place and the trace here. */
  match(
    calls: readonly number[],
    counts: (label: number) => boolean,
    found: (at: number, trace: number) => void,
  ): void {
    const { numbers, chains } = this;
    for (let at = 0; at < calls.length; at += CALL.size) {
      const response = calls[at + CALL.response] as number;
      let left = MAX_WITH_ONE_ID;
      for (let place = chains.first(response | 0); place !== NONE && left > 0; place = chains.next(place)) {
        const other = place * CALL.size;
        if (numbers[other + CALL.response] !== response) continue;
        left--;
        if (!counts(this.labels[place] as number)) continue;
        const start = Math.max(calls[at + CALL.start] as number, numbers[other + CALL.start] as number);
        const end = Math.min(calls[at + CALL.end] as number, numbers[other + CALL.end] as number);
        if (start <= end + SLACK_MS) found(at, numbers[other + CALL.trace] as number);
      }
    }
  }
}
