// Trouble that the reader must see, whichever view is open and however far it is scrolled.
import type { Status } from '../api/answers.js';
import { commandProblem } from './data/command.js';
import { useOutage } from './data/use-answer.js';
import { Icon } from './parts/icon.js';

export function Banners({ status }: { status: Status | undefined }) {
  const [outage, problem] = [useOutage(), commandProblem.use()];
  return (
    <>
      <div class="banners">
        {problem && (
          <p class="banner row" role="alert">
            {problem}
            <button type="button" class="quiet end" aria-label="Dismiss" onClick={() => commandProblem.set(undefined)}>
              <Icon name="close" />
            </button>
          </p>
        )}
        {outage && (
          <p class="banner" role="alert">
            {outage} What you see may be out of date. Trying again…
          </p>
        )}
        {status?.queue.problem && (
          <p class="banner" role="alert">
            The collector is refusing telemetry: {status.queue.problem}
          </p>
        )}
      </div>
      {status?.exporters.map(
        ({ name, problem: cause }) =>
          cause && (
            <p key={name} class="banner" role="alert">
              The exporter <b>{name}</b> is not delivering: {cause}
            </p>
          ),
      )}
    </>
  );
}
