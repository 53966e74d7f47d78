import type { PauseReason } from '../../net/budget-protocol.js';
import type { Scope, Verdict } from '../scope.js';
import { askAbout, keepPolling, latestAnswer, namesStep, subjectsOfStep } from './poll.js';

/** What the wrappers throw in place of a model call that the collector has paused. */
export class AgentPausedError extends Error {
  override readonly name = 'AgentPausedError';
  readonly reason: string | undefined;

  constructor({ reason }: Verdict) {
    super(`The collector has paused this agent: ${reason}.`);
    this.reason = reason;
  }
}

/** The list does not settle it when it is truncated, or holds a redacted id such as a user's e-mail address. */
async function findUnlisted(scope: Scope): Promise<PauseReason | undefined> {
  const { truncated, pauses } = latestAnswer();
  if (!truncated && !pauses.some(({ redacted }) => redacted)) return undefined;
  const { paused, reason = 'budget_exceeded' } = await askAbout(scope, subjectsOfStep(scope));
  return paused ? reason : undefined;
}

/** Why the next model call is refused, if it is. */
export async function findPause(scope: Scope): Promise<Verdict | undefined> {
  await keepPolling(scope);
  const { pauses } = latestAnswer();
  if (pauses.length === 0) return undefined;
  const reason = pauses.find(namesStep(scope, subjectsOfStep(scope)))?.reason ?? (await findUnlisted(scope));
  return reason && { policy: 'budget', reason };
}
