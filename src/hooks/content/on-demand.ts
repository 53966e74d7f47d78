// Whether an admin has asked for a step's content with `agentcol capture`. Each piece of content is decided by itself, so
// a capture also starts and ends in the middle of a run.
import type { CaptureMode } from '../../conventions.js';
import type { ListedCapture } from '../../net/budget-protocol.js';
import { askAbout, keepPolling, latestAnswer, NO_ANSWER, naming, subjectsOfStep } from '../collector/poll.js';
import type { Scope } from '../scope.js';

/** A capture may have been ended since an older answer, as when the process was suspended. */
const MAX_ANSWER_AGE_MS = 5000;
const MAX_KNOWN_SUBJECTS = 10_000;

/** Whether a capture with a redacted id names a subject, by `questionOf`. Only the collector can tell. */
const isNamed = new Map<string, boolean>();

const questionOf = ({ scope, id }: ListedCapture, subjects: Record<string, string>): string =>
  `${scope} ${id} ${subjects[scope]}`;

function activeCaptures(): readonly ListedCapture[] {
  const { captures = [], askedAt } = latestAnswer();
  if (captures.length === 0) return captures;
  const age = Date.now() - askedAt;
  return age > MAX_ANSWER_AGE_MS ? [] : captures.filter(({ remaining_ms }) => age < remaining_ms);
}

/** To be awaited before a step records content. It waits only for the first poll, and once for each redacted subject. */
export async function learnCaptures(scope: Scope): Promise<void> {
  await keepPolling(scope);
  const redacted = activeCaptures().filter((capture) => capture.redacted);
  if (redacted.length === 0 || isNamed.size > MAX_KNOWN_SUBJECTS) isNamed.clear();
  if (redacted.length === 0) return;
  const subjects = subjectsOfStep(scope);
  const open = redacted.filter((capture) => capture.scope in subjects && !isNamed.has(questionOf(capture, subjects)));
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
  const captures = activeCaptures();
  if (captures.length === 0) return undefined;
  const subjects = subjectsOfStep(scope);
  return (naming(captures, scope)[0] ?? captures.find((capture) => isNamed.get(questionOf(capture, subjects))))?.mode;
}
