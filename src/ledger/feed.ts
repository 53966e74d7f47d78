// Actions in the order of their arrival, from any point: for export, the live stream and the action log.
import type { Node } from '../actions/tree.js';
import { actionMatches, limitOf } from './find-runs.js';
import type { Feed, Ledger } from './ledger.js';
import { lastPeriod } from './periods.js';
import { seqOfAction } from './rewrite.js';
import type { Store } from './store.js';

const PIECES_AT_ONCE = 200;
const DEFAULT_LIMIT = 1000;

interface PieceHead {
  readonly seq: number;
  readonly trace: number;
  readonly received_at: number;
}

export function feedQueries({ database, dossiers, now }: Store): Pick<Ledger, 'feed' | 'head'> {
  const head = async (): Promise<number> => ((await lastPeriod(database))?.next_seq ?? 1) - 1;

  return {
    head,
    async feed(query) {
      const { after, settleMs = 0 } = query;
      const limit = limitOf(query.limit ?? DEFAULT_LIMIT);
      const newest = await head();
      if (after >= newest) return { entries: [], next: newest, more: false };
      // A page can end within a piece, so the piece that holds `after` is read again.
      const pieces = await database.all<PieceHead>(
        `SELECT seq, trace, received_at FROM pieces
        WHERE seq >= COALESCE((SELECT MAX(seq) FROM pieces WHERE seq <= ?), 0) AND seq <= ? ORDER BY seq LIMIT ?`,
        [after + 1, newest, PIECES_AT_ONCE + 1],
      );
      const end = pieces[PIECES_AT_ONCE]?.seq ?? newest + 1;
      const loaded = await dossiers.load(database, [
        ...new Set(pieces.slice(0, PIECES_AT_ONCE).map(({ trace }) => trace)),
      ]);
      const youngFrom = (settleMs > 0 && pieces.find((piece) => piece.received_at > now() - settleMs)?.seq) || end;

      const entries: Feed['entries'][number][] = [];
      let stop = end;
      for (const { runs } of new Set(loaded.values())) {
        for (const { run, actions, speakers } of runs) {
          for (const [index, action] of actions.entries()) {
            const seq = seqOfAction(speakers[index] as Node);
            if (seq <= after || seq >= end) continue;
            if (seq >= youngFrom && action.agent === undefined) stop = Math.min(stop, seq);
            if ((query.kind ?? action.kind) === action.kind && actionMatches(query, action, run))
              entries.push({ seq, action });
          }
        }
      }
      const ready = entries.filter(({ seq }) => seq < stop).sort((left, right) => left.seq - right.seq);
      const beyond = ready[limit];
      if (beyond) return { entries: ready.slice(0, limit), next: beyond.seq - 1, more: true };
      return { entries: ready, next: stop - 1, more: stop === end && end <= newest };
    },
  };
}
