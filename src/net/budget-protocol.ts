// What the ingest port tells agents about their budgets. The hooks import these types.

import { type CaptureMode, isScope, type Scope } from '../conventions.js';

/** Whom a call is made for. A `run` is an invocation id, or the trace id of a run that has none. */
export type Subjects = { readonly [Name in Scope | 'service']?: string | undefined };

export const subjectsOf = (subjects: Subjects): [Scope, string][] =>
  Object.entries(subjects).filter((entry): entry is [Scope, string] => isScope(entry[0]) && entry[1] !== undefined);

/** The parameters of `GET /budget`, all optional. */
export interface BudgetQuery extends Subjects {
  /** `false` leaves `pauses` empty, and lists only the captures that name one of the query's subjects. */
  readonly list?: string | undefined;
  /** `service` counts the agent's spend in the query's service only. */
  readonly spend?: string | undefined;
}

export type PauseReason = 'budget_exceeded' | 'paused_by_operator';

export interface ListedTarget {
  readonly scope: Scope;
  /** An agent's name. For any other scope, the SHA-256 of the id in hex, so that no sender learns another's ids. */
  readonly id: string;
  /** The id was redacted, so its owner cannot recognise it, and must name it in a query. */
  readonly redacted?: true;
}

export interface ListedPause extends ListedTarget {
  readonly reason: PauseReason;
}

/** An admin has asked for this subject's content. */
export interface ListedCapture extends ListedTarget {
  /** The most that the collector keeps for the service. */
  readonly mode: CaptureMode;
  /** A duration, since the agent's clock may differ. */
  readonly remaining_ms: number;
}

export interface BudgetAnswer {
  /** Whether any subject that the query names is paused. */
  readonly paused: boolean;
  /** Only when `paused`. */
  readonly reason?: PauseReason;
  /** In USD. Only when the query names an agent. */
  readonly total_cost_24h?: number;
  /** The pauses that hold for the query's service, so that one poll serves a whole process. */
  readonly pauses: readonly ListedPause[];
  /** There are more pauses than are listed, so a subject that is not among them must be named in a query. */
  readonly truncated?: true;
  /** Only while any holds for the query's service. */
  readonly captures?: readonly ListedCapture[];
  /** The attributes that give each label, so that an agent can find its own values. Only while one may be listed. */
  readonly labels?: Readonly<Record<string, readonly string[]>>;
}

/** One AgentEvent of an accepted request. */
export interface EventSpend extends Omit<BudgetQuery, 'list'> {
  readonly agent: string;
  /** Only on an `llm_call`. */
  readonly call?: { readonly model: string | undefined; readonly inputTokens: number; readonly outputTokens: number };
}

export interface EventsAnswer {
  readonly ok: true;
  /** Of this request's model calls. Null when it has some and none has a known price. */
  readonly cost_usd: number | null;
  /** Only when some of them have no known price. */
  readonly unpriced_calls?: number;
  /** Whether any subject of this request is paused. */
  readonly paused: boolean;
  /** Of this request's agents together, this request included. */
  readonly total_cost_24h: number;
  /** The ledger had not reached this request in time, so the figures are the last known ones plus the request. */
  readonly stale?: true;
}

export type BudgetState = (query: BudgetQuery) => Promise<BudgetAnswer>;

/** `position` is the request's place in the queue, from its `Receipt`. */
export type AnswerEvents = (events: readonly EventSpend[], position: number) => Promise<EventsAnswer>;
