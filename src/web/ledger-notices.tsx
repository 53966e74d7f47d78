// Why the record may be incomplete.
import type { Status } from '../api/answers.js';
import { capitalised, dayAndClock } from './format.js';

export function LedgerNotices({ problem, capped_at }: Status['ledger']) {
  return (
    <>
      {problem && (
        <p class="banner" role="alert">
          {capitalised(problem)}.
        </p>
      )}
      {capped_at !== undefined && (
        <p class="banner" role="status">
          The record begins at {dayAndClock(capped_at)}: older runs were dropped for <code>storage.max_size</code>.
        </p>
      )}
    </>
  );
}
