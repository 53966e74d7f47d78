import type { Session } from '../actions/action.js';
import { describeSession } from '../actions/session.js';
import { cursorOf, findRuns, limitOf, runMatches } from './find-runs.js';
import type { Ledger } from './ledger.js';
import { newestFirst, runsOfSessions, type StoredRun } from './run-rows.js';
import type { Store } from './store.js';

const MAX_LISTED_RUNS = 1000;

export function sessionQueries(store: Store): Pick<Ledger, 'sessions' | 'session'> {
  const { database, storage } = store;
  const describe = (id: string, stored: readonly StoredRun[]): Session =>
    describeSession(
      id,
      stored.map(({ run }) => run),
      storage.final_steps,
    );

  async function onlyWaiting(ids: readonly string[]): Promise<string[]> {
    const rows = await database.all<{ session_id: string }>('SELECT session_id FROM waiting WHERE session_id IN (?)', [
      ids,
    ]);
    return rows.map((row) => row.session_id);
  }

  return {
    async sessions(query = {}) {
      const limit = limitOf(query.limit);
      const seen = new Set<string>();
      const found: { session: Session; latest: StoredRun }[] = [];
      for await (const slice of findRuns(store, query, limit + 1, true)) {
        const unseen = slice.map(({ run }) => run.session_id as string).filter((id) => seen.size < seen.add(id).size);
        const ids = query.waiting && unseen.length > 0 ? await onlyWaiting(unseen) : unseen;
        if (ids.length === 0) continue;
        const inSlice = new Set(slice.map(({ seq }) => seq));
        for (const [id, stored] of await runsOfSessions(database, ids)) {
          // A session is listed at its newest matching run, which may lie on an earlier page.
          const latest = stored.toSorted(newestFirst).find(({ run }) => runMatches(query, run));
          if (!latest || !inSlice.has(latest.seq)) continue;
          const session = describe(id, stored);
          if (query.waiting !== false || !session.waiting) found.push({ session, latest });
        }
        if (found.length > limit) break;
      }
      const page = found.sort((left, right) => newestFirst(left.latest, right.latest)).slice(0, limit);
      const last = found.length > limit ? page.at(-1) : undefined;
      return { sessions: page.map(({ session }) => session), next: last ? cursorOf(last.latest) : null };
    },

    async session(id) {
      const stored = (await runsOfSessions(database, [id])).get(id) ?? [];
      if (stored.length === 0) return undefined;
      return { ...describe(id, stored), runs: stored.slice(-MAX_LISTED_RUNS).map(({ run }) => run) };
    },
  };
}
