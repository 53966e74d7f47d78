// One poll of `GET /budget` tells the whole process what is paused, and whose content an admin has asked for.
import { hash } from 'node:crypto';
import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import { ATTR } from '../../conventions.js';
import type { BudgetAnswer, ListedTarget, Subjects } from '../../net/budget-protocol.js';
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
export function askAbout(scope: Scope, subjects: Subjects): Promise<Answer> {
  const named = Object.fromEntries(Object.entries(subjects).filter(([, id]) => id !== undefined));
  return context.with(ROOT_CONTEXT, ask, undefined, { service: serviceOf(scope), ...named, list: 'false' });
}

/** Whom a step is made for, by the collector's names for the scopes. */
export function subjectsOfStep({ run, agent, span }: Scope): Subjects {
  const subjects: Record<string, string | undefined> = {
    agent,
    session: run.session,
    run: run.id ?? span.spanContext().traceId,
    user: run.user ?? inheritedValue(span, USER_KEYS),
  };
  for (const name in latest.labels) subjects[`label.${name}`] = inheritedValue(span, latest.labels[name] ?? []);
  return subjects;
}

/** Tells whether a listed pause or capture names one of the step's subjects. Only the scopes that are listed are hashed. */
export function namesStep({ run, span }: Scope, subjects: Subjects): (listed: ListedTarget) => boolean {
  const known: Record<string, readonly (string | undefined)[]> = { agent: [subjects.agent, run.outermostAgent] };
  return ({ scope, id }) => {
    known[scope] ??= [subjects[scope], scope === 'run' ? span.spanContext().traceId : undefined].map(
      (subject) => subject && hash('sha256', subject, 'hex'),
    );
    return known[scope].includes(id);
  };
}
