import { hash } from 'node:crypto';
import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import { ATTR } from '../../conventions.js';
import type { BudgetAnswer, ListedPause, PauseReason } from '../../net/budget-protocol.js';
import { warnOnce } from '../safely.js';
import type { Scope, Verdict } from '../scope.js';
import { inheritedValue } from '../sdk/ancestors.js';
import { callCollector, serviceName } from './connection.js';

const POLL_INTERVAL_MS = 1000;
/** Polling stops when no guarded call has been made for this long. */
const IDLE_AFTER_MS = 300_000;
const TIMEOUT_MS = 1000;
const USER_KEYS = [ATTR.user, 'enduser.id'];
const NOTHING_PAUSED: BudgetAnswer = { paused: false, pauses: [] };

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

/** Whom the call is made for, by the collector's names for the scopes. */
function subjectsOfCall({ run, agent, span }: Scope, { labels = {} }: BudgetAnswer): Map<string, string> {
  const subjects = [
    ['agent', agent],
    ['session', run.session],
    ['run', run.id ?? span.spanContext().traceId],
    ['user', run.user ?? inheritedValue(span, USER_KEYS)],
    ...Object.entries(labels).map(([name, keys]) => [`label.${name}`, inheritedValue(span, keys)]),
  ];
  return new Map(subjects.filter((subject): subject is [string, string] => subject[1] !== undefined));
}

function findListed(pauses: readonly ListedPause[], subjects: Map<string, string>, { run, span }: Scope) {
  const digests = new Map([...subjects].map(([scope, id]) => [scope, hash('sha256', id, 'hex')]));
  const traceDigest = hash('sha256', span.spanContext().traceId, 'hex');
  return pauses.find(({ scope, id }) =>
    scope === 'agent'
      ? id === subjects.get(scope) || id === run.outermostAgent
      : id === digests.get(scope) || (scope === 'run' && id === traceDigest),
  );
}

let polled = NOTHING_PAUSED;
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
    return { ...answer, pauses: answer.pauses.map((pause) => ({ ...pause })) };
  } catch (error) {
    warnOnce(`GET /budget failed (${(error as Error).message}). The agent carries on without its budget.`);
    return NOTHING_PAUSED;
  }
}

async function poll(service: string): Promise<void> {
  polled = await ask({ service });
  if (performance.now() - lastAskedAt > IDLE_AFTER_MS) firstPoll = undefined;
  else setTimeout(poll, POLL_INTERVAL_MS, service).unref();
}

/** The list does not settle it when it is truncated, or holds a redacted id such as a user's e-mail address. */
async function findUnlisted(subjects: Map<string, string>, scope: Scope): Promise<PauseReason | undefined> {
  if (!polled.truncated && !polled.pauses.some(({ redacted }) => redacted)) return undefined;
  const query = { service: serviceOf(scope), ...Object.fromEntries(subjects), list: 'false' };
  const { paused, reason = 'budget_exceeded' } = await context.with(ROOT_CONTEXT, ask, undefined, query);
  return paused ? reason : undefined;
}

/** Why the next model call is refused, if it is. One poll serves the whole process, and only its first is waited for. */
export async function findPause(scope: Scope): Promise<Verdict | undefined> {
  lastAskedAt = performance.now();
  // Timers keep their context, and polling belongs to no run.
  firstPoll ??= context.with(ROOT_CONTEXT, poll, undefined, serviceOf(scope));
  await firstPoll;
  if (polled.pauses.length === 0) return undefined;
  const subjects = subjectsOfCall(scope, polled);
  const reason = findListed(polled.pauses, subjects, scope)?.reason ?? (await findUnlisted(subjects, scope));
  return reason && { policy: 'budget', reason };
}
