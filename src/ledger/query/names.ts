// The values that filters can take.
import { MAX_NAMES } from '../../actions/action.js';
import { labelColumn } from '../columns.js';
import type { Context } from '../context.js';
import type { Ledger } from '../ledger.js';
import { ask, type Clause, Conditions, sql } from './conditions.js';
import { scoreRows } from './scores.js';
import { actionSums } from './sums.js';

const OF_ACTIONS = ['service', 'agent', 'tool', 'model'];

export const listNames =
  ({ store, labels }: Context): Ledger['names'] =>
  (filter = {}) =>
    store.query({ tables: ['runs', 'actions'] }, async (reader) => {
      const conditions = new Conditions(filter, labels);
      async function valuesOf(column: string, rows: Clause): Promise<string[]> {
        const found = await ask<{ name: string }>(
          reader,
          sql`SELECT DISTINCT ${column} AS name FROM ${rows} AND ${column} IS NOT NULL ORDER BY 1 LIMIT ${String(MAX_NAMES)}`,
        );
        return found.map(({ name }) => name);
      }
      const actions = sql`${await actionSums(reader, conditions, OF_ACTIONS)} a WHERE ${await conditions.countedActions(reader)}`;
      const runs = sql`${await reader.runs(conditions.runScope)} r WHERE ${conditions.listedRuns}`;
      const names: Record<string, string[]> = {};
      for (const column of OF_ACTIONS) names[column] = await valuesOf(column, actions);
      for (const label of labels) names[`label.${label}`] = await valuesOf(labelColumn(label), runs);
      names.score = await valuesOf('score_name', sql`${await scoreRows(reader, conditions, [])} s WHERE TRUE`);
      return names;
    });
