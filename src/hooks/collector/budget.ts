import { hash } from 'node:crypto';
import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import { ATTR } from '../../conventions.js';
import type { BudgetAnswer, ListedPause } from '../../net/budget-protocol.js';
import { warnOnce } from '../safely.js';
import type { Scope, Verdict } from '../scope.js';
import { callCollector, serviceName } from './connection.js';

const POLL_INTERVAL_MS = 1000;
/** Polling stops when no guarded call has been made for this long. */
const IDLE_AFTER_MS = 300_000;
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
/** While polling goes on: its first round. */
let firstPoll: Promise<void> | undefined;
let lastAskedAt = 0;

async function ask(query: Record<string, string>): Promise<BudgetAnswer> {
  try {
    const path = `/budget?${new URLSearchParams(query)}`;
    const response = await callCollector({ path, timeoutMs: TIMEOUT_MS });
    const body = await response.text();
    if (!response.ok) throw new Error(`status ${response.status}`);
    const answer = JSON.parse(body) as BudgetAnswer;
    return { paused: answer.paused, pauses: answer.pauses.map((pause) => ({ ...pause })) };
  } catch (error) {
    warnOnce(`GET /budget failed (${(error as Error).message}). The agent carries on without its budget.`);
    return { paused: false, pauses: [] };
  }
}

async function poll(service: string): Promise<void> {
  ({ pauses } = await ask({ service }));
  if (performance.now() - lastAskedAt > IDLE_AFTER_MS) firstPoll = undefined;
  else setTimeout(poll, POLL_INTERVAL_MS, service).unref();
}

/** Only the collector can tell whose a redacted id is, such as a session's that was an e-mail address. */
async function findRedacted(scope: Scope): Promise<ListedPause | undefined> {
  const pause = pauses.find(({ redacted }) => redacted);
  if (!pause) return undefined;
  const query = { service: serviceOf(scope), session: scope.run.session ?? '', run: scope.run.id ?? '' };
  return (await context.with(ROOT_CONTEXT, ask, undefined, query)).paused ? pause : undefined;
}

/** Why the next model call is refused, if it is. One poll serves the whole process, and only its first is waited for. */
export async function findPause(scope: Scope): Promise<Verdict | undefined> {
  lastAskedAt = performance.now();
  // Timers keep their context, and polling belongs to no run.
  firstPoll ??= context.with(ROOT_CONTEXT, poll, undefined, serviceOf(scope));
  await firstPoll;
  const pause = pauses.find((listed) => concerns(listed, scope)) ?? (await findRedacted(scope));
  return pause && { policy: 'budget', reason: pause.reason };
}
