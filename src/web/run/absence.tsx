// Why a run shows no prompts, arguments or results, and what to do about it.
import type { ActionDetail, ContentAbsence } from '../../actions/action.js';
import { ATTR } from '../../conventions.js';
import { useStatus } from '../data/status.js';
import { period } from '../format.js';
import { Snippet } from '../parts/copy.js';
import { Icon } from '../parts/icon.js';
import { NoContent } from './content-view.js';

const MODE = 'SPAN_AND_EVENT';

export const ABSENCE_WORDS: Record<ContentAbsence, string> = {
  not_captured: 'Content was not captured',
  expired: 'Content has expired',
  not_permitted: 'Content was not permitted',
};

/** Undefined while any of the actions has content. */
export function absenceIn(actions: readonly ActionDetail[]): ContentAbsence | undefined {
  if (actions.some(({ content }) => content.length > 0)) return undefined;
  const reasons = new Set(actions.map((action) => action.content_absent));
  return (['expired', 'not_permitted'] as const).find((reason) => reasons.has(reason)) ?? 'not_captured';
}

const HowToCapture = () => (
  <>
    <p>With ADK or the agentcol hooks, ask for it in the RunConfig of that run:</p>
    <Snippet code={`runConfig: { telemetry: { captureMessageContent: '${MODE}' } }`} />
    <p>In ADK for Python:</p>
    <Snippet code={`RunConfig(telemetry=TelemetryConfig(capture_message_content=ContentCapturingMode.${MODE}))`} />
    <p>Where the hooks or the plugin have opted in to capture on demand, an admin needs no deploy:</p>
    <Snippet code="npx agentcol capture --user ID --for 1h" />
    <p>With any other framework, switch on its own content capture and start that one process with:</p>
    <Snippet code={`OTEL_RESOURCE_ATTRIBUTES=${ATTR.captureMode}=${MODE}`} />
    <p>Credentials and personal data such as e-mail addresses and card numbers are masked either way.</p>
  </>
);

export function AbsenceNote({ absence }: { absence: ContentAbsence }) {
  const { retention, caller } = useStatus();
  if (absence === 'not_permitted' && !caller.roles.includes('view_content')) {
    return (
      <NoContent>
        <b>Content is not permitted for your token.</b> Reading it takes a token with the role <code>view_content</code>
        .
      </NoContent>
    );
  }
  const why: Record<ContentAbsence, string> = {
    not_captured: 'Prompts, argument values and results are kept only for runs that ask for it.',
    expired: `This run captured it, but the collector keeps content for at most ${period(retention.content_ms)}.`,
    not_permitted: 'This run asked for it, but the collector does not allow it for this service.',
  };
  return (
    <details class="note">
      <summary>
        <Icon name="lock" />
        <span>
          <b>{ABSENCE_WORDS[absence]}.</b> {why[absence]} <span class="more">How to capture it for one run</span>
        </span>
      </summary>
      <div class="note-body">
        {absence === 'not_permitted' && (
          <>
            <p>First, whoever runs the collector has to allow it:</p>
            <Snippet code={`processors:\n  capture: { max: ${MODE} }`} />
          </>
        )}
        {absence === 'expired' && (
          <p>
            Expired content cannot be brought back. <code>storage.retention.content</code> sets how long it is kept.
          </p>
        )}
        <HowToCapture />
      </div>
    </details>
  );
}
