// How the subject of a pause or a capture is matched, and named to agents.
import { hash } from 'node:crypto';
import type { Ledger } from '../ledger/ledger.js';
import type { ListedTarget, Subjects } from '../net/budget-protocol.js';
import type { Target } from './budget.js';

/** The keyed hashes that the boundary puts in place of personal data, and of an id that is prose. */
const STAND_IN = /\[(?:HASH|REMOVED):/;

export const asListed = ({ scope, id }: Target): ListedTarget => ({
  scope,
  id: scope === 'agent' ? id : hash('sha256', id),
  redacted: (scope !== 'agent' && STAND_IN.test(id)) || undefined,
});

export const holds = ({ scope, id, service }: Target, query: Subjects): boolean =>
  query[scope] === id && (service === undefined || query.service === undefined || service === query.service);

/** A person may name a run by any of its ids; its agent knows only one. */
export async function asKnown(ledger: Pick<Ledger, 'run'>, target: Target): Promise<Target> {
  const run = target.scope === 'run' ? await ledger.run(target.id) : undefined;
  return run ? { ...target, id: run.invocation_id ?? run.trace_id } : target;
}
