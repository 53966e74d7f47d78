// Alerts as the API and the webhook show them. The page imports this file: no Node here.
import type { Labels, Run, WaitingSession } from '../actions/action.js';
import type { Severity } from '../config/alerts.js';

export type AlertStatus = 'firing' | 'resolved';

/** Where an alert arose. An alert that groups several names the first, and only the service and agent they share. */
export interface Origin {
  readonly service?: string;
  readonly agent?: string;
  readonly run_id?: string;
  readonly trace_id?: string;
  readonly action_id?: string;
  readonly session_id?: string;
}

/** Who acknowledged an alert or closed an escalation. */
export interface SignOff {
  /** As the person gave it. */
  readonly name: string;
  readonly note?: string;
  /** The name of the token that was used, where one is needed. */
  readonly token?: string;
  readonly time: number;
}

/** A run that escalated. */
export interface Escalation extends Run {
  /** Absent while it is open. A run that escalates again is open again. */
  readonly closed?: SignOff;
}

/** Holds names, ids and numbers, and never content. Times are milliseconds since the epoch, by the collector's clock. */
export interface Alert extends Origin {
  readonly id: string;
  readonly name: string;
  readonly status: AlertStatus;
  readonly severity: Severity;
  readonly summary: string;
  /** How many occurrences this alert stands for. */
  readonly count: number;
  readonly labels: Readonly<Record<string, string>>;
  readonly time: number;
  /** When it resolved or will. Absent while a condition holds. */
  readonly ends_at?: number;
  /** Only a group has `alert`, its own address. */
  readonly links: Readonly<Partial<Record<'alert' | 'run' | 'trace' | 'session', string>>>;
  readonly acknowledged?: SignOff;
}

export interface AlertDetail extends Alert {
  /** For `SessionStalled`: how many of its sessions still are, and the thousand of them that have waited longest. */
  readonly stalled?: { readonly count: number; readonly sessions: readonly WaitingSession[] };
}

export type AlertCounts = Readonly<Record<Severity, number>>;

/** One occurrence of something worth an alert. */
export interface Finding extends Origin {
  readonly name: string;
  readonly severity: Severity;
  readonly labels: Readonly<Record<string, string>>;
  /** Those of the run or session that it arose in, by which alerts are filtered. */
  readonly runLabels?: Labels;
  /** Names no run, session or user, so that it can outlive their erasure. */
  readonly summary: string;
  /** Findings of one name and key raise one alert. */
  readonly key?: string;
  /** The key that it had before its run was regrouped. */
  readonly formerKey?: string;
  /** True for a condition, whose alert fires until its key is resolved. Else it is a past event. */
  readonly lasts?: true;
}
