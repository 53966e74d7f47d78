// What the ingest port tells agents about their budgets. The hooks import these types, so this file imports nothing.

/** What a budget or a pause applies to. */
export type Scope = 'agent' | 'session' | 'run';

/** The parameters of `GET /budget`, all optional. */
export interface BudgetQuery {
  readonly service?: string | undefined;
  readonly agent?: string | undefined;
  readonly session?: string | undefined;
  /** An invocation id, or the trace id of a run that has none. */
  readonly run?: string | undefined;
}

export interface ListedPause {
  readonly scope: Scope;
  /** An agent's name. For a session or run, the SHA-256 of its id in hex, so that no sender learns another's ids. */
  readonly id: string;
  readonly reason: 'budget_exceeded' | 'paused_by_operator';
  /** The id was redacted, so its owner cannot recognise it, and must ask with `session` or `run`. */
  readonly redacted?: true;
}

export interface BudgetAnswer {
  /** Whether the agent, session or run that the query names is paused. */
  readonly paused: boolean;
  /** In USD. Only when the query names an agent. */
  readonly total_cost_24h?: number;
  /** Every pause that holds for the query's service, so that one poll serves a whole process. */
  readonly pauses: readonly ListedPause[];
}

/** One AgentEvent of an accepted request. */
export interface EventSpend extends BudgetQuery {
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
  /** Whether any agent, session or run of this request is paused. */
  readonly paused: boolean;
  /** Of this request's agents together, this request included. */
  readonly total_cost_24h: number;
  /** The ledger had not reached this request in time, so the figures are the last known ones plus the request. */
  readonly stale?: true;
}

export type BudgetState = (query: BudgetQuery) => Promise<BudgetAnswer>;

/** `position` is the request's place in the queue, from its `Receipt`. */
export type AnswerEvents = (events: readonly EventSpend[], position: number) => Promise<EventsAnswer>;
