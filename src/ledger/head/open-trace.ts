// What memory holds of an open trace: its runs' totals, and hashes that tell whether a new observation has to do with a
// stored one. Most have not, and are counted without reading the trace. A hash that matches by chance only delays.
import { isFeedback } from '../../actions/feedback.js';
import { endOf, sharedHashOf } from '../../actions/merge.js';
import type { Observation } from '../../actions/observation.js';
import type { GrowingRun } from '../../actions/summarise.js';
import type { RunRow } from '../columns.js';
import { HashSet } from './hash-set.js';

/**
 * - `none`: it is counted alone, and nothing else changes for it.
 * - `kin`: it is counted alone, but is the parent or child of a stored one, from which the two have more to learn.
 * - `overlap`: it may be a resend or a second report of a stored action, or it may regroup the runs. It is held.
 */
export type Relation = 'none' | 'kin' | 'overlap';

/** Two reports of a call come close together, so only the latest calls' ids are kept. */
const RECENT_CALLS = 256;
/**
 * Mixed into a span id's hash, to say what is known of that span. The low bits choose the slot, so all that is known of
 * one span lies in one place in memory.
 */
const IS = { model_call: 1 << 29, tool_call: 2 << 29, other: 3 << 29 } as const;
const AWAITED = 4 << 29;

const sortOf = ({ kind }: Observation): number =>
  kind === 'model_call' ? IS.model_call : kind === 'tool_call' ? IS.tool_call : IS.other;

export interface OpenRun extends RunRow {
  readonly run: GrowingRun;
}

export class OpenTrace {
  /** How many observations it has, and when the last of them ended. */
  size = 0;
  end = 0;
  /** False once the store may have more or less of the trace than this. */
  isCurrent = true;
  private readonly spans = new HashSet();
  private readonly calls: number[] = [];
  private callCount = 0;

  constructor(
    readonly runs: readonly OpenRun[],
    /** How many observations have been assembled for it as a whole, counting each time. */
    readonly assembled: number,
    /** As the store tells it. */
    public version: number | undefined,
    public touchedAt: number,
  ) {}

  /** The run that further observations are added to. */
  get run(): OpenRun | undefined {
    return this.runs.findLast(({ run }) => run.in_progress) ?? this.runs.at(-1);
  }

  relationOf(observation: Observation): Relation {
    const { spans } = this;
    const { kind, idHash, parentHash } = observation;
    const sort = sortOf(observation);
    if (kind === 'agent' || kind === 'run' || observation.rare?.isAggregate || this.has(idHash)) return 'overlap';
    if ((kind !== 'step' && this.runs.length === 0) || isFeedback(observation)) return 'overlap';
    const call = sharedHashOf(observation);
    if (call !== undefined && this.calls.includes(call)) return 'overlap';
    const isParent = spans.has(idHash ^ AWAITED);
    const isChild = observation.parentId !== '' && !spans.has(parentHash ^ AWAITED) && this.has(parentHash);
    if (!isParent && !isChild) return 'none';
    // A call directly above or below another of its sort is mostly the same call.
    return sort !== IS.other && (spans.has(idHash ^ AWAITED ^ sort) || spans.has(parentHash ^ sort))
      ? 'overlap'
      : 'kin';
  }

  add(observations: readonly Observation[]): void {
    const { spans } = this;
    this.size += observations.length;
    for (const observation of observations) {
      const call = sharedHashOf(observation);
      if (call !== undefined) this.calls[this.callCount++ % RECENT_CALLS] = call;
      spans.add(observation.idHash ^ sortOf(observation));
      this.end = Math.max(this.end, endOf(observation));
    }
    for (const observation of observations) {
      const { parentId, parentHash } = observation;
      const awaited = parentHash ^ AWAITED;
      if (parentId === '' || spans.has(awaited ^ sortOf(observation)) || this.has(parentHash)) continue;
      spans.add(awaited);
      spans.add(awaited ^ sortOf(observation));
    }
  }

  private has(idHash: number): boolean {
    const { spans } = this;
    return spans.has(idHash ^ IS.other) || spans.has(idHash ^ IS.model_call) || spans.has(idHash ^ IS.tool_call);
  }
}
