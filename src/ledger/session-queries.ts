import type { Session } from '../actions/action.js';
import { SessionSum } from '../actions/session.js';
import { cursorOf, findRuns, isBeyond, limitOf, runMatches } from './find-runs.js';
import type { Filter, Ledger, Paging } from './ledger.js';
import { withSentences } from './run-queries.js';
import { newestFirst, runsNamed, type StoredRun } from './run-rows.js';
import type { Store } from './store.js';

const MAX_LISTED_RUNS = 1000;
const RUNS_WITH_SENTENCES = 50;
/** With more sessions than this waiting, a scan of the newest runs meets a page of them sooner than reading them all. */
const FEW_WAITING = 500;

interface Listed {
  readonly session: Session;
  /** Its newest runs that match, newest first. */
  readonly newest: StoredRun[];
}

async function describe({ database, storage }: Store, ids: readonly string[], filter: Filter, keep: number) {
  const sessions = new Map(ids.map((id) => [id, { sum: new SessionSum(), newest: [] as StoredRun[] }]));
  const trim = (runs: StoredRun[]): StoredRun[] => runs.sort(newestFirst).slice(0, keep);
  for await (const slice of runsNamed(database, ids)) {
    for (const stored of slice) {
      const session = sessions.get(stored.run.session_id as string);
      if (!session) continue;
      session.sum.add(stored.run);
      if (runMatches(filter, stored.run) && session.newest.push(stored) > 2 * keep)
        session.newest = trim(session.newest);
    }
  }
  return [...sessions].flatMap(([id, { sum, newest }]): Listed[] => {
    const session = sum.describe(id, storage.final_steps);
    return session && newest.length > 0 ? [{ session, newest: trim(newest) }] : [];
  });
}

const latestOf = ({ newest }: Listed): StoredRun => newest[0] as StoredRun;

/** Sessions that may match, roughly the most recently active first. */
async function* candidates(store: Store, query: Filter & Paging & { waiting?: boolean }, limit: number) {
  if (query.waiting) {
    const text = 'SELECT session_id FROM waiting LIMIT ?';
    const rows = await store.database.all<{ session_id: string }>(text, [FEW_WAITING + 1]);
    if (rows.length <= FEW_WAITING) {
      yield rows.map((row) => row.session_id);
      return;
    }
  }
  const seen = new Set<string>();
  for await (const slice of findRuns(store, query, limit + 1, true)) {
    yield slice.map(({ run }) => run.session_id as string).filter((id) => seen.size < seen.add(id).size);
  }
}

export function sessionQueries(store: Store): Pick<Ledger, 'sessions' | 'session'> {
  return {
    async sessions(query = {}) {
      const limit = limitOf(query.limit);
      const isOnThisPage = isBeyond(query.cursor);
      const found: Listed[] = [];
      for await (const ids of candidates(store, query, limit)) {
        // A session is listed at its newest matching run, which may lie on an earlier page.
        for (const listed of ids.length > 0 ? await describe(store, ids, query, 1) : []) {
          const waits = listed.session.waiting !== undefined;
          if ((query.waiting ?? waits) === waits && isOnThisPage(latestOf(listed))) found.push(listed);
        }
        if (found.length > limit) break;
      }
      const page = found.sort((left, right) => newestFirst(latestOf(left), latestOf(right))).slice(0, limit);
      const last = found.length > limit ? page.at(-1) : undefined;
      return { sessions: page.map(({ session }) => session), next: last ? cursorOf(latestOf(last)) : null };
    },

    async session(id) {
      const [listed] = await describe(store, [id], {}, MAX_LISTED_RUNS);
      if (!listed) return undefined;
      const { session, newest } = listed;
      const told = await withSentences(store, newest.slice(0, RUNS_WITH_SENTENCES));
      return { ...session, runs: told.concat(newest.slice(RUNS_WITH_SENTENCES).map(({ run }) => run)).reverse() };
    },
  };
}
