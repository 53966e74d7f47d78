// The column `marks`, which the index of runs holds, so that a filter reads few rows in vain. It has a bit for each
// flag, and a Bloom filter of the run's service, agents, models and tools.
import { type Run, UNKNOWN } from '../actions/action.js';
import { OUTCOMES, type Outcome } from '../conventions.js';
import { hashText } from '../otlp/hash.js';
import type { Filter } from './ledger.js';

const ESCALATED = 1;
const IN_SESSION = 2;
const FLAG_BITS = 2 + OUTCOMES.length;
/** A name sets one bit in each of two halves. With the flags, that is as many as a number holds exactly. */
const HALF_BITS = 23;

function marksOf(
  outcome: Outcome | undefined,
  escalated: boolean,
  inSession: boolean,
  names: readonly string[],
): number {
  let low = 0;
  let high = 0;
  for (const name of names) {
    const hash = hashText(name) | 0;
    low |= 1 << ((hash & 0xffff) % HALF_BITS);
    high |= 1 << ((hash >>> 16) % HALF_BITS);
  }
  const flags =
    (outcome ? 4 << OUTCOMES.indexOf(outcome) : 0) | (escalated ? ESCALATED : 0) | (inSession ? IN_SESSION : 0);
  return (high * 2 ** HALF_BITS + low) * 2 ** FLAG_BITS + flags;
}

export function marksOfRun(run: Run): number {
  const names = Object.keys(run.tool_calls);
  names.push(run.service, run.agent ?? run.service);
  for (const agent of run.agents) names.push(agent);
  for (const model of run.models) names.push(model);
  return marksOf(run.outcome, run.escalations > 0, run.session_id !== undefined, names);
}

/** The bits that every run has which matches the filter. */
export function marksWanted({ outcome, escalated, service, agent, model, tool }: Filter, inSession: boolean): number {
  const names = [service, agent, model, tool].filter((name): name is string => name !== undefined && name !== UNKNOWN);
  return marksOf(outcome, escalated === true, inSession, names);
}
