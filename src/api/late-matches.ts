// A later span can give an action its agent, user or label, and so make it match a filter that a stream has passed.
import type { Feed, FeedQuery, Queries } from '../ledger/ledger.js';

/** For each stream. An action that is older than so many which were sent is given up. */
const MAX_REMEMBERED = 10_000;
const UNCHANGING = ['after', 'kind', 'service', 'since', 'until'];

const canMatchLate = ({ labels = {}, ...query }: FeedQuery): boolean =>
  Object.keys(labels).length > 0 ||
  Object.entries(query).some(([name, value]) => value !== undefined && !UNCHANGING.includes(name));

/**
 * Gives a function to call with each page of the feed and the position before it. That yields the earlier actions which
 * have come to match, each once, at that position.
 */
export async function watchLateMatches(queries: Pick<Queries, 'feed'>, query: FeedQuery, isResumed: boolean) {
  const isNeeded = canMatchLate(query);
  const sent = new Set<number>();
  let floor = isResumed ? Math.max(query.after - MAX_REMEMBERED, 0) : query.after;

  function remember(entries: Feed['entries']): void {
    for (const { seq } of entries) sent.add(seq);
    for (const oldest of sent) {
      if (sent.size <= MAX_REMEMBERED) return;
      sent.delete(oldest);
      floor = Math.max(floor, oldest);
    }
  }

  async function* unsentUpTo(last: number, revised?: FeedQuery['revised']): AsyncGenerator<Feed['entries']> {
    for (let after = floor, more = isNeeded; more && after < last; ) {
      const found = await queries.feed({ ...query, after, revised });
      yield found.entries.filter(({ seq }) => seq > floor && seq <= last && !sent.has(seq));
      ({ next: after, more } = found);
    }
  }

  // What matches by now is taken to have been sent on the earlier connection.
  for await (const entries of unsentUpTo(query.after)) remember(entries);

  return async function* lateMatches(from: number, page: Feed): AsyncGenerator<Feed> {
    if (!isNeeded || page.next <= from) return;
    for await (const late of unsentUpTo(from, { from, to: page.next })) {
      remember(late);
      if (late.length > 0) yield { entries: late.map(({ action }) => ({ seq: from, action })), next: from, more: true };
    }
    remember(page.entries);
  };
}
