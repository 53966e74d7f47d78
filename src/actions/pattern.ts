// What runs are grouped by, beside their outcome: the path that a run took, the error that it met, and whether it escalated.
import { hashText } from '../otlp/hash.js';
import { type Action, UNKNOWN } from './action.js';
import type { AssembledRun } from './assemble.js';
import { endOf as endOfObservation, mergeFacts, outcomeOf } from './merge.js';
import { addToPath, endOf, isStep, overlaps, pathOf } from './path.js';
import type { RunFrame } from './summarise.js';
import type { Node } from './tree.js';

/** Stands for the rest of a path that is too long, and for the whole of one that is not known yet. */
export const ELLIPSIS = '…';
const MAX_PATH_LENGTH = 64;

export interface Failure {
  readonly type: string | undefined;
  readonly frame: string | undefined;
  readonly end: number;
}

function failureOf({ observation, group }: Node): Failure | undefined {
  const facts = group ? mergeFacts(group) : observation;
  if ((facts.outcome ?? outcomeOf(observation)) !== 'error') return undefined;
  const [type, frame] = [facts.errorType ?? facts.exceptionType, facts.rare?.errorFrame];
  return (type ?? frame) === undefined ? undefined : { type, frame, end: endOfObservation(observation) };
}

/** The error that ended last is the one that ended the run. Often only the call below it has the stack trace. */
function lastOf(known: Failure | undefined, other: Failure): Failure {
  if (!known) return other;
  const [earlier, later] = other.end > known.end ? [known, other] : [other, known];
  const isSame = later.type === undefined || earlier.type === later.type;
  return isSame ? { type: earlier.type, frame: later.frame ?? earlier.frame, end: later.end } : later;
}

const isTrouble = ({ kind, outcome }: Action): boolean =>
  outcome === 'error' || outcome === 'blocked' || kind === 'escalation';

export class RunPattern {
  failure: Failure | undefined;
  /** The failed calls, by the tool's name. */
  toolErrors: Map<string, number> | undefined;
  /** The tools of which a call was blocked. */
  blockedTools: Set<string> | undefined;
  /** Undefined from when a step came out of turn, until the run is assembled whole again. */
  private steps: string[] | undefined;
  private isEscalated = false;
  private lastStart = Number.NaN;
  private lastEnd = 0;
  private knownHash: number | undefined;

  constructor(assembled: AssembledRun) {
    this.steps = pathOf(assembled.actions);
    if (this.steps.length > MAX_PATH_LENGTH) this.steps.length = MAX_PATH_LENGTH + 1;
    for (const action of assembled.actions) {
      if (!isStep(action)) continue;
      this.lastStart = action.time;
      this.lastEnd = Math.max(this.lastEnd, endOf(action));
    }
    this.addTrouble(assembled);
  }

  get path(): readonly string[] {
    const { steps = [ELLIPSIS] } = this;
    return steps.length > MAX_PATH_LENGTH ? steps.with(MAX_PATH_LENGTH, ELLIPSIS) : steps;
  }

  /** A run whose tool failed is set apart from the good ones, also where nothing names the error. */
  get errorType(): string | undefined {
    return this.failure ? this.failure.type : this.toolErrors && UNKNOWN;
  }

  get pathHash(): number | undefined {
    if (this.steps) this.knownHash ??= hashText(this.path.join('\n'));
    return this.knownHash;
  }

  hash(outcome: string): number {
    const { errorType, failure, pathHash = -1 } = this;
    const ending = this.isEscalated ? `${outcome} escalated` : outcome;
    return pathHash + hashText(failure || errorType ? `${ending}\n${errorType}\n${failure?.frame}` : ending) + 1;
  }

  /** Adds actions that were assembled apart from the run. */
  extend(further: AssembledRun<RunFrame>): void {
    for (const action of further.actions) {
      if (!this.steps || !isStep(action)) continue;
      const { kind, time, tool = UNKNOWN } = action;
      if (kind === 'handoff' || overlaps(time, this.lastStart, this.lastEnd)) this.steps = undefined;
      else if (this.steps.length <= MAX_PATH_LENGTH) addToPath(this.steps, tool);
      this.knownHash = undefined;
      this.lastStart = time;
      this.lastEnd = endOf(action);
    }
    this.addTrouble(further);
  }

  private addTrouble({ run, actions, primaries, nodes }: AssembledRun<RunFrame>): void {
    if (run.outcome !== 'error' && !actions.some(isTrouble)) return;
    for (const { kind, outcome, tool = UNKNOWN } of actions) {
      this.isEscalated ||= kind === 'escalation' && outcome !== 'blocked';
      if (kind === 'tool_call' && outcome === 'blocked') {
        this.blockedTools ??= new Set();
        this.blockedTools.add(tool);
      } else if (kind === 'tool_call' && outcome === 'error') {
        this.toolErrors ??= new Map();
        this.toolErrors.set(tool, (this.toolErrors.get(tool) ?? 0) + 1);
      }
    }
    // A workflow's own span is no action, and may be the only one that names the error.
    for (const node of [...primaries, ...nodes.filter(({ observation }) => observation.kind === 'run')]) {
      const failure = failureOf(node);
      if (failure) this.failure = lastOf(this.failure, failure);
    }
  }
}
