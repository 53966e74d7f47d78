// The ledger as a reader of only some services sees it. Every query takes its tables from here.
import type { Context } from '../context.js';
import type { Reader } from '../store.js';
import { literal } from './score-filter.js';

function readerWithin(reader: Reader, services: readonly string[]): Reader {
  const only = (table: string): string =>
    `(SELECT * FROM ${table} unlimited WHERE service IN (${services.map(literal).join()}))`;
  const { rollUp } = reader;
  return {
    ...reader,
    runs: async (scope) => only(await reader.runs(scope)),
    actions: async (scope) => only(await reader.actions(scope)),
    rollUp:
      rollUp &&
      ((scope, select) => {
        const { rolledUp, rest } = rollUp(scope, select);
        return { rolledUp: rolledUp && only(rolledUp), rest: only(rest) };
      }),
    split(scope, columns) {
      const halves = reader.split?.(scope, [...columns, 'service']);
      return halves && [readerWithin(halves[0], services), readerWithin(halves[1], services)];
    },
  };
}

export function within(context: Context, services: readonly string[]): Context {
  const { store } = context;
  const query: typeof store.query = (needs, work) =>
    store.query(needs, (reader) => work(readerWithin(reader, services)));
  return { ...context, services, store: { ...store, query } };
}
