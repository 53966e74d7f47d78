// The answers that are not the ledger's own types. The page imports this file: no Node here.

import type { Action, RunDetail } from '../actions/action.js';
import type { Caller } from '../config/roles.js';
import type { CaptureMode } from '../conventions.js';
import type { Decision } from '../sampling/decision.js';

export interface RunAnswer extends RunDetail {
  /** There is content, but the caller lacks the role `view_content`. */
  readonly content_withheld?: true;
  /** What became of its trace, by the name of each exporter that has `sample`. */
  readonly sampling?: Readonly<Record<string, Decision>> | undefined;
}

export interface ActionsPage {
  readonly actions: readonly Action[];
  /** The `after` of the following page. */
  readonly next: number;
  /** False when there is nothing further for now. */
  readonly more: boolean;
}

/** How many users and sessions one request may erase. */
export const MAX_ERASED_IDS = 10_000;

export interface EraseAnswer {
  readonly runs: number;
  readonly actions: number;
  readonly trace_ids: readonly string[];
  /** The backends and files that may hold copies. */
  readonly unreachable: readonly { readonly name: string; readonly address: string }[];
}

export interface ExporterStatus {
  readonly name: string;
  readonly address: string;
  /** Why it is not delivering, while it is not. */
  readonly problem?: string | undefined;
  readonly backlog_bytes: number;
  /** The backlog's share of the queue's room, from 0 to 1. */
  readonly queue_share: number;
  /** When the oldest batch that it has not delivered arrived. */
  readonly oldest_pending_at?: number | undefined;
  /** When the destination last accepted something. Absent until it has, since the collector started. */
  readonly last_sent_at?: number | undefined;
  readonly sent_records: number;
  readonly dropped_records: number;
}

export interface Status {
  readonly version: string;
  readonly caller: Caller;
  /** The URLs that agents on the collector's machine send to. */
  readonly otlp: {
    readonly http?: string | undefined;
    readonly grpc?: string | undefined;
    readonly needs_token: boolean;
  };
  readonly jaeger_url?: string | undefined;
  /** Present when Jaeger has only the traces that one of these exporters kept. */
  readonly jaeger_sampled_by?: readonly string[] | undefined;
  /** The names of the labels, built in and declared. */
  readonly labels: readonly string[];
  readonly queue: { readonly bytes: number; readonly max_bytes: number; readonly problem?: string | undefined };
  readonly exporters: readonly ExporterStatus[];
  /** How many spans, log records and data points were taken since the collector started. */
  readonly received: Readonly<Record<'traces' | 'logs' | 'metrics', number>>;
  /** What the privacy boundary removed or masked since the collector started. */
  readonly removed: readonly { readonly service: string; readonly detector: string; readonly count: number }[];
  readonly capture: { readonly default: CaptureMode; readonly max: CaptureMode; readonly reasoning: boolean };
  readonly retention: { readonly actions_ms: number; readonly content_ms: number };
  readonly ledger: { readonly problem?: string; readonly capped_at?: number };
}
