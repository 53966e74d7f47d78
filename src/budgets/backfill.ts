// Spend is recorded only in the windows that budgets use. A new window gets its earlier spend from the ledger's actions.
import { labelOfScope } from '../conventions.js';
import { labelColumn } from '../ledger/columns.js';
import type { Ledger } from '../ledger/ledger.js';
import { expiryOf, sliceMsOf, type Window } from './spend.js';
import { raiseSpend, type SpendRow } from './tables.js';

/** Bounds the rows that one query gives. */
const SLICES_AT_ONCE = 24;
/** Actions are found by their start, and count from their end. */
const LONGEST_CALL_MS = 86_400_000;

/** These say in SQL what spend.ts says of an action. */
const AGENT = 'COALESCE(agent, service)';
const END = 'LEAST(time + COALESCE(duration_ms, 0), received_at)';
const SUBJECTS: Readonly<Record<string, string>> = {
  agent: AGENT,
  session: 'COALESCE(run_session_id, session_id)',
  user: 'user_id',
  run: 'COALESCE(run_id, trace_id)',
};

type Found = Pick<SpendRow, 'subject' | 'service' | 'agent' | 'usd' | 'tokens'> & { readonly slice: number };

function findSpend(ledger: Pick<Ledger, 'read'>, { scope, window_ms }: Window, from: number, to: number) {
  const subject = SUBJECTS[scope] ?? labelColumn(labelOfScope(scope) as string);
  const since = from - LONGEST_CALL_MS;
  return ledger.read(['actions'], async ({ reader }) =>
    reader.all<Found>(
      `SELECT ${subject} AS subject, service, ${AGENT} AS agent, FLOOR(${END} / ${sliceMsOf(window_ms)}) AS slice,
        COALESCE(SUM(cost_usd), 0) AS usd, SUM(COALESCE(input_tokens, 0) + COALESCE(output_tokens, 0)) AS tokens
      FROM ${await reader.actions({ since })} a
      WHERE kind = 'model_call' AND time >= ? AND ${END} >= ? AND ${END} < ? AND ${subject} IS NOT NULL
      GROUP BY 1, 2, 3, 4`,
      [since, from, to],
    ),
  );
}

/** It is safe twice. Nothing should be committed meanwhile, since a call that is counted live could be overwritten. */
export async function backfillSpend(ledger: Pick<Ledger, 'read' | 'database'>, window: Window, now: number) {
  const { scope, window_ms } = window;
  const sliceMs = sliceMsOf(window_ms);
  const step = SLICES_AT_ONCE * sliceMs;
  for (let from = Math.floor((now - window_ms) / sliceMs) * sliceMs; from <= now; from += step) {
    const rows = (await findSpend(ledger, window, from, from + step))
      .filter(({ usd, tokens }) => usd > 0 || tokens > 0)
      .map(({ slice, ...spent }) => ({ ...spent, scope, window_ms, expires_at: expiryOf(slice * sliceMs, window_ms) }));
    await ledger.database.transaction((sql) => raiseSpend(sql, rows));
  }
}
