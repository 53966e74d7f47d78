// Actions in the order in which they were counted, from any point: for export, the live stream and the action log.
import { labelAttributes } from '../../config/labels.js';
import { labelColumn, type StoredRow, toAction } from '../columns.js';
import type { Context } from '../context.js';
import type { Ledger } from '../ledger.js';
import { allOf, ask, Conditions, clause, sql } from './conditions.js';
import { limitOf } from './pages.js';

const DEFAULT_LIMIT = 1000;

/** Many senders set neither of these, and a sender that does puts them on the resource. */
const BUILT_IN_LABELS = Object.keys(labelAttributes({}));

const mayLearnMore = (row: StoredRow, labels: readonly string[]): boolean =>
  row.awaits_parent === 1 &&
  (row.agent === null || labels.some((name) => row[labelColumn(name)] === null && !BUILT_IN_LABELS.includes(name)));

export const feed =
  ({ store, labels, now }: Context): Ledger['feed'] =>
  async ({ after, kind, revised, settleMs = 0, limit: wanted = DEFAULT_LIMIT, ...filter }) => {
    const limit = limitOf(wanted);
    const conditions = new Conditions(filter, labels);
    const newest = await store.lastSeq();
    if (after >= newest) return { entries: [], next: newest, more: false };
    const tables =
      (revised ?? filter.escalated ?? filter.score ?? filter.pattern) === undefined
        ? (['actions'] as const)
        : (['actions', 'runs'] as const);
    // A revision is numbered like an action, and its rows are written then.
    const afterSeq = revised?.from ?? after;
    return store.query({ tables, afterSeq: after }, async (reader) => {
      const actions = await reader.actions({ ...conditions.actionScope, afterSeq });
      const where = allOf(
        clause('seq > ? AND seq <= ?', after, revised?.from ?? reader.lastSeq),
        revised &&
          sql`run_key IN (SELECT run_key FROM ${await reader.runs({ afterSeq })} r
            WHERE ${clause('revision > ? AND revision <= ?', revised.from, revised.to)})`,
        kind && clause('kind = ?', kind),
        await conditions.listedActions(reader),
      );
      const rows = await ask<StoredRow>(
        reader,
        sql`SELECT * FROM ${actions} a WHERE ${where} ORDER BY seq LIMIT ${String(limit + 1)}`,
      );
      const young =
        settleMs > 0
          ? rows.findIndex((row) => mayLearnMore(row, labels) && (row.received_at as number) > now() - settleMs)
          : -1;
      const count = Math.min(limit, young < 0 ? rows.length : young);
      const stop = rows[count]?.seq as number | undefined;
      const entries = rows.slice(0, count).map((row) => ({ seq: row.seq as number, action: toAction(row) }));
      return {
        entries,
        next: stop === undefined ? reader.lastSeq : stop - 1,
        more: stop !== undefined && count !== young,
      };
    });
  };
