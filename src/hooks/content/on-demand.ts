// Whether an admin has asked for a step's content with `agentcol capture`. Each piece of content is decided by itself, so
// a capture also starts and ends in the middle of a run.
import type { CaptureMode } from '../../conventions.js';
import type { ListedCapture, Subjects } from '../../net/budget-protocol.js';
import { askAbout, keepPolling, latestAnswer, NO_ANSWER, namesStep, subjectsOfStep } from '../collector/poll.js';
import type { Scope } from '../scope.js';

/** A capture may have been ended since an older answer, as when the process was suspended. */
const MAX_ANSWER_AGE_MS = 5000;
const MAX_KNOWN_SUBJECTS = 10_000;

/** Whether a capture with a redacted id names a subject, by `questionOf`. Only the collector can tell. */
const isNamed = new Map<string, boolean>();

const questionOf = ({ scope, id }: ListedCapture, subjects: Subjects): string => `${scope} ${id} ${subjects[scope]}`;

const isActive = ({ remaining_ms }: ListedCapture): boolean =>
  Date.now() - latestAnswer().askedAt < Math.min(remaining_ms, MAX_ANSWER_AGE_MS);

/** To be awaited before a step records content. It waits only for the first poll, and once for each redacted subject. */
export async function learnCaptures(scope: Scope): Promise<void> {
  await keepPolling(scope);
  const redacted = latestAnswer().captures?.filter((capture) => capture.redacted) ?? [];
  if (isNamed.size > (redacted.length === 0 ? 0 : MAX_KNOWN_SUBJECTS)) isNamed.clear();
  if (redacted.length === 0) return;
  const subjects = subjectsOfStep(scope);
  const open = redacted.filter((capture) => subjects[capture.scope] && !isNamed.has(questionOf(capture, subjects)));
  if (open.length === 0) return;
  const answer = await askAbout(scope, subjects);
  if (answer === NO_ANSWER) return;
  for (const capture of open) {
    const isAnswered = answer.captures?.some(({ scope, id }) => scope === capture.scope && id === capture.id);
    isNamed.set(questionOf(capture, subjects), isAnswered ?? false);
  }
}

/** The mode in which the step's content is wanted now, if it is. */
export function demandedMode(scope: Scope): CaptureMode | undefined {
  if (!scope.run.onDemand) return undefined;
  const { captures = [] } = latestAnswer();
  if (captures.length === 0) return undefined;
  const subjects = subjectsOfStep(scope);
  const isFor = namesStep(scope, subjects);
  const holds = (capture: ListedCapture): unknown =>
    capture.redacted ? isNamed.get(questionOf(capture, subjects)) : isFor(capture);
  return captures.find((capture) => holds(capture) && isActive(capture))?.mode;
}
