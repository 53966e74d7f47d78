// Says on every view whose content is being captured on demand.
import { useState } from 'preact/hooks';
import type { Capture } from '../captures/capture.js';
import { labelOfScope } from '../conventions.js';
import { post, type RequestFailed } from './data/request.js';
import { useStatus } from './data/status.js';
import { useAnswer } from './data/use-answer.js';
import { dayAndClock, SECOND } from './format.js';

export function CaptureNotice() {
  const answer = useAnswer<{ captures: Capture[] }>('/api/captures', 2 * SECOND);
  const mayEnd = useStatus().caller.roles.includes('admin');
  const [problem, setProblem] = useState<string>();
  const captures = answer.value?.captures ?? [];
  if (captures.length === 0) return null;

  function end({ scope, id, service }: Capture): void {
    setProblem(undefined);
    post('/api/captures/end', { [scope]: id, service }).then(answer.refresh, (failure: RequestFailed) =>
      setProblem(failure.message),
    );
  }

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a long list scrolls, also by keyboard
    <section class="capture-notice" aria-label="Content capture" aria-live="polite" tabIndex={0}>
      {captures.map((capture) => {
        const { scope, id, service, until, by } = capture;
        return (
          <p key={JSON.stringify([scope, id, service])}>
            <span>
              Content is being captured for the {labelOfScope(scope) ?? scope} <b>{id}</b>
              {service && ` in ${service}`} until {dayAndClock(until)}. <span class="soft">Started by {by}.</span>
            </span>
            {mayEnd && (
              <button type="button" class="button" aria-label={`End the capture of ${id}`} onClick={() => end(capture)}>
                End
              </button>
            )}
          </p>
        );
      })}
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
    </section>
  );
}
