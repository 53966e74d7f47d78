import { useNow } from '../data/use-now.js';
import { dayAndClock, period } from '../format.js';

export const WaitingSince = ({ since }: { since: number }) => (
  <>
    {period(Math.max(0, useNow() - since))} <span class="soft small since">{dayAndClock(since)}</span>
  </>
);
