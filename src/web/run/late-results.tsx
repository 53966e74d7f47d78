import type { Run, Session } from '../../actions/action.js';
import { encode, runPath, sessionPath } from '../address.js';
import { useAnswer } from '../data/use-answer.js';
import { capitalised, count, period, SECOND } from '../format.js';
import { Icon } from '../parts/icon.js';
import { awaited } from '../sessions/waiting.js';

const RECHECK_MS = 10 * SECOND;
const SHOWN = 3;

/** A run that ended with a call still open cannot know that the answer came. Its session does. */
export function LateResults({ run }: { run: Run }) {
  const { session_id: session, pending_tools: pending } = run;
  const path = session !== undefined && pending.length > 0 ? `/api/sessions/${encode(session)}` : undefined;
  const waits = useAnswer<Session>(path, RECHECK_MS).value?.waits ?? [];
  const answered = waits.filter((wait) => wait.run_id === run.id && (wait.answered_in_run ?? run.id) !== run.id);
  if (answered.length === 0) return null;
  return (
    <ul class="run-alerts">
      {answered
        .slice(0, SHOWN)
        .map(({ action_id, tool, waits_for = '', time, answered_at = time, answered_in_run = '' }) => (
          <li key={action_id} class="good">
            <Icon name="tool_result" />
            <a href={runPath(answered_in_run)}>
              {capitalised(awaited({ for: waits_for, tool }))} came {period(answered_at - time)} later, in another run.
            </a>
          </li>
        ))}
      {answered.length > SHOWN && (
        <li class="good">
          <a href={sessionPath(session ?? '')}>{count(answered.length - SHOWN, 'more result')} came later.</a>
        </li>
      )}
    </ul>
  );
}
