import type {
  Action,
  AgentReport,
  Breakdown,
  ContentPart,
  Conversation,
  Labels,
  Measure,
  Names,
  Point,
  Run,
  RunDetail,
  Session,
  SessionDetail,
  Summary,
  WaitingSession,
} from '../actions/action.js';
import type { AssembledRun } from '../actions/assemble.js';
import type { RunChange } from '../actions/change.js';
import type { Services } from '../config/roles.js';
import type { ActionKind, RunOutcome } from '../conventions.js';
import type { QueuedBatch } from '../otlp/batch.js';
import type { Database, Sql } from './sql.js';
import type { Needs, Reader } from './store.js';

/** Every condition that is given must hold. */
export interface Filter {
  readonly service?: string;
  readonly agent?: string;
  readonly session?: string;
  readonly user?: string;
  readonly tool?: string;
  readonly model?: string;
  readonly outcome?: RunOutcome;
  readonly error_type?: string;
  /** A `BadQuery` refuses a name that is not declared. */
  readonly labels?: Labels;
  /** Runs with such a score: `stars`, `stars<3`, `stars>=4.5` or `thumbs=down`. */
  readonly score?: string;
  /** The runs of one pattern, by its id. */
  readonly pattern?: string;
  /** Runs with an escalation. */
  readonly escalated?: boolean;
  /** Runs in which a tool call failed. With `tool`, a call of that tool. */
  readonly tool_failed?: boolean;
  /** Runs in which something was blocked. With `tool`, a call of that tool. */
  readonly blocked?: boolean;
  /** A whole run, invocation, trace, session or user id. */
  readonly search?: string;
  /** Milliseconds since the epoch: from `since`, and before `until`. */
  readonly since?: number;
  readonly until?: number;
}

export interface Paging {
  /** 50 unless given, and at most 1000. */
  readonly limit?: number;
  /** The `next` of the page before. Any other text is refused with a `BadQuery`. */
  readonly cursor?: string;
}

export const RUN_ORDERS = ['time', 'cost_usd', 'duration_ms'] as const;

export interface RunQuery extends Filter, Paging {
  /** Largest first. By `time` unless given. */
  readonly sort?: (typeof RUN_ORDERS)[number];
  /** The `key` of a group of a breakdown. */
  readonly group?: Readonly<Record<string, string>>;
}

export interface BreakdownQuery extends Filter {
  /** Each is `label.NAME`, `score.NAME`, `service`, `agent`, `model`, `provider`, `tool`, `user`, `session`, `outcome` or `error_type`. */
  readonly by: readonly string[];
  /** By `cost_usd` unless given. */
  readonly sort?: Measure;
  /** Orders the groups that are equal in `sort`. */
  readonly then_by?: Measure;
  readonly limit?: number;
}

export interface FeedQuery extends Filter {
  readonly kind?: ActionKind;
  /** The last `seq` or `next` that was handled; 0 for the beginning. */
  readonly after: number;
  readonly limit?: number;
  /** Stops before an action whose agent or declared label a missing span may yet name, until it was received this long ago. */
  readonly settleMs?: number;
  /** Only the actions up to the position `from` whose traces were assembled again between the two positions. */
  readonly revised?: { readonly from: number; readonly to: number };
}

export interface Feed {
  /** Each action once, in order of arrival, as it stands now. */
  readonly entries: readonly { readonly seq: number; readonly action: Action }[];
  /** The `after` to go on with. It moves even when the filter let nothing through. */
  readonly next: number;
  /** False when there is nothing further for now. */
  readonly more: boolean;
}

export interface SeriesQuery extends Filter {
  /** Rounded up to whole minutes. */
  readonly stepMs: number;
  readonly by?: 'agent' | 'model';
  /** The time zone whose midnights the steps follow, by its IANA name. UTC unless given. */
  readonly time_zone?: string;
}

export const SESSION_ORDERS = ['last_active', 'waiting_since'] as const;

export interface SessionQuery extends Filter, Paging {
  readonly waiting?: boolean;
  /** Only sessions that wait at this step, the longest first. */
  readonly step?: string;
  /** `waiting_since` lists only sessions that wait, the longest first. */
  readonly sort?: (typeof SESSION_ORDERS)[number];
}

export interface Subjects {
  readonly users?: readonly string[];
  readonly sessions?: readonly string[];
}

export interface Erasure {
  /** Whole traces, in hex, for the queue to erase too: also those of earlier erasures of these subjects. */
  readonly traceIds: readonly string[];
  readonly runs: number;
  readonly actions: number;
}

