// POST /feedback. Each score becomes a log record, which takes the same path as any other.
import { hash, randomUUID } from 'node:crypto';
import type { Services } from '../config/roles.js';
import { ATTR, CAPTURE_MODES, CONTENT, EVALUATION_EVENT, MAX_SCORE, parseCaptureMode } from '../conventions.js';
import { isJsonObject } from '../exact-json.js';
import type { Ingest } from '../otlp/batch.js';
import { hashName } from '../otlp/hash.js';
import { type OwnLogRecord, toLogRequest } from '../otlp/log-request.js';
import { Refusal } from '../otlp/refusal.js';
import { textHasShape } from '../processors/capture/shapes.js';
import { fieldsOf, invalid, type JsonFields, parseItems } from './json-items.js';

export type TakeFeedback = (
  body: Buffer,
  services: Services,
) => Promise<{ ok: true; id: string | undefined; ids: string[] }>;

/** Feedback is parsed on the main thread, where more would hold up every other sender. */
const MAX_MIB = 16;
const DEFAULT_SERVICE = 'feedback';
const RUN_ID = /^(?!0{32})([\da-f]{32})(-[\da-f]{16})?$/i;
const DECIMAL = /^-?\d+(?:\.\d+)?$/;
/** As long as a span's id, since it becomes the id of an action. */
const ID_DIGITS = 16;
const NEEDED = 'a name, a score or label, and a run_id, trace_id or invocation_id';

interface Feedback extends Omit<OwnLogRecord, 'micros'> {
  readonly id: string;
}

/** The boundary would take prose out of these fields, and leave a score that belongs nowhere. */
function readMetadata(fields: JsonFields, field: string, shape: 'name' | 'word' | 'id', remedy: string) {
  const text = fields.name(field);
  if (text !== undefined && !textHasShape(text, shape)) throw invalid(`${field} must be ${remedy}`);
  return text;
}

function readTarget(fields: JsonFields) {
  const [run, invocation] = ['run_id', 'invocation_id'].map((field) => readMetadata(fields, field, 'id', 'an id'));
  const trace = fields.name('trace_id');
  if (trace !== undefined && RUN_ID.exec(trace)?.[1] !== trace)
    throw invalid('trace_id must be 32 hex digits, and not all zeros; send any other id as run_id');
  if ((run ?? trace ?? invocation) === undefined) throw invalid('name the run by run_id, trace_id or invocation_id');
  // As in `agentcol show`, a run's id may be its invocation's. One of 32 hex digits may be either.
  const [runId, traceId = trace] = RUN_ID.exec(run ?? '') ?? [];
  return { traceId, runId, invocation: invocation ?? (runId === undefined ? run : undefined) };
}

function readScore(value: unknown): number | undefined {
  if (value === undefined) return undefined;
  const score =
    typeof value === 'boolean' || (typeof value === 'string' && DECIMAL.test(value)) ? Number(value) : value;
  if (typeof score === 'number' && Math.abs(score) <= MAX_SCORE) return score;
  throw invalid(`score must be true, false or a number within ±${MAX_SCORE.toExponential()}; send a word as label`);
}

function readMode(text: string | undefined): string | undefined {
  const mode = text === undefined ? undefined : parseCaptureMode(text);
  if (text !== undefined && !mode) throw invalid(`capture_mode must be one of ${CAPTURE_MODES.join(', ')}`);
  return mode;
}

function readFeedback(value: unknown, services: Services): Feedback {
  if (!isJsonObject(value)) throw invalid(`feedback must be an object with ${NEEDED}`);
  const fields = fieldsOf(value);
  const { traceId, runId, invocation } = readTarget(fields);
  const name = readMetadata(fields, 'name', 'name', 'a few words, such as helpfulness; send prose as comment');
  if (name === undefined) throw invalid('name is required: what was scored, such as helpfulness');
  const score = readScore(fields.get('score'));
  const label = readMetadata(fields, 'label', 'word', 'one word, such as thumbs_down; send prose as comment');
  const comment = fields.get('comment') ?? fields.get('explanation');
  if (comment !== undefined && typeof comment !== 'string') throw invalid('comment must be a string');
  if ((score ?? label ?? comment) === undefined) throw invalid('give a score, a label or a comment');
  const id = fields.name('id') ?? randomUUID();
  const service = fields.name('service') ?? DEFAULT_SERVICE;
  // A team's id must not replace another team's score.
  const uniqueId = services ? `${service}\n${id}` : id;
  return {
    id,
    service,
    eventName: EVALUATION_EVENT,
    traceId,
    attributes: {
      [ATTR.kind]: 'evaluation',
      // An id may hold an address or a name, and redaction could make two such ids one.
      [ATTR.feedbackId]: hash('sha256', uniqueId, 'hex').slice(0, ID_DIGITS),
      [ATTR.feedbackRun]: runId,
      [ATTR.feedbackServices]: services?.map(hashName),
      [ATTR.invocationId]: invocation,
      [ATTR.evaluationName]: name,
      [ATTR.evaluationScore]: score,
      [ATTR.evaluationLabel]: label,
      [ATTR.captureMode]: readMode(fields.name('capture_mode')),
      [CONTENT.evaluationExplanation]: comment,
    },
  };
}

export function createFeedback(ingest: Ingest, now = Date.now): TakeFeedback {
  let last = 0;
  /** No two have the same time, since the later of two with one id wins. */
  function stamp(feedback: Feedback): OwnLogRecord {
    last = Math.max(last + 1, Math.floor(now() * 1000));
    return { ...feedback, micros: last };
  }

  return async (body, services) => {
    if (body.length > MAX_MIB * 2 ** 20)
      throw new Refusal('too_large', `a request may hold at most ${MAX_MIB} MiB of scores`);
    const all = parseItems(body, {
      noun: 'score',
      whenEmpty: `send an object with ${NEEDED}`,
      read: (value) => readFeedback(value, services),
    });
    const { rejected, reason } = await ingest({
      stage: 'raw',
      signal: 'logs',
      services,
      bytes: toLogRequest(all.map(stamp)),
    });
    if (rejected > 0) throw invalid(`${rejected} of ${all.length} scores were left out: ${reason}`);
    const ids = all.map(({ id }) => id);
    return { ok: true, id: ids.length === 1 ? ids[0] : undefined, ids };
  };
}
