import { hash } from 'node:crypto';
import type { BudgetAnswer, ListedPause } from '../../alerts/answers.js';
import { ATTR } from '../../conventions.js';
import { warnOnce } from '../safely.js';
import type { Scope, Verdict } from '../scope.js';
import { callCollector, serviceName } from './connection.js';

/** How old an answer may be before the next model call starts a poll, which it does not wait for. */
const POLL_INTERVAL_MS = 1000;
/** After this long without a poll, a model call waits for one: a pause may have begun or ended since. */
const STALE_AFTER_MS = 3000;
const TIMEOUT_MS = 1000;

/** What the wrappers throw in place of a model call that the collector has paused. */
export class AgentPausedError extends Error {
  override readonly name = 'AgentPausedError';
  readonly reason: string | undefined;

  constructor({ reason }: Verdict) {
    super(`The collector has paused this agent: ${reason}.`);
    this.reason = reason;
  }
}

function serviceOf({ span }: Scope): string {
  const { resource } = span as { resource?: { attributes: Record<string, unknown> } };
  return String(resource?.attributes[ATTR.service] ?? serviceName());
}

function concerns({ scope, id }: ListedPause, { run, agent, span }: Scope): boolean {
  if (scope === 'agent') return id === agent || id === run.outermostAgent;
  const ownIds = scope === 'session' ? [run.session] : [run.id, span.spanContext().traceId];
  return ownIds.some((own) => own !== undefined && hash('sha256', own, 'hex') === id);
}

let pauses: readonly ListedPause[] = [];
let polledAt = Number.NEGATIVE_INFINITY;
let polling: Promise<void> | undefined;
let reachable = true;

async function poll(service: string): Promise<void> {
  try {
    const response = await callCollector({
      path: `/budget?${new URLSearchParams({ service })}`,
      timeoutMs: TIMEOUT_MS,
    });
    const body = await response.text();
    if (!response.ok) throw new Error(`status ${response.status}`);
    pauses = (JSON.parse(body) as BudgetAnswer).pauses.map(({ scope, id, reason }) => ({ scope, id, reason }));
    reachable = true;
  } catch (error) {
    pauses = [];
    reachable = false;
    warnOnce(`GET /budget failed (${(error as Error).message}). The agent carries on without its budget.`);
  } finally {
    polledAt = performance.now();
    polling = undefined;
  }
}

/**
 * Why the next model call is refused, if it is. One poll serves the whole process, and model calls drive it, so an
 * idle agent sends nothing and no timer outlives its work.
 */
export async function findPause(scope: Scope): Promise<Verdict | undefined> {
  const age = performance.now() - polledAt;
  if (age >= POLL_INTERVAL_MS) polling ??= poll(serviceOf(scope));
  if (age >= STALE_AFTER_MS && reachable) await polling;
  const pause = pauses.find((listed) => concerns(listed, scope));
  return pause && { policy: 'budget', reason: pause.reason };
}
