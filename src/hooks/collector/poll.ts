// One poll of `GET /budget` tells the whole process what is paused, and whose content an admin has asked for.
import { hash } from 'node:crypto';
import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import { ATTR } from '../../conventions.js';
import type { BudgetAnswer, ListedTarget } from '../../net/budget-protocol.js';
import { warnOnce } from '../safely.js';
import type { Scope } from '../scope.js';
import { inheritedValue } from '../sdk/ancestors.js';
import { callCollector, serviceName } from './connection.js';

const POLL_INTERVAL_MS = 1000;
/** Polling stops when no step has needed it for this long. */
const IDLE_AFTER_MS = 300_000;
const TIMEOUT_MS = 1000;
const USER_KEYS = [ATTR.user, 'enduser.id'];

export interface Answer extends BudgetAnswer {
  /** By this machine's clock. */
  readonly askedAt: number;
}

/** Stands in while the collector gives none: nothing is paused, and nothing captured. */
export const NO_ANSWER: Answer = { paused: false, pauses: [], askedAt: 0 };

let latest = NO_ANSWER;
/** While polling goes on: its first round. */
let firstPoll: Promise<void> | undefined;
let lastNeededAt = 0;

function serviceOf({ span }: Scope): string {
  const { resource } = span as { resource?: { attributes: Record<string, unknown> } };
  return String(resource?.attributes[ATTR.service] ?? serviceName());
}

async function ask(query: Record<string, string>): Promise<Answer> {
  try {
    const askedAt = Date.now();
    const path = `/budget?${new URLSearchParams(query)}`;
    const response = await callCollector({ path, timeoutMs: TIMEOUT_MS });
    const body = await response.text();
    if (!response.ok) throw new Error(`status ${response.status}`);
    const { pauses, captures = [], ...answer } = JSON.parse(body) as BudgetAnswer;
    // Copying throws for an answer of another shape here, rather than in the agent's call.
    const copy = <Item>(item: Item): Item => ({ ...item });
    return { ...answer, pauses: pauses.map(copy), captures: captures.map(copy), askedAt };
  } catch (error) {
    warnOnce(`GET /budget failed (${(error as Error).message}). The agent carries on, neither paused nor captured.`);
    return NO_ANSWER;
  }
}

async function poll(service: string): Promise<void> {
  latest = await ask({ service });
  if (performance.now() - lastNeededAt > IDLE_AFTER_MS) firstPoll = undefined;
  else setTimeout(poll, POLL_INTERVAL_MS, service).unref();
}

/** Starts polling, or keeps it going. Only its first round is waited for. */
export function keepPolling(scope: Scope): Promise<void> {
  lastNeededAt = performance.now();
  // Timers keep their context, and polling belongs to no run.
  firstPoll ??= context.with(ROOT_CONTEXT, poll, undefined, serviceOf(scope));
  return firstPoll;
}

export const latestAnswer = (): Answer => latest;

/** For subjects that the polled lists do not settle, such as a user whose id is redacted. */
export const askAbout = (scope: Scope, subjects: Readonly<Record<string, string>>): Promise<Answer> =>
  context.with(ROOT_CONTEXT, ask, undefined, { service: serviceOf(scope), ...subjects, list: 'false' });

/** Whom a step is made for, by the collector's names for the scopes. */
export function subjectsOfStep({ run, agent, span }: Scope): Record<string, string> {
  const subjects = [
    ['agent', agent],
    ['session', run.session],
    ['run', run.id ?? span.spanContext().traceId],
    ['user', run.user ?? inheritedValue(span, USER_KEYS)],
    ...Object.entries(latest.labels ?? {}).map(([name, keys]) => [`label.${name}`, inheritedValue(span, keys)]),
  ];
  return Object.fromEntries(subjects.filter(([, id]) => id !== undefined));
}

/** The listed pauses or captures that name one of the step's subjects. */
export function naming<Listed extends ListedTarget>(list: readonly Listed[], step: Scope): Listed[] {
  const subjects = subjectsOfStep(step);
  const digests = new Map(Object.entries(subjects).map(([scope, id]) => [scope, hash('sha256', id, 'hex')]));
  const traceDigest = hash('sha256', step.span.spanContext().traceId, 'hex');
  return list.filter(({ scope, id }) =>
    scope === 'agent'
      ? id === subjects.agent || id === step.run.outermostAgent
      : id === digests.get(scope) || (scope === 'run' && id === traceDigest),
  );
}
