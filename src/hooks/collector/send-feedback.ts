import { randomUUID } from 'node:crypto';
import { context } from '@opentelemetry/api';
import { type CaptureMode, capturesInEvents } from '../../conventions.js';
import { cleanText, MAX_CONTENT_LENGTH } from '../content/serialize.js';
import { environmentMode, modeOf } from '../mode.js';
import { scopeIn } from '../scope.js';
import { serviceName } from './connection.js';
import { type Failure, post } from './post.js';

/** A score for a run, which one of the three ids names. */
export interface Feedback {
  /** Any id that `agentcol show` finds the run by. */
  readonly run_id?: string | undefined;
  readonly trace_id?: string | undefined;
  readonly invocation_id?: string | undefined;
  /** What is scored, such as `helpfulness`. */
  readonly name: string;
  readonly score?: number | boolean | undefined;
  /** One word, such as `thumbs_down`. */
  readonly label?: string | undefined;
  /** Content: it leaves the process only under `EVENT_ONLY` or `SPAN_AND_EVENT`. */
  readonly comment?: string | undefined;
  /** For the comment. It beats the environment, as a run's mode does. */
  readonly capture_mode?: CaptureMode | undefined;
  /** Later feedback with this id replaces it. Default: a new UUID. */
  readonly id?: string | undefined;
}

export type FeedbackAnswer = { readonly ok: true; readonly id: string } | Failure;

function bodyOf({ run_id, trace_id, invocation_id, name, score, label, comment, capture_mode, id }: Feedback): string {
  // JSON would send it as null, which reads as no score.
  if (typeof score === 'number' && !Number.isFinite(score)) throw new RangeError(`score must be finite, not ${score}`);
  const run = scopeIn(context.active())?.run;
  const mode = capture_mode
    ? modeOf({ telemetry: { captureMessageContent: capture_mode } })
    : (run?.mode ?? environmentMode());
  const options = { maxLength: MAX_CONTENT_LENGTH, tempTexts: run?.tempTexts };
  return JSON.stringify({
    ...{ run_id, trace_id, invocation_id, name, score, label },
    // With an id, the second try replaces the first.
    id: id || randomUUID(),
    service: serviceName(),
    capture_mode: mode,
    comment: comment && capturesInEvents(mode) ? cleanText(comment, options) : undefined,
  });
}

/** Scores a run from any process, at any time. It needs no SDK, and never rejects. */
export const sendFeedback = (feedback: Feedback): Promise<FeedbackAnswer> => post('/feedback', () => bodyOf(feedback));
