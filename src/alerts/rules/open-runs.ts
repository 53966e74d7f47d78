// What the built-in alerts remember of runs that arrive in pieces. It only makes them early: what is forgotten, or was
// seen by another collector, is found when the run is assembled whole.
import type { Action } from '../../actions/action.js';

/** A repeat is counted while fewer distinct calls than this lie between it and the one before. */
const RECENT_CALLS = 128;
/** At least this many runs are remembered, and at most twice as many. */
const RUNS_PER_GENERATION = 8192;

export interface OpenRun {
  /** The hashes of its distinct calls, the most recent last, and how often each was made. */
  readonly hashes: number[];
  readonly counts: number[];
  lastBlock: Pick<Action, 'policy' | 'time'> | undefined;
}

/** What one change adds to a run. It is applied only once the change is committed. */
export interface RunUpdate {
  readonly runId: string;
  readonly replaces: boolean;
  /** By hash, how often each call has been made by now. */
  readonly counts?: ReadonlyMap<number, number>;
  readonly lastBlock?: Action;
}

export interface OpenRuns {
  get(runId: string): OpenRun | undefined;
  apply(update: RunUpdate): void;
}

export const countOf = (run: OpenRun | undefined, hash: number): number => {
  const index = run ? run.hashes.indexOf(hash) : -1;
  return index < 0 ? 0 : (run?.counts[index] as number);
};

function noteCall({ hashes, counts }: OpenRun, hash: number, count: number): void {
  const index = hashes.indexOf(hash);
  if (index >= 0 || hashes.length === RECENT_CALLS) {
    hashes.splice(Math.max(index, 0), 1);
    counts.splice(Math.max(index, 0), 1);
  }
  hashes.push(hash);
  counts.push(count);
}

export function createOpenRuns(): OpenRuns {
  let recent = new Map<string, OpenRun>();
  let older = new Map<string, OpenRun>();

  function touch(runId: string): OpenRun {
    const known = recent.get(runId);
    if (known) return known;
    const run = older.get(runId) ?? { hashes: [], counts: [], lastBlock: undefined };
    if (recent.size === RUNS_PER_GENERATION) [older, recent] = [recent, new Map()];
    recent.set(runId, run);
    return run;
  }

  return {
    get: (runId) => recent.get(runId) ?? older.get(runId),
    apply({ runId, replaces, counts, lastBlock }) {
      if (replaces) {
        recent.delete(runId);
        older.delete(runId);
      }
      if (!counts && !lastBlock) return;
      const run = touch(runId);
      counts?.forEach((count, hash) => {
        noteCall(run, hash, count);
      });
      if (lastBlock) run.lastBlock = { policy: lastBlock.policy, time: lastBlock.time };
    },
  };
}
