// Says on every view whose content is being captured on demand.
import type { Capture } from '../captures/capture.js';
import { labelOfScope } from '../conventions.js';
import { post } from './data/request.js';
import { useStatus } from './data/status.js';
import { useAnswer } from './data/use-answer.js';
import { dayAndClock, SECOND } from './format.js';
import { CommandButton } from './parts/command-button.js';

export function CaptureNotice() {
  const answer = useAnswer<{ captures: Capture[] }>('/api/captures', 2 * SECOND);
  const mayEnd = useStatus().caller.roles.includes('admin');
  const captures = answer.value?.captures ?? [];
  if (captures.length === 0) return null;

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
              <CommandButton
                aria-label={`End the capture of ${id}`}
                what={`end the capture of ${id}`}
                meanwhile="Ending…"
                command={() => post('/api/captures/end', { [scope]: id, service }).then(answer.refresh)}
              >
                End
              </CommandButton>
            )}
          </p>
        );
      })}
    </section>
  );
}