export interface TraceRuns {
  readonly id: string;
  /** When the first of it that is still stored was acknowledged. */
  readonly receivedAt: number;
  readonly runs: readonly AssembledRun[];
}

/** Runs inside the commit's transaction, also when nothing changed. If it throws, nothing is committed. */
export type Review = (changes: readonly RunChange[], sql: Sql) => Promise<void>;

export interface ErasedIds {
  readonly traceIds: readonly string[];
  readonly sessionIds: readonly string[];
  readonly userIds: readonly string[];
}

/** Runs inside the transaction that erases, for other tables that hold these ids. */
export type Forget = (erased: ErasedIds, sql: Sql) => Promise<void>;

/** The tables as they stood at one moment, for a query that is written outside the ledger. */
export interface Tables {
  readonly reader: Reader;
  readonly labels: readonly string[];
  readonly now: number;
}

export interface LedgerHealth {
  /** What is damaged, with the remedy. */
  readonly problem: string | undefined;
  /** Where the record begins, while `storage.max_size` and not the retention decides that. */
  readonly cappedAt: number | undefined;
  /** Actions that arrived before this time have expired. */
  readonly expiredBefore: number;
}

/** What a reader may ask. */
export interface Queries {
  runs(query?: RunQuery): Promise<{ runs: Run[]; next: string | null }>;
  /** By run, trace or invocation id. */
  run(id: string): Promise<RunDetail | undefined>;
  /** All the retained content of one action, uncut. */
  content(runId: string, actionId: string): Promise<ContentPart[] | undefined>;
  /** The retained content of a run, or of one of its actions, as messages. */
  conversation(runId: string, actionId?: string): Promise<Conversation | undefined>;
  /** The sessions that have a matching run, most recently active first. */
  sessions(query?: SessionQuery): Promise<{ sessions: Session[]; next: string | null }>;
  session(id: string): Promise<SessionDetail | undefined>;
  waitingByStep(): Promise<{ service: string; agent: string; step: string; sessions: number; since: number }[]>;
  summary(filter?: Filter): Promise<Summary>;
  series(query: SeriesQuery): Promise<Point[]>;
  report(filter?: Filter): Promise<AgentReport[]>;
  breakdown(query: BreakdownQuery): Promise<Breakdown>;
  read<Answer>(tables: Needs['tables'], query: (tables: Tables) => Promise<Answer>): Promise<Answer>;
  names(filter?: Filter): Promise<Names>;
  /** For export and for streams. Sees every collector's commits. */
  feed(query: FeedQuery): Promise<Feed>;
}

/** The durable record of actions. */
export interface Ledger extends Queries {
  /** The answers for a reader of only these services. */
  within(services: Services): Queries;
  /** For the tables of alerts and spend. */
  readonly database: Database;

  /** The position of the last batch of this queue that was committed, at first 0. */
  cursor(source: string): Promise<number>;
  /** Records the batches and moves the source's cursor, all or nothing. Durable after `database.sync()`. */
  commit(source: string, batches: readonly QueuedBatch[]): Promise<readonly RunChange[]>;
  /** Adds a step to every commit's transaction. */
  onReview(review: Review): void;
  onForget(forget: Forget): void;
  /** Calls the listener after each commit of this process. Returns the way to stop that. */
  onCommit(listener: (changes: readonly RunChange[]) => void): () => void;

  /** Each of these traces that is stored, once for each of its parts, after its alerts were raised. */
  runsOfTraces(ids: readonly string[]): AsyncIterable<TraceRuns>;
  /** Longest waiting first. */
  waitingSessions(query?: { before?: number; step?: string; limit?: number }): Promise<WaitingSession[]>;
  /** The `after` from which a feed holds only what is yet to come. */
  head(): Promise<number>;

  erase(subjects: Subjects): Promise<Erasure>;
  /** Assembles whole every trace that waits for it. An open ledger does so by itself, as time allows. */
  settle(): Promise<void>;
  /** Closes idle traces, writes blocks, and applies retention and the disk cap. An open ledger does so by itself. */
  expire(): Promise<void>;
  health(): LedgerHealth;
  /** Lays its present state into the directory. A ledger in PostgreSQL lays nothing there. */
  snapshot(directory: string): Promise<void>;
  close(): Promise<void>;
}

/** The query is at fault, and the message says how. */
export class BadQuery extends Error {}
